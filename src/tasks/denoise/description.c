#include "tasks/denoise/description.h"

#include <inttypes.h>
#include <string.h>

#include "signal/samples.h"

#define ATTACHMENT "denoiser"

enum { LARGEST_FRAME = 8192, MOST_OVERLAP = 64, MOST_LOOKAHEAD = 64 };

const char *wn_form_name(size_t form) {
    static const char *const names[WN_FORMS] = {"spectrum", "samples", "magnitude", "gains"};
    return form < WN_FORMS ? names[form] : NULL;
}

const char *wn_window_name(size_t window) {
    static const char *const names[WN_WINDOW_KINDS] = {"hann_sqrt", "vorbis", "hann", "hamming",
                                                       "none"};
    return window < WN_WINDOW_KINDS ? names[window] : NULL;
}

wn_shape wn_form_shape(wn_frame_form form, int64_t size) {
    if (form == WN_FORM_SPECTRUM)
        return WN_SHAPE(1, size / 2 + 1, 2);
    return WN_SHAPE(1, form == WN_FORM_SAMPLES ? size : size / 2 + 1);
}

wn_framing wn_description_framing(wn_description description) {
    return (wn_framing){(size_t)description.n_fft, (size_t)description.hop_length,
                        (wn_stft_window)description.window_type, (size_t)description.window_length};
}

static wn_status check_range(const char *key, int64_t value, int64_t least, int64_t most) {
    if (value >= least && value <= most)
        return WN_OK;
    return wn_fail(WAVENN_INVALID, "%s is %" PRId64 ", and must be from %" PRId64 " to %" PRId64,
                   key, value, least, most);
}

wn_status wn_description_check(wn_description description) {
    WN_SCRATCH(scratch);
    wn_fft *fft;
    int64_t size = description.n_fft;
    WN_TRY(
        check_range("sample_rate", description.sample_rate, WN_AUDIO_MIN_RATE, WN_AUDIO_MAX_RATE));
    WN_TRY(check_range("n_fft", size, 4, LARGEST_FRAME));
    WN_TRY(wn_fft_create(&scratch, (size_t)size, &fft));
    WN_TRY(check_range("window_length", description.window_length, 1, size));
    WN_TRY(check_range("hop_length", description.hop_length, (size - 1) / MOST_OVERLAP + 1,
                       description.window_length));
    WN_TRY(check_range("window_type", description.window_type, 0, WN_WINDOW_KINDS - 1));
    WN_TRY(check_range("lookahead", description.lookahead, 0, MOST_LOOKAHEAD));
    if (wn_framing_is_invertible(wn_description_framing(description)))
        return WN_OK;
    return wn_fail(WAVENN_INVALID,
                   "with a hop_length of %" PRId64 ", the window_type %s loses the samples between "
                   "its frames",
                   description.hop_length, wn_window_name((size_t)description.window_type));
}

wn_status wn_description_attach(wn_description description, wn_graph *graph) {
    wn_tensor tensor = {ATTACHMENT, WAVENN_I64, WN_SHAPE(sizeof description / sizeof(int64_t))};
    WN_NEED(tensor.data = wn_arena_copy(&graph->arena, &description, sizeof description));
    WN_APPEND(&graph->arena, graph->attachments.items, graph->attachments.count, tensor);
    return WN_OK;
}

bool wn_is_described(const wn_graph *graph) {
    return graph && wn_tensors_find(graph->attachments, ATTACHMENT);
}

wn_status wn_description_of(const wn_graph *graph, wn_description *out_description) {
    const wn_tensor *tensor = wn_tensors_find(graph->attachments, ATTACHMENT);
    *out_description = (wn_description){0};
    if (tensor && tensor->type == WAVENN_I64 && wn_tensor_bytes(tensor) == sizeof *out_description)
        memcpy(out_description, tensor->data, sizeof *out_description);
    return wn_context(wn_description_check(*out_description), "the model's description is damaged");
}

json_t *wn_description_json(wn_description description) {
    return json_pack("{sI sI sI sI ss sI}", "sample_rate", (json_int_t)description.sample_rate,
                     "n_fft", (json_int_t)description.n_fft, "hop_length",
                     (json_int_t)description.hop_length, "window_length",
                     (json_int_t)description.window_length, "window_type",
                     wn_window_name((size_t)description.window_type), "lookahead",
                     (json_int_t)description.lookahead);
}
