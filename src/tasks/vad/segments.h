/* From probabilities to speech segments, as they become certain.
 *
 * The rules are NeMo's, in its order: speech starts above `onset` and ends below `offset`; each
 * stretch is widened by the pads, and those that then touch are merged; those shorter than
 * `min_speech` are dropped; gaps shorter than `min_silence` are filled. Last, one that outgrows
 * `max_speech` is cut where its three frames in a row are quietest. */
#ifndef WN_TASKS_VAD_SEGMENTS_H
#define WN_TASKS_VAD_SEGMENTS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* Times are in samples. */
typedef struct {
    double onset, offset;
    int64_t hop, pad_before, pad_after, min_speech, min_silence;
    int64_t max_speech; /* 0 is no limit */
    int64_t margin;     /* from a cut to the first and the last speech: 1 to max_speech / 4 */
} wn_segment_rules;

typedef struct {
    int64_t start, end;
} wn_segment;

/* Each segment is told twice: when its start is certain, and when its end is. */
typedef struct {
    wn_status (*started)(void *context, int64_t start);
    wn_status (*ended)(void *context, wn_segment segment);
    void *context;
} wn_segment_listener;

typedef struct wn_segmenter wn_segmenter;

/* Nothing is allocated later. */
wn_status wn_segmenter_create(wn_arena *owner, wn_segment_rules rules, wn_segment_listener listener,
                              wn_segmenter **out_segmenter);

/* `level` is the frame's, in decibels. */
wn_status wn_segmenter_push(wn_segmenter *segmenter, float probability, float level);

/* Tells the audio's length before its last frames, which may reach past it. No segment does. */
void wn_segmenter_limit(wn_segmenter *segmenter, int64_t length);

wn_status wn_segmenter_flush(wn_segmenter *segmenter);
void wn_segmenter_reset(wn_segmenter *segmenter);

/* The most segments that can end within so many frames. */
size_t wn_segmenter_most_ends(const wn_segmenter *segmenter, size_t frames);

/* All before this time is decided. What is not part of an ended segment belongs to the open one
 * from its start on, if there is one, and else it is no speech. */
int64_t wn_segmenter_decided(const wn_segmenter *segmenter);

#endif
