/* Voice activity detection: samples in, a probability of speech for each frame out. */
#ifndef WN_TASKS_VAD_DETECTOR_H
#define WN_TASKS_VAD_DETECTOR_H

#include "session/sequence.h"
#include "session/session.h"
#include "tasks/vad/contract.h"

enum { WN_VAD_MOST_LOGITS = 2 };

typedef struct {
    float probability;
    float logits[WN_VAD_MOST_LOGITS]; /* as many as the detector's `logit_count` */
} wn_vad_frame;

/* Who hears of a detector's work. Only `frame` must be set. */
typedef struct {
    wn_status (*frame)(void *context, const wn_vad_frame *frame);
    void (*features)(void *context, const float *features, size_t count); /* what the model gets */
    wn_sequence_watcher inputs;                                           /* of each run */
    void *context;
} wn_vad_listener;

typedef struct wn_detector wn_detector;

/* Each kind of model starts its own struct with this one. */
struct wn_detector {
    /* Takes all the samples, which are finite and at the contract's rate. */
    wn_status (*push)(wn_detector *detector, const float *samples, size_t count);
    wn_status (*flush)(wn_detector *detector);
    void (*reset)(wn_detector *detector);

    wn_vad_listener listener; /* the caller's to set */
    wavenn_session *session;  /* the one that has this recording */
    wavenn_session *other;    /* NULL until a twin is compiled; then the one that has not */
    wn_vad_contract contract;
    size_t logit_count;
    size_t hop;           /* samples from one frame to the next */
    size_t look_ahead;    /* how far past a frame's centre the network reads features, in samples */
    size_t delay;         /* the most samples that follow a frame's own before it comes out */
    size_t run_length;    /* the samples that one run of the model takes */
    size_t run_hop;       /* from one run to the next; fewer where windows overlap */
    size_t least_samples; /* a shorter recording does not fill a package's plain window */
    bool slides;          /* false if such a window is too short for a longer one */
    const char *manner;   /* of this recording: "chunks", "steps", "windows" or "masked windows" */
};

typedef struct {
    const char *path; /* a package or a model file */
    wn_task task;     /* for a model file; a package has its own */
    int rate;         /* 0 is the model's own */
    int likely_rate;  /* that of the audio, which chooses among the model's if `rate` is 0 */
    bool live;        /* take the smallest steps, and not the fastest */
    const wavenn_session_options *session; /* may be NULL */
} wn_detector_options;

/* The detector and its session are freed with `owner`. After a refusal the session may still be
 * given, for its evidence. */
wn_status wn_detector_open(wn_arena *owner, const wn_detector_options *options,
                           wavenn_session **out_session, wn_detector **out_detector);

/* The same for the specialised `graph` that a session runs. */
wn_status wn_detector_create(wn_arena *owner, const wn_graph *graph, wavenn_session *session,
                             const wn_vad_contract *contract, wn_detector **out_detector);

/* wn_session_finish for each of its sessions. */
wn_status wn_detector_finish(wn_detector *detector, wn_status outcome);

/* Appends the evidence of each of its sessions but `shown` to an array. */
wn_status wn_detector_other_evidence(const wn_detector *detector, const wavenn_session *shown,
                                     json_t *array);

/* For the files of this folder. */
wn_status wn_chunk_detector_create(wn_arena *owner, const wn_graph *graph, wavenn_session *session,
                                   const wn_vad_contract *contract, wn_detector **out_detector);
wn_status wn_mel_detector_create(wn_arena *owner, const wn_graph *graph, wavenn_session *session,
                                 const wn_vad_contract *contract, wn_detector **out_detector);

/* Lets the twin of a package's plain window take over a recording that the window does not suit.
 * `options` are those of the package's session. */
wn_status wn_mel_detector_add_twin(wn_arena *owner, wn_detector *detector, const wn_graph *twin,
                                   const wavenn_session_options *options);

#endif
