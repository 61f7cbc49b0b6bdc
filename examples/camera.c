/* Prints what a detector's package sees in raw NV12 frames:
 *
 *     ffmpeg -i /dev/video0 -s 1280x720 -pix_fmt nv12 -f rawvideo - | camera yolo.pkg 1280 720
 */
#include <stdio.h>
#include <stdlib.h>

#include <wavenn/vision.h>

static void print_box(long frame, const wavenn_box *box) {
    if (box->label)
        printf("frame %ld: %s", frame, box->label);
    else
        printf("frame %ld: class %d", frame, box->index);
    printf(" %.2f at %.0f %.0f %.0f %.0f\n", box->score, box->left, box->top, box->right,
           box->bottom);
}

static wavenn_error *watch(wavenn_vision *vision, int width, int height, uint8_t *pixels,
                           size_t bytes) {
    wavenn_frame frame = {.size = sizeof frame,
                          .format = WAVENN_NV12,
                          .width = width,
                          .height = height,
                          .pixels = pixels};
    for (long number = 0; fread(pixels, bytes, 1, stdin) == 1; number++) {
        const wavenn_vision_result *seen;
        wavenn_error *error = wavenn_vision_run(vision, &frame, &seen);
        if (error)
            return error;
        for (size_t i = 0; i < seen->box_count; i++)
            print_box(number, &seen->boxes[i]);
        fflush(stdout);
    }
    return NULL;
}

static int report(wavenn_error *error) {
    int failed = error != NULL;
    if (failed)
        fprintf(stderr, "camera: %s\n", wavenn_error_message(error));
    wavenn_error_free(error);
    return failed;
}

static int even_side(const char *text) {
    long side = strtol(text, NULL, 10);
    return side > 0 && side <= 16384 && side % 2 == 0 ? (int)side : 0;
}

int main(int argc, char **argv) {
    int width = argc == 4 ? even_side(argv[2]) : 0, height = width ? even_side(argv[3]) : 0;
    size_t bytes = (size_t)width * (size_t)height * 3 / 2;
    uint8_t *pixels = bytes ? malloc(bytes) : NULL;
    if (!pixels) {
        fprintf(stderr, "usage: camera PACKAGE WIDTH HEIGHT < NV12, with even sides\n");
        return 2;
    }
    wavenn_vision_options options = {.size = sizeof options, .task = "detect"};
    wavenn_vision *vision = NULL;
    int failed = report(wavenn_vision_open(argv[1], &options, &vision));
    if (!failed)
        failed = report(watch(vision, width, height, pixels, bytes));
    free(pixels);
    return report(wavenn_vision_close(vision)) | failed;
}
