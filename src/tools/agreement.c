#include "tools/agreement.h"

#include "base/file.h"
#include "compiler/quantise/scores.h"
#include "compiler/stream/stream.h"
#include "import/model.h"

#define QUANTISED_SNR 20.0
#define QUANTISED_SOFTMAX_SNR 10.0 /* see scores.h */

double wn_agreement_snr(const wn_graph *graph) {
    if (!wn_graph_is_quantised(graph))
        return 0;
    for (size_t i = 0; i < graph->output_count; i++)
        if (wn_scores_behind(graph->outputs[i]) != graph->outputs[i])
            return QUANTISED_SOFTMAX_SNR;
    return QUANTISED_SNR;
}

static wn_status output_agrees(const wn_tensor *actual, const wn_tensor *expected, double min_snr,
                               wn_comparison *total) {
    if (!actual || !wn_shape_equal(&actual->shape, &expected->shape))
        return wn_fail(WAVENN_GATE_FAILED, "it is missing, or not of the shape %s",
                       wn_shape_text(&expected->shape).text);
    wn_grid grid = wn_grid_of(expected->type);
    wn_comparison comparison = wn_compare(actual, expected, grid);
    wn_comparison_merge(total, &comparison);
    return wn_comparison_accepted(&comparison, min_snr) ? WN_OK
                                                        : wn_gate_failure(&comparison, grid, 0);
}

wn_status wn_outputs_agree(wn_tensors actual, wn_tensors expected, double min_snr,
                           wn_comparison *total) {
    wn_status status = WN_OK;
    for (size_t i = 0; i < expected.count; i++) {
        const wn_tensor *output = &expected.items[i];
        wn_status miss =
            output_agrees(wn_tensors_find(actual, output->name), output, min_snr, total);
        status = wn_first_failure(status, wn_context(miss, "output '%s'", output->name));
    }
    return status;
}

wn_status wn_ort_model(wn_arena *arena, const wn_package *package, wn_bytes *out_onnx) {
    WN_SCRATCH(scratch);
    wn_unquantised before;
    if (!package->source_path)
        return wn_fail(WAVENN_UNSUPPORTED, "the package is stripped of its source");
    if (!wn_graph_streams(package->model.graph))
        return wn_file_read(arena, package->source_path, WN_LARGEST_PACKAGE_FILE, out_onnx);
    WN_TRY(wn_package_unquantised(&scratch, package, &before));
    return wn_onnx_encode(arena, before.graph, out_onnx);
}

wn_status wn_ort_from_bytes(wn_arena *owner, wn_bytes onnx, int threads, wn_ort **out_ort) {
    WN_SCRATCH(scratch);
    const char *folder, *path;
    WN_TRY(wn_folder_scratch(&scratch, &folder));
    WN_NEED(path = wn_arena_printf(&scratch, "%s/model.onnx", folder));
    WN_TRY(wn_file_write(path, onnx.data, onnx.size, false));
    WN_TRY(wn_ort_open(owner, path, threads, out_ort));
    return *out_ort ? WN_OK : wn_fail(WAVENN_UNSUPPORTED, "it is not installed");
}
