#include "tools/trial.h"

#include <math.h>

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

/* Minus infinity is a mask. */
static wn_status check_finite(const wn_tensor *expected) {
    for (size_t i = 0, count = wn_shape_count(&expected->shape); i < count; i++)
        if (!(wn_element_load(expected->type, expected->data, i) < INFINITY))
            return wn_fail(WAVENN_INVALID,
                           "the oracle's own '%s' is not finite at element %zu, so nothing can be "
                           "proved; qualify with other --inputs",
                           expected->name, i);
    return WN_OK;
}

static wn_status check_all_finite(const wn_reference *reference) {
    for (size_t i = 0; i < reference->check_count; i++)
        WN_TRY(check_finite(&reference->checks[i].wanted.expected));
    for (size_t i = 0; i < reference->outputs.count; i++)
        WN_TRY(check_finite(&reference->outputs.items[i]));
    return WN_OK;
}

/* What an integer output holds if the NPU never writes it. */
static double canary_of(wn_type type) {
    const uint64_t bytes = UINT64_C(0x0101010101010101) * WN_CANARY;
    return wn_element_load(type, &bytes, 0);
}

static wn_status always_passes(const wn_trial *trial, size_t index, double value,
                               bool *out_passes) {
    WN_SCRATCH(scratch);
    wn_tensor answer = trial->references->checks[index].wanted.expected;
    WN_TRY(wn_tensor_alloc(&scratch, &answer));
    for (size_t i = 0, count = wn_shape_count(&answer.shape); i < count; i++)
        wn_element_store(answer.type, answer.data, i, value);
    *out_passes = true;
    for (size_t i = 0; *out_passes && i < trial->sets.count; i++) {
        wn_finding found;
        WN_TRY(wn_judge(&trial->references[i].checks[index].wanted, &answer, NULL, &found));
        *out_passes = wn_finding_passes(&found);
    }
    return WN_OK;
}

/* Gives what would pass a check on all inputs although nothing was computed, or NULL. */
static wn_status find_empty_answer(const wn_trial *trial, size_t index, const char **out_answer) {
    const wn_expectation *wanted = &trial->references->checks[index].wanted;
    wn_type type = wanted->expected.type;
    const double values[] = {0, wanted->grid.zero, canary_of(type)};
    bool passes = false;
    for (size_t i = 0; !passes && i < (wn_type_is_float(type) ? 1 : WN_COUNT(values)); i++) {
        WN_TRY(always_passes(trial, index, values[i], &passes));
        *out_answer = !passes  ? NULL
                      : i == 2 ? "the canary, which marks an unwritten output,"
                               : "an all-zero answer";
    }
    return WN_OK;
}

/* An output may rightly be idle on these inputs, as long as another can fail. */
static wn_status find_idle(wn_arena *arena, wn_trial *trial) {
    const wn_reference *first = trial->references;
    const wn_check *idle = NULL;
    const char *answer = NULL;
    bool can_fail = false;
    WN_NEW(arena, trial->idle, first->check_count);
    for (size_t i = 0; i < first->check_count && first->checks[i].partition; i++) {
        const char *own;
        WN_TRY(find_empty_answer(trial, i, &own));
        trial->idle[i] = own != NULL;
        can_fail |= !own;
        if (own && !idle) {
            idle = &first->checks[i];
            answer = own;
        }
    }
    if (can_fail || !idle)
        return WN_OK;
    return wn_fail(WAVENN_INVALID,
                   "on these inputs %s would pass the gate for '%s', so it could not fail; "
                   "qualify with --inputs that excite the model",
                   answer, idle->node ? idle->node : idle->wanted.expected.name);
}

static wn_status consult_oracle(wn_arena *arena, const wn_program *program,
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
    return find_idle(arena, trial);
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

static bool has_idle(const wn_trial *trial) {
    for (size_t i = 0; i < trial->references->check_count; i++)
        if (trial->idle[i])
            return true;
    return false;
}

/* Takes the first style that leaves no output idle, or else the first that leaves not all. Only the
 * oracle has a say in that, so no style is chosen for passing. */
static wn_status seed(wn_arena *arena, const wn_program *program, const wavenn_reporter *reporter,
                      wn_trial *trial) {
    bool has_any = false;
    for (int style = 0; style < WN_SEEDED_STYLES && (!has_any || has_idle(trial)); style++) {
        wn_trial tried = *trial;
        WN_TRY(seed_sets(arena, &trial->package->model, style, &tried.sets));
        wn_status refusal = consult_oracle(arena, program, reporter, &tried);
        if (!refusal && (!has_any || !has_idle(&tried)))
            *trial = tried;
        has_any |= !refusal;
        bool is_last_hope = !has_any && style == WN_SEEDED_STYLES - 1;
        if (refusal && (wavenn_error_code(refusal) != WAVENN_INVALID || is_last_hope))
            return refusal;
        wavenn_error_free(refusal);
    }
    return WN_OK;
}

wn_status wn_trial_create(wn_arena *arena, const wn_package *package, const wn_program *program,
                          const char *const *paths, size_t path_count,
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
        return consult_oracle(arena, program, reporter, out_trial);
    }
    return seed(arena, program, reporter, out_trial);
}
