/* Prints when speech starts and ends in 16-bit mono samples on standard input:
 *
 *     cc stream_vad.c $(pkg-config --cflags --libs wavenn) -o stream_vad
 *     arecord -q -t raw -f S16_LE -r 16000 | ./stream_vad [PACKAGE | MODEL [RATE]]
 *
 * With wavenn-runtime in place of wavenn it is small, and takes a package.
 */
#include <stdio.h>
#include <stdlib.h>

#include <wavenn/stream.h>

enum { BLOCK = 320 };

static void report(wavenn_stream *stream) {
    for (wavenn_vad_event event; wavenn_vad_pull_event(stream, &event); fflush(stdout))
        if (event.kind == WAVENN_SPEECH_START)
            printf("%.3f speech\n", event.start);
        else
            printf("%.3f silence\n", event.end);
}

static wavenn_error *listen_to_input(wavenn_stream *stream) {
    int16_t pcm[BLOCK];
    float samples[BLOCK];
    for (size_t count; (count = fread(pcm, sizeof *pcm, BLOCK, stdin));) {
        for (size_t i = 0; i < count; i++)
            samples[i] = (float)pcm[i] / 32768;
        for (size_t done = 0, taken; done < count; done += taken) {
            wavenn_error *error = wavenn_stream_push(stream, samples + done, count - done, &taken);
            if (error)
                return error;
            report(stream);
        }
    }
    wavenn_error *error = wavenn_stream_flush(stream);
    report(stream);
    return error;
}

static void show_notice(void *context, const char *text) {
    fprintf(context, "%s\n", text);
}

/* Shows and frees an error, and returns whether there was one. */
static bool failed(wavenn_error *error) {
    if (!error)
        return false;
    show_notice(stderr, wavenn_error_message(error));
    wavenn_error_free(error);
    return true;
}

int main(int argc, char **argv) {
    const wavenn_reporter reporter = {.notice = show_notice, .context = stderr};
    const wavenn_session_options session = {.size = sizeof session, .reporter = &reporter};
    const wavenn_vad_options options = {.size = sizeof options,
                                        .sample_rate =
                                            argc > 2 ? (int)strtol(argv[2], NULL, 10) : 16000,
                                        .session = &session,
                                        .results = WAVENN_VAD_EVENTS};

    wavenn_stream *stream;
    if (failed(wavenn_vad_open(argc > 1 ? argv[1] : NULL, &options, &stream)))
        return 1;
    bool broke = failed(listen_to_input(stream));
    return failed(wavenn_stream_close(stream)) || broke;
}
