/* What a wavenn_vision allocates, and when. */
#include <wavenn/vision.h>

#include "session/faults.h"
#include "support/testing.h"

enum { WIDTH = 320, HEIGHT = 180 };

static const uint8_t pixels[3 * WIDTH * HEIGHT];
static const wavenn_frame wide = {sizeof wide, WAVENN_NV12, WIDTH, HEIGHT, pixels};
static const wavenn_frame tall = {sizeof tall, WAVENN_BGR, HEIGHT, WIDTH, pixels};

/* Each allocation of a change of size fails in turn, and the next frame is none the worse. */
static void check(const char *file, const char *task) {
    WN_SCRATCH(arena);
    wavenn_session_options on_cpu = {sizeof on_cpu, WAVENN_CPU};
    wavenn_vision_options options = {sizeof options, task, .session = &on_cpu};
    wavenn_vision *vision;
    const wavenn_vision_result *seen;
    assert_ok(wavenn_vision_open(data_path(&arena, file), &options, &vision));
    size_t victim = 0;
    for (bool failed = true; failed;) {
        assert_ok(wavenn_vision_run(vision, &wide, &seen));
        assert_int_equal(seen->width, WIDTH);
        faults_start(FAULT_ALLOCATION, ++victim);
        wn_status status = wavenn_vision_run(vision, &tall, &seen);
        failed = faults_stop().calls >= victim;
        assert_int_equal(wavenn_error_code(status), failed ? WAVENN_NO_MEMORY : 0);
        wavenn_error_free(status);
    }
    assert_true(victim > 1);
    faults_start(FAULT_ALLOCATION, 0);
    assert_ok(wavenn_vision_run(vision, &tall, &seen));
    assert_int_equal(faults_stop().calls, 0);
    assert_ok(wavenn_vision_close(vision));
}

static void only_a_new_size_of_frame_allocates(void **state) {
    (void)state;
    check("models/vision/yolov8n_224_int8.tflite", "detect");
    check("models/vision/mobilenet_v2_224_int8.tflite", "classify");
    check("models/zoo/selfie_segmentation.onnx", "segment");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_new_size_of_frame_allocates)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
