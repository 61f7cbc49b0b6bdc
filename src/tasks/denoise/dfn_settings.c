#include "tasks/denoise/dfn_settings.h"

#include <math.h>
#include <string.h>

#define ATTACHMENT "dfn_settings"

enum { WIDEST_NARROWEST_BAND = 15 }; /* 32 of them fit into the spectrum */

bool wn_dfn_settings_are_sound(wn_dfn_settings settings) {
    return settings.memory > 0 && settings.memory < 1 && settings.narrowest_band >= 1 &&
           settings.narrowest_band <= WIDEST_NARROWEST_BAND &&
           settings.narrowest_band == floorf(settings.narrowest_band);
}

wn_status wn_dfn_settings_attach(wn_dfn_settings settings, wn_graph *graph) {
    wn_dfn_settings usual = WN_DFN_USUAL_SETTINGS;
    if (settings.memory == usual.memory && settings.narrowest_band == usual.narrowest_band)
        return WN_OK;
    wn_tensor tensor = {ATTACHMENT, WAVENN_F32, WN_SHAPE(2)};
    WN_NEED(tensor.data = wn_arena_copy(&graph->arena, &settings, sizeof settings));
    WN_APPEND(&graph->arena, graph->attachments.items, graph->attachments.count, tensor);
    return WN_OK;
}

wn_status wn_dfn_settings_of(const wn_graph *graph, wn_dfn_settings *out_settings) {
    const wn_tensor *tensor = wn_tensors_find(graph->attachments, ATTACHMENT);
    *out_settings = tensor ? (wn_dfn_settings){0} : WN_DFN_USUAL_SETTINGS;
    if (tensor && tensor->type == WAVENN_F32 && wn_tensor_bytes(tensor) == sizeof *out_settings)
        memcpy(out_settings, tensor->data, sizeof *out_settings);
    return wn_dfn_settings_are_sound(*out_settings)
               ? WN_OK
               : wn_fail(WAVENN_INVALID, "the model's " ATTACHMENT " is damaged");
}
