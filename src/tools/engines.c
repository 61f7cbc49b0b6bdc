#include "tools/engines.h"

#include "base/hash.h"

#include "session/host.h"
#include "session/inputs.h"
#include "tools/agreement.h"

/* One engine's outputs for each set, and those that it should have given. */
typedef struct {
    wn_tensors *actual;
    const wn_tensors *expected;
} results;

static wn_status record_hashes(const wn_tensors *outputs, size_t sets, json_t *entry) {
    json_t *hashes = json_array();
    WN_TRY(wn_json_set(entry, "outputs_sha256", hashes));
    for (size_t i = 0; i < sets; i++)
        WN_TRY(wn_json_append(hashes, json_string(wn_hash_tensors(outputs[i]).hex)));
    return WN_OK;
}

/* With a `graph` the results are judged, and `miss` becomes the first disagreement. */
static wn_status record_results(const wn_engines_subject *subject, const wn_graph *graph,
                                results found, json_t *entry, wn_status *miss) {
    WN_SCRATCH(scratch);
    const wn_trial *trial = subject->trial;
    wn_comparison all = {0}, *totals;
    WN_NEW(&scratch, totals, found.expected->count);
    for (size_t i = 0; i < trial->sets.count; i++) {
        if (!graph || *miss) {
            wn_outputs_compare(found.actual[i], found.expected[i], totals, &all);
            continue;
        }
        wn_known_run known = {graph, trial->sets.items[i], found.expected[i]};
        wn_status status =
            wn_outputs_agree(found.actual[i], &known, subject->min_snr, totals, &all);
        if (wn_is_mishap(status))
            return status;
        *miss = wn_context(status, "%s", wn_trial_origin(trial, i));
    }
    WN_TRY(record_hashes(found.actual, trial->sets.count, entry));
    WN_TRY(wn_json_set(entry, "outputs", json_object()));
    for (size_t output = 0; output < found.expected->count; output++) {
        json_t *figures = json_object();
        WN_TRY(wn_json_set(json_object_get(entry, "outputs"), found.expected->items[output].name,
                           figures));
        WN_TRY(wn_comparison_record(&totals[output], figures));
    }
    return wn_comparison_record(&all, entry);
}

static wn_status compare_host(const wn_engines_subject *subject, wn_host_options engine,
                              const wn_tensors *expected, json_t *entry, wn_status *miss) {
    WN_SCRATCH(scratch);
    const wn_input_sets *sets = &subject->trial->sets;
    results found = {.expected = expected};
    wn_host *host;
    WN_NEW(&scratch, found.actual, sets->count);
    WN_TRY(wn_host_create(&scratch, engine, &host));
    for (size_t i = 0; i < sets->count; i++) {
        WN_TRY(wn_host_load(host, sets->items[i]));
        WN_TRY(wn_host_run(host));
        WN_TRY(wn_tensors_copy(&scratch, wn_host_outputs(host), &found.actual[i]));
    }
    WN_TRY(record_results(subject, engine.graph, found, entry, miss));
    return wn_json_set(entry, "agrees", json_boolean(!*miss));
}

static wn_status compare_peer(const wn_engines_subject *subject, json_t *entry, wn_status *miss) {
    WN_SCRATCH(scratch);
    wn_host_options engine = {subject->trial->unquantised.graph, .specialised = true};
    wn_bytes onnx;
    WN_TRY(wn_ort_model(&scratch, subject->trial->package, false, &onnx));
    WN_TRY(wn_ort_from_bytes(&scratch, onnx, 1, &engine.ort));
    WN_TRY(wn_json_set(entry, "version", json_string(wn_ort_version(engine.ort))));
    return compare_host(subject, engine, subject->trial->originals, entry, miss);
}

/* ONNX Runtime's 8-bit kernels saturate on some processors, so for those graphs it only advises. */
static wn_status judge_peer(const wn_engines_subject *subject, json_t *entry, wn_status *verdict) {
    wn_status miss = WN_OK, refusal = compare_peer(subject, entry, &miss);
    miss = wn_context(miss, "ONNX Runtime disagrees with the oracle");
    if (miss && wn_graph_is_quantised(subject->trial->unquantised.graph)) {
        wn_notice(subject->reporter, "%s", wavenn_error_message(miss));
        wavenn_error_free(miss);
    } else {
        *verdict = wn_first_failure(*verdict, miss);
    }
    if (!refusal || wn_is_mishap(refusal) || wavenn_error_code(refusal) == WAVENN_IO)
        return refusal;
    json_t *reason = wn_json_text(wavenn_error_message(refusal));
    wavenn_error_free(refusal);
    return wn_json_set(entry, "skipped", reason);
}

wn_status wn_engines_compare(const wn_engines_subject *subject, json_t *engines,
                             wn_status *verdict) {
    WN_SCRATCH(scratch);
    const wn_trial *trial = subject->trial;
    wn_tensors *oracle, *npu;
    WN_NEW(&scratch, oracle, trial->sets.count);
    WN_NEW(&scratch, npu, trial->sets.count);
    for (size_t i = 0; i < trial->sets.count; i++) {
        oracle[i] = trial->references[i].outputs;
        npu[i] = subject->npu->frames[i].outputs;
    }
    WN_TRY(wn_fields_add(engines,
                         json_pack("{s{} s{} s{} s{}}", "oracle", "npu", "cpu", "onnxruntime")));
    WN_TRY(record_hashes(oracle, trial->sets.count, json_object_get(engines, "oracle")));

    WN_TRY(record_results(subject, NULL, (results){npu, oracle}, json_object_get(engines, "npu"),
                          NULL));

    wn_status miss = WN_OK;
    wn_host_options cpu = {trial->package->model.graph, .specialised = true};
    wn_status status = compare_host(subject, cpu, oracle, json_object_get(engines, "cpu"), &miss);
    *verdict = wn_first_failure(*verdict,
                                wn_context(miss, "wavenn's CPU engine disagrees with the oracle"));
    WN_TRY(status);
    return judge_peer(subject, json_object_get(engines, "onnxruntime"), verdict);
}
