/* The audio reader and writer, and the log-mel features. */
#include <string.h>

#include <sndfile.h>

#include "base/file.h"
#include "media/audio.h"
#include "signal/mel.h"
#include "support/testing.h"

enum { BANDS = 80, LENGTH = 20001 };

static float tone(double hertz, size_t index, int rate) {
    return (float)(0.5 * sin(2 * M_PI * hertz * (double)index / rate));
}

static const char *write_file(wn_arena *arena, const char *name, wn_audio_info info,
                              const float *frames) {
    const char *folder;
    wn_audio_writer *writer;
    assert_ok(wn_folder_scratch(arena, &folder));
    const char *path = wn_arena_printf(arena, "%s/%s", folder, name);
    assert_ok(wn_audio_create(arena, path, info, false, &writer));
    assert_ok(wn_audio_write(writer, frames, LENGTH));
    assert_false(wn_path_exists(path));
    assert_ok(wn_audio_publish(writer));
    return path;
}

static void samples_keep_their_bits_and_saturate(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    float written[LENGTH] = {1.5f, -1.5f}, read[LENGTH + 1];
    wn_random random = {1};
    for (size_t i = 2; i < LENGTH; i++)
        written[i] = (float)wn_random_int(&random, -32768, 32767) / 32768;
    wn_audio_info info = {22050, 1, SF_FORMAT_PCM_16};
    wn_audio_reader *reader;
    size_t count;
    assert_ok(wn_audio_open(&arena, write_file(&arena, "a.flac", info, written), (wn_pcm){0}, NULL,
                            &reader));
    assert_int_equal(wn_audio_describe(reader).encoding, SF_FORMAT_PCM_16);
    assert_ok(wn_audio_read(reader, read, LENGTH + 1, &count));
    assert_int_equal(count, LENGTH);
    assert_true(read[0] == 32767.0f / 32768 && read[1] == -1);
    assert_memory_equal(read + 2, written + 2, (LENGTH - 2) * sizeof *read);
}

/* Gives the count of frames, and the last one that needed no mirrored end. */
static size_t play(wn_mel *mel, const float *samples, size_t count, float *out_bands) {
    float bands[BANDS];
    size_t frames = 0;
    wn_mel_reset(mel);
    for (size_t done = 0; done < count;) {
        done += wn_mel_push(mel, samples + done, count - done);
        while (wn_mel_pull(mel, out_bands))
            frames++;
    }
    wn_mel_end(mel);
    while (wn_mel_pull(mel, bands))
        frames++;
    return frames;
}

/* tests/vad compares the features themselves with NumPy's, through the models. */
static void log_mel_has_a_frame_for_each_hop_and_one_more(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    float samples[LENGTH] = {0}, bands[BANDS] = {0};
    wn_mel *mel;
    assert_ok(wn_mel_create(&arena, BANDS, NULL, NULL, &mel));
    assert_int_equal(play(mel, samples, 0, bands), 0);
    for (size_t count = 1; count < 700; count++)
        assert_int_equal(play(mel, samples, count, bands), count / 160 + 1);
    assert_float_equal(bands[40], -24 * M_LN2, 1e-5);

    for (size_t i = 0; i < LENGTH; i++)
        samples[i] = tone(1000, i, WN_MEL_RATE);
    play(mel, samples, LENGTH, bands);
    size_t loudest = 0;
    for (size_t band = 0; band < BANDS; band++)
        loudest = bands[band] > bands[loudest] ? band : loudest;
    assert_int_equal(loudest, 26); /* 1 kHz is mel 15, and the centres are 0.5586 apart. */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_keep_their_bits_and_saturate),
        cmocka_unit_test(log_mel_has_a_frame_for_each_hop_and_one_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
