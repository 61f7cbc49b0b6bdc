#include "tools/trial.h"

#include <inttypes.h>

#include "compiler/quantise/held_out.h"
#include "device/device.h"
#include "graph/infer.h"
#include "media/inputs.h"
#include "oracle/oracle.h"
#include "session/inputs.h"
#include "session/seeded.h"

/* The simulator does under ten million multiply-accumulates a second, so inputs are few. */
enum { WINDOWS_PER_RECORDING = 4, SMALL_MODEL_MACS = 5000000, SEED = 1 };

const char *wn_trial_origin(const wn_trial *trial, size_t index) {
    return trial->sets.paths ? trial->sets.paths[index] : "seeded inputs";
}

static wn_status check_finite(const wn_tensor *expected) {
    int64_t at = wn_tensor_first_non_finite(expected);
    if (at < 0)
        return WN_OK;
    return wn_fail(WAVENN_INVALID,
                   "the oracle's own '%s' is not finite at element %" PRId64
                   ", so nothing can be proved; qualify with other --inputs",
                   expected->name, at);
}

static wn_status check_all_finite(const wn_reference *reference) {
    for (size_t i = 0; i < reference->check_count; i++)
        WN_TRY(check_finite(&reference->checks[i].expected));
    for (size_t i = 0; i < reference->outputs.count; i++)
        WN_TRY(check_finite(&reference->outputs.items[i]));
    return WN_OK;
}

/* What an integer output holds if the NPU never writes it. */
static double canary_of(wn_type type) {
    const uint64_t bytes = UINT64_C(0x0101010101010101) * WN_CANARY;
    return wn_element_load(type, &bytes, 0);
}

static bool always_passes(const wn_trial *trial, size_t index, double value, double min_snr) {
    for (size_t i = 0; i < trial->sets.count; i++) {
        const wn_check *check = &trial->references[i].checks[index];
        wn_comparison comparison = wn_compare_constant(value, &check->expected, check->grid);
        if (!wn_comparison_passes(&comparison, min_snr))
            return false;
    }
    return true;
}

static wn_status check_can_fail(const wn_trial *trial, double min_snr) {
    for (size_t i = 0; i < trial->references->check_count; i++) {
        const wn_check *check = &trial->references->checks[i];
        wn_type type = check->expected.type;
        if (!check->partition)
            continue;
        const char *answer =
            always_passes(trial, i, 0, min_snr) ||
                    always_passes(trial, i, check->grid.zero, min_snr)
                ? "an all-zero answer"
            : !wn_type_is_float(type) && always_passes(trial, i, canary_of(type), min_snr)
                ? "the canary, which marks an unwritten output,"
                : NULL;
        if (answer)
            return wn_fail(WAVENN_INVALID,
                           "on these inputs %s would pass the gate for '%s', so it could not fail; "
                           "qualify with --inputs that excite the model%s",
                           answer, check->node ? check->node : check->expected.name,
                           min_snr || check->grid.step
                               ? ""
                               : ", or with --min-snr if this output is always faint");
    }
    return WN_OK;
}

static wn_status consult_oracle(wn_arena *arena, const wn_program *program, double min_snr,
                                const wavenn_reporter *reporter, wn_trial *trial) {
    const wn_model *model = &trial->package->model;
    WN_NEW(arena, trial->references, trial->sets.count);
    WN_NEW(arena, trial->originals, trial->sets.count);
    for (size_t i = 0; i < trial->sets.count; i++) {
        wn_progress(reporter, "running the oracle", (double)i / (double)trial->sets.count);
        wn_tensors inputs = trial->sets.items[i];
        wn_status status = wn_inputs_honour(model->bindings, inputs);
        if (!status)
            status =
                wn_reference_create(arena, model->graph, program, inputs, &trial->references[i]);
        if (!status)
            status = check_all_finite(&trial->references[i]);
        trial->originals[i] = trial->references[i].outputs;
        if (!status && model->graph != trial->unquantised.graph)
            status = wn_oracle_run(arena, trial->unquantised.graph, inputs, &trial->originals[i]);
        WN_TRY(wn_context(status, "%s", wn_trial_origin(trial, i)));
    }
    return check_can_fail(trial, min_snr);
}

static wn_status seed_sets(wn_arena *arena, const wn_model *model, int style,
                           wn_input_sets *out_sets) {
    uint64_t macs = 0;
    WN_EACH_NODE (node, model->graph)
        macs += wn_node_macs(node);
    wn_tensors ports;
    WN_TRY(wn_input_ports(arena, model->graph, &ports));
    *out_sets = (wn_input_sets){.count = macs < SMALL_MODEL_MACS ? 2 : 1};
    WN_NEW(arena, out_sets->items, out_sets->count);
    for (size_t i = 0; i < out_sets->count; i++)
        WN_TRY(
            wn_seeded_inputs(arena, ports, model->bindings, style, SEED + i, &out_sets->items[i]));
    return WN_OK;
}

wn_status wn_trial_create(wn_arena *arena, const wn_package *package, const wn_program *program,
                          const char *const *paths, size_t path_count, double min_snr,
                          const wavenn_reporter *reporter, wn_trial *out_trial) {
    *out_trial = (wn_trial){package};
    WN_TRY(wn_package_unquantised(arena, package, &out_trial->unquantised));
    WN_TRY(wn_task_from_json(arena, package->manifest.task, &out_trial->task));
    for (size_t i = 0; i < path_count; i++)
        WN_TRY(wn_task_inputs(arena, &out_trial->task, out_trial->unquantised.graph, paths[i],
                              WINDOWS_PER_RECORDING, &out_trial->sets));
    if (path_count) {
        WN_TRY(wn_calibration_find(arena, package->manifest.calibrated_on, out_trial->sets,
                                   &out_trial->calibrated));
        return consult_oracle(arena, program, min_snr, reporter, out_trial);
    }

    /* Only the oracle has a say in the style, so no style is chosen for passing. */
    for (int style = 0;; style++) {
        WN_TRY(seed_sets(arena, &package->model, style, &out_trial->sets));
        wn_status refusal = consult_oracle(arena, program, min_snr, reporter, out_trial);
        if (wavenn_error_code(refusal) != WAVENN_INVALID || style == WN_SEEDED_STYLES - 1)
            return refusal;
        wavenn_error_free(refusal);
    }
}
