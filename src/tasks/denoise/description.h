/* A described denoiser: a graph that takes one frame a run, and how audio is framed for it.
 *
 * The graph's first inputs are one or two of the frame's forms, and its first output is one. Each
 * is float32 and bears its form's name, the output after WN_RESULT. The other ports are states, in
 * pairs. compiler/denoiser makes such a graph of what users have; packages store it. */
#ifndef WN_TASKS_DENOISE_DESCRIPTION_H
#define WN_TASKS_DENOISE_DESCRIPTION_H

#include "base/json.h"
#include "graph/graph.h"
#include "signal/stft.h"

#define WN_RESULT "clean_"

typedef enum {
    WN_FORM_SPECTRUM,  /* [1,bins,2]: the plain DFT of the windowed frame */
    WN_FORM_SAMPLES,   /* [1,size]: that frame; as a result, what is added to the output */
    WN_FORM_MAGNITUDE, /* [1,bins], as an input */
    WN_FORM_GAINS,     /* [1,bins], as a result: a factor for each bin of the spectrum */
    WN_FORMS
} wn_frame_form;

const char *wn_form_name(size_t form);     /* NULL past the last */
const char *wn_window_name(size_t window); /* likewise */
wn_shape wn_form_shape(wn_frame_form form, int64_t size);

/* The fields bear the names of users' keys, and travel with the graph in this order. */
typedef struct {
    int64_t sample_rate, n_fft, hop_length, window_length, window_type;
    int64_t lookahead; /* the hops by which a result lags behind the frame that it is given for */
} wn_description;

wn_framing wn_description_framing(wn_description description);
wn_status wn_description_check(wn_description description);

wn_status wn_description_attach(wn_description description, wn_graph *graph);
bool wn_is_described(const wn_graph *graph); /* which may be NULL */
wn_status wn_description_of(const wn_graph *graph, wn_description *out_description);

/* A new reference, with the keys of a description's file. */
json_t *wn_description_json(wn_description description);

#endif
