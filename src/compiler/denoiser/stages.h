/* The parts of a denoiser on their way into one graph. */
#ifndef WN_COMPILER_DENOISER_STAGES_H
#define WN_COMPILER_DENOISER_STAGES_H

#include "tasks/denoise/description.h"

enum { WN_UNSTATED = -1 };

/* One of the models. A port is an index among the inputs or the outputs. */
typedef struct {
    /* As stated, or NULL or WN_FORMS. */
    const char *path, *input_name, *output_name;
    json_t *state_names; /* from an input's to an output's */
    wn_frame_form takes, gives;

    const wn_graph *graph;
    bool is_ordered;       /* its ports are as its author listed them; TensorFlow Lite's are not */
    const wn_graph *fixed; /* specialised, with 1 for each open length */
    size_t input, output;
    size_t *successors; /* for each other input, the output that feeds it */
    int64_t size;       /* of the frame */
} wn_denoiser_stage;

typedef struct {
    wn_description description; /* any field may be WN_UNSTATED */
    wn_denoiser_stage *stages;
    size_t count;
    bool has_file; /* the user wrote a description */
} wn_denoiser_stages;

/* statement.c: what the path says, before any model is read. DeepFilterNet has no stages. */
wn_status wn_stages_list(wn_arena *arena, const char *path, wn_denoiser_stages *out_stages);

/* Adds what a model's metadata state and nothing before them did. */
wn_status wn_stages_heed(const wn_graph *model, wn_description *description);

/* ports.c: fills in the stage of that index, which has its graph, after those before it. */
wn_status wn_stage_settle(wn_arena *arena, wn_denoiser_stages all, size_t index);

/* Whether a spectrum's port has all real parts before the imaginary ones. */
bool wn_is_planar(const wn_value *port);

/* chain.c */
wn_status wn_stages_chain(wn_arena *owner, wn_denoiser_stages all, wn_graph **out_graph);

#endif
