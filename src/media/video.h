/* The frames of videos and cameras, through FFmpeg. Memory does not grow with their number. */
#ifndef WN_MEDIA_VIDEO_H
#define WN_MEDIA_VIDEO_H

#include "media/picture.h"

/* A camera or a pipe, which ends only when it is told to. */
bool wn_video_is_live(const char *path);

/* That, or a file that is named as a video. */
bool wn_is_video(const char *path);

typedef struct {
    int frames, seconds;
} wn_frame_rate;

typedef struct {
    wn_frame_rate rate; /* a usual one, where it is not known */
    double seconds;     /* or 0 */
    int descriptor;     /* that the frames come through */
} wn_video_info;

typedef struct {
    wn_image image; /* as a player shows it: upright, and in square pixels */
    size_t number;  /* from 0 */
    double time;    /* in seconds since the first frame */
} wn_video_frame;

typedef struct wn_video wn_video;

/* FFmpeg is ended with `owner`. `reporter` hears of damage that it has got past. */
wn_status wn_video_open(wn_arena *owner, const char *path, const wavenn_reporter *reporter,
                        wn_video_info *out_info, wn_video **out_video);

/* The next frame, whose pixels are made in `arena`; at the end it has none. A camera's frames that
 * have waited for the caller are left out. */
wn_status wn_video_read(wn_arena *arena, wn_video *video, wn_video_frame *out_frame);

#define WN_VIDEO_OUTPUTS ".mp4 .mov .mkv .avi .webm"
#define WN_MASK_VIDEO_OUTPUTS ".mkv"

typedef struct wn_video_writer wn_video_writer;

/* The file appears with wn_video_publish, and never if `owner` is released before that. */
wn_status wn_video_create(wn_arena *owner, const char *path, bool force, wn_frame_rate rate,
                          wn_video_writer **out_writer);

/* Pictures of one size. One in colour is repeated until the next one's `time` has come. Greys are
 * masks, each of which is kept once and exactly. */
wn_status wn_video_write(wn_video_writer *writer, const wn_picture *picture, double time);

wn_status wn_video_publish(wn_video_writer *writer);

#endif
