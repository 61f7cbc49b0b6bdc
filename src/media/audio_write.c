/* Writing audio files that appear whole or not at all. */
#include "media/audio.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "media/formats/encoder.h"
#include "media/formats/ffmpeg.h"

struct wn_audio_writer {
    const char *name;
    wn_audio_info info;
    wn_draft draft;      /* unused for standard output */
    wn_encoder *encoder; /* or */
    wn_ffmpeg *ffmpeg;
};

static void discard(void *writer) {
    wn_draft_discard(&((wn_audio_writer *)writer)->draft);
}

static wn_status explain(const wn_audio_writer *writer, wn_status status) {
    return wn_context(status, "cannot write %s (%d channel%s at %d Hz)", writer->name,
                      writer->info.channels, writer->info.channels > 1 ? "s" : "",
                      writer->info.rate);
}

wn_status wn_audio_create(wn_arena *owner, const char *path, wn_audio_info like, bool force,
                          wn_audio_writer **out_writer) {
    bool standard = !strcmp(path, "-"), by_ffmpeg = wn_encoding_suits(path, like);
    wn_audio_writer *writer;
    WN_NEW(owner, writer, 1);
    WN_NEED(writer->name = wn_arena_text(owner, standard ? "standard output" : path));
    writer->info = like;
    WN_TRY(wn_arena_defer(owner, discard, writer));
    if (!standard)
        WN_TRY(wn_draft_begin(&writer->draft, path, force));
    const char *draft = writer->draft.path;
    *out_writer = writer;
    return explain(writer, by_ffmpeg
                               ? wn_encoding_start(owner, path, draft, like, &writer->ffmpeg)
                               : wn_encoder_start(owner, path, draft, like, &writer->encoder));
}

wn_status wn_audio_write(wn_audio_writer *writer, const float *frames, size_t count) {
    size_t samples = count * (size_t)writer->info.channels;
    return explain(writer, writer->ffmpeg
                               ? wn_encoding_write(writer->ffmpeg, frames, samples * sizeof *frames)
                               : wn_encoder_write(writer->encoder, frames, count));
}

/* Some file systems tell of a full disk only now. */
static wn_status make_lasting(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    wn_status status =
        descriptor < 0 || fsync(descriptor) ? wn_fail_errno("cannot store it") : WN_OK;
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

wn_status wn_audio_publish(wn_audio_writer *writer) {
    WN_TRY(explain(writer, writer->ffmpeg ? wn_encoding_finish(writer->ffmpeg)
                                          : wn_encoder_finish(writer->encoder)));
    if (!writer->draft.path)
        return WN_OK;
    WN_TRY(explain(writer, make_lasting(writer->draft.path)));
    return wn_draft_publish(&writer->draft);
}
