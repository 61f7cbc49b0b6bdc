/* FFmpeg sends each frame as a PPM picture, and has printed its time among its messages before.
 *
 * No option against dropping and repeating frames has one name in all its releases. So the frames
 * are then stamped an hour apart, which is longer than any lasts, and sent at that rate. The
 * filters are never started anew, as they count the frames. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/path.h"
#include "media/formats/ffmpeg.h"
#include "media/image.h"
#include "media/video.h"

#define MARK "wavenn"
#define FILTERS                                                                                    \
    "scale=iw*sar:ih,settb=AVTB,metadata=add:key=" MARK ":value=1,"                                \
    "metadata=print:key=" MARK ":direct=1:file=pipe\\\\:2,settb=3600,setpts=N"

enum { RGB = 3, USUAL_RATE = 30, MOST_RATE = 240, WAITS_FOR_A_TIME = 5 };
static const double most_lag_seconds = 0.1;

struct wn_video {
    const char *path;
    const wavenn_reporter *reporter;
    wn_ffmpeg *ffmpeg;
    bool is_camera;
    wn_image_size size;
    size_t count;
    double start;
    double least_lag; /* of the clock behind a camera's times: that of a fresh frame */
    char complaint[200];
};

static bool is_device(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISCHR(info.st_mode);
}

bool wn_video_is_live(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && (S_ISCHR(info.st_mode) || S_ISFIFO(info.st_mode));
}

bool wn_is_video(const char *path) {
    return wn_video_is_live(path) ||
           wn_path_ends_in(path, WN_VIDEO_OUTPUTS " .m4v .3gp .mpg .mpeg .ts .mts .m2ts .wmv .flv "
                                                  ".ogv .mxf .gif .h264 .264 .h265 .265 .hevc "
                                                  ".mjpg .mjpeg .y4m");
}

/* Returns false if the channel ends first, or the line is longer. */
static bool read_line(wn_process *process, char *line, size_t capacity) {
    for (size_t length = 0; length < capacity; length++) {
        if (!wn_process_receive(process, &line[length], 1, INFINITY))
            return false;
        if (line[length] == '\n') {
            line[length] = '\0';
            return true;
        }
    }
    return false;
}

static const char *after(const char *line, const char *start) {
    return strncmp(line, start, strlen(start)) == 0 ? line + strlen(start) : NULL;
}

/* Where a video's rate varies, the one that it states may be that of its clock. */
static void take_rate(const char *text, wn_frame_rate *rate) {
    char *slash;
    long frames = strtol(text, &slash, 10);
    long seconds = *slash == '/' ? strtol(slash + 1, NULL, 10) : 0;
    if (!rate->frames && WN_MIN(frames, seconds) > 0 && WN_MAX(frames, seconds) < INT32_MAX &&
        frames / seconds <= MOST_RATE)
        *rate = (wn_frame_rate){(int)frames, (int)seconds};
}

static wn_status probe(const char *path, wn_video_info *info) {
    WN_SCRATCH(scratch);
    wn_ffmpeg *ffprobe;
    WN_TRY(wn_ffmpeg_create(&scratch, "ffprobe", &ffprobe));
    wn_ffmpeg_add(ffprobe, "-v error -select_streams V:0 -of default=nw=1 -show_entries",
                  "stream=r_frame_rate,avg_frame_rate:format=duration");
    wn_ffmpeg_add_video(ffprobe, path, false);
    WN_TRY(wn_ffmpeg_start(ffprobe));
    bool has_pictures = false;
    for (char line[256]; read_line(&ffprobe->process, line, sizeof line);) {
        const char *rate = strstr(line, "_frame_rate="), *seconds = after(line, "duration=");
        has_pictures |= rate != NULL;
        if (rate)
            take_rate(strchr(rate, '=') + 1, &info->rate);
        if (seconds)
            info->seconds = (double)strtoll(seconds, NULL, 10);
    }
    const char *complaint;
    WN_TRY(wn_ffmpeg_finish(ffprobe, &complaint));
    return has_pictures ? WN_OK : wn_fail(WAVENN_INVALID, "it has no video track");
}

static wn_status start(wn_arena *owner, wn_video *video, wn_video_info *info) {
    if (!wn_video_is_live(video->path))
        WN_TRY(probe(video->path, info));
    if (!info->rate.frames)
        info->rate = (wn_frame_rate){USUAL_RATE, 1};
    WN_TRY(wn_ffmpeg_create(owner, "ffmpeg", &video->ffmpeg));
    wn_ffmpeg *ffmpeg = video->ffmpeg;
    wn_ffmpeg_add(ffmpeg, "-nostdin -reinit_filter 0 -v", "repeat+error");
    wn_ffmpeg_add_video(ffmpeg, video->path, video->is_camera);
    wn_ffmpeg_add(ffmpeg, "-map 0:V:0 -r 1/3600 -vf", FILTERS);
    /* More threads would hold frames back. */
    wn_ffmpeg_add(ffmpeg, "-pix_fmt rgb24 -c:v ppm -threads 1 -flush_packets 1 -f image2pipe",
                  "pipe:1");
    WN_TRY(wn_ffmpeg_start(ffmpeg));
    info->descriptor = ffmpeg->process.channel;
    return WN_OK;
}

wn_status wn_video_open(wn_arena *owner, const char *path, const wavenn_reporter *reporter,
                        wn_video_info *out_info, wn_video **out_video) {
    if (stat(path, &(struct stat){0}) != 0)
        return wn_fail_errno("cannot open %s", path);
    WN_NEW(owner, *out_video, 1);
    **out_video = (wn_video){path, reporter, .is_camera = is_device(path), .least_lag = INFINITY};
    *out_info = (wn_video_info){0};
    return wn_context(start(owner, *out_video, out_info), "%s", path);
}

/* Takes FFmpeg's lines up to the next time, and keeps the first complaint among them. */
static bool take_time(wn_video *video, double *out_time) {
    wn_process *process = &video->ffmpeg->process;
    bool is_found = false;
    for (char *end; !is_found && process->text_size && (end = strchr(process->text, '\n'));) {
        *end++ = '\0';
        const char *line = process->text, *stamp = strstr(line, " pts:");
        if ((is_found = stamp && strstr(line, "frame:")))
            *out_time = 1e-6 * (double)strtoll(strchr(stamp, ':') + 1, NULL, 10);
        else if (!*video->complaint && !strstr(line, MARK "=1"))
            strncat(video->complaint, wn_ffmpeg_message(line), sizeof video->complaint - 1);
        process->text_size -= (size_t)(end - process->text);
        memmove(process->text, end, process->text_size + 1);
    }
    return is_found;
}

static wn_status read_time(wn_video *video, double *out_time) {
    for (int waits = 0; !take_time(video, out_time); waits++) {
        wn_process *process = &video->ffmpeg->process;
        size_t before = process->text_size;
        if (waits == WAITS_FOR_A_TIME)
            return wn_fail(WAVENN_IO, "FFmpeg gave no time for frame %zu", video->count);
        wn_process_poll(process, 0, -1);
        WN_NEED(!process->lost_text);
        waits -= process->text_size > before;
    }
    return WN_OK;
}

/* Its exit status alone is asked for, as its first message would be a frame's time. */
static wn_status finish(wn_video *video) {
    const char *unused;
    double time;
    wn_status status = wn_ffmpeg_finish(video->ffmpeg, &unused);
    while (take_time(video, &time)) {
    }
    bool has_failed = status || !video->count;
    WN_TRY(wn_dismiss(status));
    if (has_failed && *video->complaint)
        return wn_fail(WAVENN_INVALID, "FFmpeg says: %s", video->complaint);
    if (has_failed)
        return wn_fail(WAVENN_INVALID, "FFmpeg stopped after %zu frames", video->count);
    if (*video->complaint)
        wn_notice(video->reporter, "%s is damaged, and frames may be wrong or missing (%s)",
                  video->path, video->complaint);
    return WN_OK;
}

/* It uses the pixels of `frame` again, if that has any. */
static wn_status read_frame(wn_arena *arena, wn_video *video, wn_video_frame *frame) {
    uint8_t *pixels = (uint8_t *)frame->image.origin;
    wn_process *process = &video->ffmpeg->process;
    char magic[4], sides[24], depth[4], *height;
    *frame = (wn_video_frame){0};
    if (!read_line(process, magic, sizeof magic) || !read_line(process, sides, sizeof sides) ||
        !read_line(process, depth, sizeof depth))
        return finish(video);
    wn_image_size size = {(int)strtol(sides, &height, 10)};
    size.height = (int)strtol(height, NULL, 10);
    WN_TRY(wn_image_check_size(size));
    if (video->count && (size.width != video->size.width || size.height != video->size.height))
        return wn_fail(WAVENN_UNSUPPORTED, "its size changes at frame %zu", video->count);
    video->size = size;
    size_t line = RGB * (size_t)size.width;
    if (!pixels)
        WN_NEW(arena, pixels, line * (size_t)size.height);
    if (!wn_process_receive(process, pixels, line * (size_t)size.height, INFINITY))
        return finish(video);
    double time = 0;
    WN_TRY(read_time(video, &time));
    video->start = video->count ? video->start : time;
    *frame =
        (wn_video_frame){{size, pixels, RGB, (ptrdiff_t)line}, video->count++, time - video->start};
    return WN_OK;
}

/* Leaving frames out is worth it while the next is fresher. That ends where FFmpeg itself is slower
 * than the camera. */
static bool is_stale(wn_video *video, const wn_video_frame *frame, double *lag) {
    double before = *lag;
    *lag = wn_clock_wall() - frame->time;
    video->least_lag = fmin(video->least_lag, *lag);
    return *lag > video->least_lag + most_lag_seconds && *lag < before;
}

wn_status wn_video_read(wn_arena *arena, wn_video *video, wn_video_frame *out_frame) {
    double lag = INFINITY;
    *out_frame = (wn_video_frame){0};
    do
        WN_TRY(wn_context(read_frame(arena, video, out_frame), "%s", video->path));
    while (video->is_camera && out_frame->image.origin && is_stale(video, out_frame, &lag));
    return WN_OK;
}
