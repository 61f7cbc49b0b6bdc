#include "tasks/vad/segments.h"

#include <math.h>

typedef struct {
    float level;
    bool speaking;
} past_frame;

struct wn_segmenter {
    wn_segment_rules rules;
    wn_segment_listener listener;
    past_frame *past; /* a ring, as far back as a cut can lie */
    size_t past_count;

    int64_t now, length;
    bool speaking; /* by the thresholds alone */
    bool has_candidate, is_open;
    wn_segment candidate; /* padded and merged, and perhaps still too short */
    wn_segment open;      /* started, with the end that it has so far */
};

wn_status wn_segmenter_create(wn_arena *owner, wn_segment_rules rules, wn_segment_listener listener,
                              wn_segmenter **out_segmenter) {
    wn_segmenter *s;
    WN_NEW(owner, s, 1);
    int64_t reach = rules.max_speech + rules.min_silence + rules.min_speech + rules.pad_before;
    *s = (wn_segmenter){rules, listener,
                        .past_count = rules.max_speech ? (size_t)(reach / rules.hop) + 4 : 1};
    WN_NEW(owner, s->past, s->past_count);
    wn_segmenter_reset(s);
    *out_segmenter = s;
    return WN_OK;
}

void wn_segmenter_reset(wn_segmenter *segmenter) {
    wn_segmenter *s = segmenter;
    *s = (wn_segmenter){s->rules, s->listener, s->past, s->past_count, .length = INT64_MAX};
}

void wn_segmenter_limit(wn_segmenter *segmenter, int64_t length) {
    segmenter->length = length;
}

size_t wn_segmenter_most_ends(const wn_segmenter *segmenter, size_t frames) {
    const wn_segment_rules *rules = &segmenter->rules;
    int64_t span = (int64_t)(segmenter->past_count + frames) * rules->hop;
    return frames + 1 + (rules->max_speech ? (size_t)(span / rules->margin) : 0);
}

static past_frame *frame_at(const wn_segmenter *s, int64_t time) {
    return &s->past[(size_t)(WN_MAX(WN_MIN(time, s->now - 1), 0) / s->rules.hop) % s->past_count];
}

/* The middle of a frame, and the latest of equals. Where pads or gaps leave no frame between the
 * margins, the piece gets its full length. */
static int64_t quietest_place(const wn_segmenter *s) {
    int64_t hop = s->rules.hop, first = s->open.start, best = first + s->rules.max_speech;
    int64_t last = WN_MIN(best, s->open.end - s->rules.pad_after - s->rules.margin);
    while (first < last && !frame_at(s, first)->speaking)
        first += hop - first % hop;
    first += s->rules.margin;
    float least = INFINITY;
    for (int64_t at = first + (hop + hop / 2 - first % hop) % hop; at <= last; at += hop) {
        float level = frame_at(s, at - hop)->level + 2 * frame_at(s, at)->level +
                      frame_at(s, at + hop)->level;
        if (level <= least) {
            least = level;
            best = at;
        }
    }
    return best;
}

static wn_status cut_while_too_long(wn_segmenter *s) {
    int64_t heard = WN_MIN(s->open.end, WN_MIN(s->now, s->length));
    while (s->is_open && s->rules.max_speech && heard - s->open.start > s->rules.max_speech) {
        wn_segment piece = {s->open.start, quietest_place(s)};
        s->open.start = piece.end;
        WN_TRY(s->listener.ended(s->listener.context, piece));
        WN_TRY(s->listener.started(s->listener.context, piece.end));
    }
    return WN_OK;
}

/* No segment that is still to come, or to be continued, can start before this. */
static int64_t earliest_start(const wn_segmenter *s) {
    return s->has_candidate ? s->candidate.start : WN_MAX(s->now - s->rules.pad_before, 0);
}

wn_status wn_segmenter_flush(wn_segmenter *segmenter) {
    wn_segmenter *s = segmenter;
    if (!s->is_open)
        return WN_OK;
    s->is_open = false;
    return s->listener.ended(s->listener.context,
                             (wn_segment){s->open.start, WN_MIN(s->open.end, s->length)});
}

/* An open segment that it could not join has been ended by now. */
static wn_status accept_candidate(wn_segmenter *s) {
    s->open.end = s->candidate.end;
    if (s->is_open || s->candidate.start >= s->length)
        return WN_OK;
    s->is_open = true;
    s->open.start = s->candidate.start;
    return s->listener.started(s->listener.context, s->open.start);
}

wn_status wn_segmenter_push(wn_segmenter *segmenter, float probability, float level) {
    wn_segmenter *s = segmenter;
    const wn_segment_rules *rules = &s->rules;
    s->speaking = s->speaking ? probability >= rules->offset : probability > rules->onset;
    if (s->speaking) {
        s->candidate = (wn_segment){earliest_start(s), s->now + rules->hop + rules->pad_after};
        s->has_candidate = true;
        if (s->candidate.end - s->candidate.start >= rules->min_speech)
            WN_TRY(accept_candidate(s));
    }
    s->now += rules->hop;
    *frame_at(s, s->now - 1) = (past_frame){level, s->speaking};
    WN_TRY(cut_while_too_long(s));
    if (s->now - rules->pad_before > s->candidate.end)
        s->has_candidate = false;
    int64_t gap = earliest_start(s) - s->open.end;
    return gap > 0 && gap >= rules->min_silence ? wn_segmenter_flush(s) : WN_OK;
}

int64_t wn_segmenter_decided(const wn_segmenter *segmenter) {
    const wn_segmenter *s = segmenter;
    return !s->is_open ? earliest_start(s) : s->rules.max_speech ? s->open.start : s->open.end;
}
