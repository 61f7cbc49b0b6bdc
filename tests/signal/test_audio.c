/* The audio reader and writer, the resampler and the log-mel features. */
#include <string.h>

#include <sndfile.h>

#include "base/file.h"
#include "media/mono.h"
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

/* The left channel holds 440 Hz, and the right one what 16 kHz cannot hold, if the rate allows. */
static void check_conversion(int rate) {
    WN_SCRATCH(arena);
    float frames[LENGTH][2];
    for (size_t i = 0; i < LENGTH; i++) {
        frames[i][0] = tone(440, i, rate);
        frames[i][1] = rate > 18000 ? tone(9000, i, rate) : 0;
    }
    wn_audio_info info = {rate, 2, SF_FORMAT_FLOAT};
    wn_audio_reader *reader;
    wn_mono *mono;
    assert_ok(wn_audio_open(&arena, write_file(&arena, "a.wav", info, *frames), (wn_pcm){0}, NULL,
                            &reader));
    assert_ok(wn_mono_create(&arena, reader, 0, 16000, &mono));
    size_t index = 0, total = (size_t)lround(LENGTH * 16000.0 / rate), edge = 300;
    for (wn_mono_block block = {0}; !block.ended;) {
        assert_ok(wn_mono_read(mono, &block));
        for (size_t i = 0; i < block.count; i++, index++)
            if (index > edge && index < total - edge)
                assert_float_equal(block.samples[i], tone(440, index, 16000) / 2, 1e-4);
    }
    assert_int_equal(index, total);
}

static void any_rate_becomes_mono_in_step_and_without_aliases(void **state) {
    (void)state;
    const int rates[] = {8000, 11025, 16000, 44100, 48000, 192000};
    for (size_t i = 0; i < WN_COUNT(rates); i++)
        check_conversion(rates[i]);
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
        cmocka_unit_test(any_rate_becomes_mono_in_step_and_without_aliases),
        cmocka_unit_test(log_mel_has_a_frame_for_each_hop_and_one_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
