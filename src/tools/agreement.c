#include "tools/agreement.h"

#include "base/file.h"
#include "compiler/stream/stream.h"
#include "import/model.h"
#include "session/judge.h"

static const wn_tensor *counterpart(wn_tensors actual, const wn_tensor *expected) {
    const wn_tensor *found = wn_tensors_find(actual, expected->name);
    return found && wn_shape_equal(&found->shape, &expected->shape) ? found : NULL;
}

void wn_outputs_compare(wn_tensors actual, wn_tensors expected, wn_comparison *totals,
                        wn_comparison *all) {
    for (size_t i = 0; i < expected.count; i++) {
        const wn_tensor *output = &expected.items[i], *given = counterpart(actual, output);
        if (!given)
            continue;
        wn_comparison found = wn_compare(given, output, wn_grid_of(output->type));
        wn_comparison_merge(all, &found);
        if (totals)
            wn_comparison_merge(&totals[i], &found);
    }
}

static wn_status output_agrees(const wn_tensor *actual, const wn_tensor *expected, double min_snr,
                               wn_imitation *imitation) {
    WN_SCRATCH(scratch);
    if (!actual)
        return wn_fail(WAVENN_GATE_FAILED, "it is missing, or not of the shape %s",
                       wn_shape_text(&expected->shape).text);
    const wn_graph *graph = imitation->partitions->graph;
    wn_expectation wanted = {*expected, wn_grid_of(expected->type)};
    wn_finding found;
    WN_TRY(
        wn_channels_find(&scratch, graph, wn_graph_find(graph, expected->name), &wanted.channels));
    WN_TRY(wn_judge(&wanted, actual, imitation, &found));
    if (wn_finding_passes(&found) || (min_snr && wn_comparison_snr(&found.whole) >= min_snr))
        return WN_OK;
    return wn_hint(wn_finding_failure(&found, wanted.grid), "rounding alone leaves %.1f dB",
                   found.rounding_snr);
}

wn_status wn_outputs_agree(wn_tensors actual, const wn_known_run *known, double min_snr,
                           wn_comparison *totals, wn_comparison *all) {
    WN_SCRATCH(scratch);
    const wn_partition whole = {.graph = (wn_graph *)known->graph};
    wn_imitation imitation = {&scratch, &whole, 1, known->inputs, WN_AS_HOST, WN_UNROUNDED};
    wn_outputs_compare(actual, known->outputs, totals, all);
    for (size_t i = 0; i < known->outputs.count; i++) {
        const wn_tensor *output = &known->outputs.items[i];
        WN_TRY(wn_context(output_agrees(counterpart(actual, output), output, min_snr, &imitation),
                          "output '%s'", output->name));
    }
    return WN_OK;
}

wn_status wn_ort_model(wn_arena *arena, const wn_package *package, bool with_tail,
                       wn_bytes *out_onnx) {
    WN_SCRATCH(scratch);
    wn_unquantised before;
    if (!package->source_path)
        return wn_fail(WAVENN_UNSUPPORTED, "the package is stripped of its source");
    if (!wn_graph_streams(package->model.graph) && (with_tail || !package->model.graph->tail))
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
