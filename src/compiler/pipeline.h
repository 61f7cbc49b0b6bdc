/* The passes from a specialised graph to one that is fitted to a chip. */
#ifndef WN_COMPILER_PIPELINE_H
#define WN_COMPILER_PIPELINE_H

#include "compiler/quantise/quantise.h"
#include "compiler/tune/search.h"

/* Not a rewrite, but a name to dump the graph that the first one gets. */
#define WN_SPECIALISE "specialise"

/* --dump-after: the graph is given as a notice each time that this pass has run. */
typedef struct {
    const char *after;
    bool is_done;
} wn_dump;

/* Refuses a name that no pass has, and lists those that there are. */
wn_status wn_dump_check(const wn_dump *dump);

typedef struct {
    const wn_target *target;
    /* These may be NULL. */
    const wavenn_reporter *reporter;
    wn_dump *dump;
    json_t *record; /* a list that gains {"name", "parameters"} for each pass; nothing reads it */
} wn_passes;

/* Dumps the graph, if that is wanted after `pass`. */
wn_status wn_passes_show(const wn_passes *passes, const char *pass, const wn_graph *graph);

/* Makes it a stream, in place, unless the form has no axes. */
wn_status wn_passes_stream(const wn_passes *passes, wn_graph *graph, wn_stream_form form);

/* Lets a model that comes quantised work on its integers, in place and for no chip. */
wn_status wn_passes_adopt(wn_graph *graph);

/* Both are NULL for a float graph that is to stay float. */
typedef struct {
    wn_graph *graph;
    wn_graph
        *origin; /* before the first pass that loses anything; its values have the same names */
} wn_quantised;

/* Here and below `graph` is not changed, and must outlive the result. `costs`, an object, gets what
 * was chosen and what that loses. Unless the options calibrate it may be NULL, for the graph alone.
 */
wn_status wn_passes_quantise(const wn_passes *passes, wn_arena *arena, const wn_graph *graph,
                             const wn_quantise_options *options, json_t *costs,
                             wn_quantised *out_quantised);

/* The passes that run besides those that the chip must have. */
typedef struct {
    bool fast;  /* those that pay */
    bool whole; /* those that bring more of the graph onto the NPU, whether that pays or not */
} wn_fit;

wn_status wn_passes_fit(const wn_passes *passes, wn_arena *arena, const wn_graph *graph, wn_fit how,
                        wn_fitted *out_fitted);

/* Gives the record and the dump of a fitting that was made without them. */
wn_status wn_passes_recount(const wn_passes *passes, const wn_graph *graph, wn_fit how);

/* Goes on with the passes that pay only where a search finds them to. */
wn_status wn_passes_tune(const wn_passes *passes, wn_arena *arena, wn_device *device,
                         double seconds, wn_fitted *fitted);

/* Those passes for a chip, and NULL after the last. */
const wn_rewrite *wn_tuned_pass_at(const wn_target *chip, size_t index);

#endif
