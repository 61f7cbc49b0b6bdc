/* A checkpoint's preprocessor: whether signal/mel.h computes it, and with which tensors. */
#include <string.h>

#include "import/nemo/parts.h"
#include "signal/mel.h"

enum { BINS = 257, LONGEST_WINDOW = 512 };

static const char module[] = "preprocessor.featurizer";

/* NeMo's defaults, which are also what signal/mel.h does. Dither is for training only. */
static const char usual_settings[] =
    "{\"sample_rate\": 16000, \"window_stride\": 0.01, \"n_window_stride\": null, \"preemph\": "
    "0.97,"
    " \"log\": true, \"log_zero_guard_type\": \"add\", \"log_zero_guard_value\": 5.96046448e-8,"
    " \"mag_power\": 2, \"frame_splicing\": 1, \"exact_pad\": false, \"use_torchaudio\": false}";

static wn_status attach(wn_graph *graph, const char *name, wn_tensor tensor) {
    tensor.name = name;
    wn_tensor copy;
    WN_TRY(wn_tensor_copy(&graph->arena, &tensor, &copy));
    WN_APPEND(&graph->arena, graph->attachments.items, graph->attachments.count, copy);
    return WN_OK;
}

/* NeMo normalises unless told not to, and takes any word that it does not know as that. */
static bool normalises(const json_t *section) {
    const json_t *setting = json_object_get(section, "normalize");
    const char *word = json_string_value(setting);
    return !setting || json_is_object(setting) ||
           (word && (!strcmp(word, "per_feature") || !strcmp(word, "all_features")));
}

static wn_status attach_log_mel(wn_nemo *nemo, const json_t *section) {
    const wn_tensor *window, *bank;
    if (wn_nemo_makes(section, "AudioToMFCCPreprocessor"))
        return wn_fail(WAVENN_UNSUPPORTED, "they are MFCCs");
    if (!wn_nemo_makes(section, "AudioToMelSpectrogramPreprocessor"))
        return wn_fail(WAVENN_UNSUPPORTED, "they are no mel spectrogram");
    if (normalises(section))
        return wn_fail(WAVENN_UNSUPPORTED, "they are normalised over the whole recording");
    WN_TRY(wn_nemo_expect(nemo, section, usual_settings));
    int64_t bands = nemo->graph->inputs[0]->shape.dims[1];
    WN_TRY(wn_nemo_need(nemo, module, "window", WN_SHAPE(-1), &window));
    WN_TRY(wn_nemo_need(nemo, module, "fb", WN_SHAPE(1, bands, -1), &bank));
    if (bank->shape.dims[2] != BINS || window->shape.dims[0] > LONGEST_WINDOW)
        return wn_fail(WAVENN_UNSUPPORTED, "their FFT is not of size %d", LONGEST_WINDOW);
    WN_TRY(attach(nemo->graph, WN_ATTACHED_WINDOW, *window));
    return attach(nemo->graph, WN_ATTACHED_FILTER_BANK, *bank);
}

/* The network of a model with other features still runs, on features that its user computes. */
wn_status wn_nemo_attach_features(wn_nemo *nemo, const json_t *config) {
    wn_status status = attach_log_mel(nemo, json_object_get(config, "preprocessor"));
    if (wavenn_error_code(status) != WAVENN_UNSUPPORTED)
        return status;
    for (size_t i = 0; i < nemo->state.count; i++)
        nemo->accounted[i] |= !strncmp(nemo->state.items[i].name, module, strlen(module));
    const char *reason = wavenn_error_message(status);
    wn_tensor text = {NULL, WAVENN_U8, WN_SHAPE((int64_t)strlen(reason)), (void *)reason};
    wn_status attached = attach(nemo->graph, WN_ATTACHED_OTHER_FEATURES, text);
    wavenn_error_free(status);
    return attached;
}
