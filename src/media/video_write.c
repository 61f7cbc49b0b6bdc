/* Frames go to FFmpeg as raw pixels, at one rate. */
#include <math.h>
#include <string.h>

#include "base/path.h"
#include "media/formats/ffmpeg.h"
#include "media/video.h"

/* A longer pause is cut to this, as a damaged time could otherwise fill the disk. */
static const double longest_pause_seconds = 60;

struct wn_video_writer {
    wn_draft draft;
    wn_ffmpeg *ffmpeg;
    wn_frame_rate rate;
    wn_pixel_kind kind;
    uint8_t *last; /* the frame before; NULL until FFmpeg has started */
    size_t frame_bytes;
    double position; /* in frames: where the next one goes */
};

static void discard(void *draft) {
    wn_draft_discard(draft);
}

wn_status wn_video_create(wn_arena *owner, const char *path, bool force, wn_frame_rate rate,
                          wn_video_writer **out_writer) {
    wn_video_writer *writer;
    WN_NEW(owner, writer, 1);
    *writer = (wn_video_writer){.rate = rate};
    *out_writer = writer;
    WN_TRY(wn_arena_defer(owner, discard, &writer->draft));
    WN_TRY(wn_draft_begin(&writer->draft, path, force));
    return wn_ffmpeg_create(owner, "ffmpeg", &writer->ffmpeg);
}

static const char *muxer_of(const char *path) {
    static const struct {
        const char *ending, *muxer;
    } muxers[] = {{".mov", "mov"}, {".mkv", "matroska"}, {".avi", "avi"}, {".webm", "webm"}};
    for (size_t i = 0; i < WN_COUNT(muxers); i++)
        if (wn_path_ends_in(path, muxers[i].ending))
            return muxers[i].muxer;
    return "mp4";
}

/* Pictures get the container's usual codec among those that this FFmpeg has, in the form that all
 * players take, whose sides are even. */
static wn_status start(wn_video_writer *writer, const wn_picture *first) {
    static const char *const formats[] = {
        [WN_GREY] = "gray", [WN_DEEP_GREY] = "gray16be", [WN_COLOUR] = "rgb24"};
    wn_ffmpeg *ffmpeg = writer->ffmpeg;
    wn_image_size size = first->size;
    writer->kind = first->kind;
    writer->frame_bytes = first->kind * (size_t)size.width * (size_t)size.height;
    WN_NEW(ffmpeg->arena, writer->last, writer->frame_bytes);
    wn_ffmpeg_add(ffmpeg, "-nostdin -v error -f rawvideo -pixel_format", "%s",
                  formats[first->kind]);
    wn_ffmpeg_add(ffmpeg, "-video_size", "%dx%d", size.width, size.height);
    wn_ffmpeg_add(ffmpeg, "-framerate", "%d/%d", writer->rate.frames, writer->rate.seconds);
    wn_ffmpeg_add(ffmpeg, "-i", "pipe:3");
    if (first->kind != WN_COLOUR)
        wn_ffmpeg_add(ffmpeg, "-c:v", "ffv1");
    else
        wn_ffmpeg_add(ffmpeg, "-q:v 3 -pix_fmt yuv420p -colorspace smpte170m -vf",
                      "pad=ceil(iw/2)*2:ceil(ih/2)*2");
    wn_ffmpeg_add(ffmpeg, "-fflags +bitexact -f", "%s", muxer_of(writer->draft.final_path));
    wn_ffmpeg_add(ffmpeg, "", "file:%s", writer->draft.path);
    return wn_ffmpeg_start(ffmpeg);
}

static wn_status fill_pause(wn_video_writer *writer, double time) {
    double rate = (double)writer->rate.frames / writer->rate.seconds;
    double missing = floor(time * rate - writer->position + 0.25);
    for (int i = 0; i < fmin(missing, longest_pause_seconds * rate); i++)
        WN_TRY(wn_encoding_write(writer->ffmpeg, writer->last, writer->frame_bytes));
    writer->position += fmax(missing, 0);
    return WN_OK;
}

static wn_status write_frame(wn_video_writer *writer, const wn_picture *picture, double time) {
    if (!writer->last)
        WN_TRY(start(writer, picture));
    else if (picture->kind != writer->kind)
        return wn_fail(WAVENN_UNSUPPORTED, "only some of its masks have classes past 254");
    else if (picture->kind == WN_COLOUR)
        WN_TRY(fill_pause(writer, time));
    writer->position++;
    memcpy(writer->last, picture->pixels, writer->frame_bytes);
    return wn_encoding_write(writer->ffmpeg, picture->pixels, writer->frame_bytes);
}

wn_status wn_video_write(wn_video_writer *writer, const wn_picture *picture, double time) {
    return wn_context(write_frame(writer, picture, time), "cannot write %s",
                      writer->draft.final_path);
}

wn_status wn_video_publish(wn_video_writer *writer) {
    if (!writer->last)
        return WN_OK;
    WN_TRY(wn_context(wn_encoding_finish(writer->ffmpeg), "cannot write %s",
                      writer->draft.final_path));
    return wn_draft_publish(&writer->draft);
}
