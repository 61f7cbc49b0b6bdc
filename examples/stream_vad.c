/* Prints when speech starts and ends in 16 kHz, 16-bit mono samples on standard input:
 *
 *     cc stream_vad.c $(pkg-config --cflags --libs wavenn) -o stream_vad
 *     arecord -q -t raw -f S16_LE -r 16000 | ./stream_vad [PACKAGE | MODEL]
 *
 * With wavenn-runtime in place of wavenn it is small, and takes a package.
 */
#include <stdio.h>

#include <wavenn/stream.h>

enum { BLOCK = 320 };

typedef struct {
    wavenn_stream *stream;
    size_t frames;
    bool speaking;
} listener;

static void report(listener *self) {
    double frame_seconds =
        (double)wavenn_stream_hop(self->stream) / wavenn_stream_sample_rate(self->stream);
    for (float probability; wavenn_stream_pull(self->stream, &probability, 1); self->frames++) {
        if ((probability > 0.5f) == self->speaking)
            continue;
        self->speaking = !self->speaking;
        printf("%.2f %s\n", (double)self->frames * frame_seconds,
               self->speaking ? "speech" : "silence");
        fflush(stdout);
    }
}

static wavenn_error *listen_to_input(listener *self) {
    int16_t pcm[BLOCK];
    float samples[BLOCK];
    for (size_t count; (count = fread(pcm, sizeof *pcm, BLOCK, stdin));) {
        for (size_t i = 0; i < count; i++)
            samples[i] = (float)pcm[i] / 32768;
        for (size_t done = 0, taken; done < count; done += taken) {
            wavenn_error *error =
                wavenn_stream_push(self->stream, samples + done, count - done, &taken);
            if (error)
                return error;
            report(self);
        }
    }
    wavenn_error *error = wavenn_stream_flush(self->stream);
    report(self);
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
    const wavenn_vad_options options = {.size = sizeof options, .session = &session};

    listener self = {0};
    if (failed(wavenn_vad_open(argc > 1 ? argv[1] : NULL, &options, &self.stream)))
        return 1;
    bool broke = failed(listen_to_input(&self));
    return failed(wavenn_stream_close(self.stream)) || broke;
}
