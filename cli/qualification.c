#include "qualification.h"

#include <string.h>

#include "package/seal.h"
#include "session.h"
#include "summary.h"

static const char *outcome_of(const json_t *gate) {
    return json_is_true(json_object_get(gate, "passed")) ? "passed" : "MISSED";
}

static void print_figures(cli_call *call, const json_t *figures) {
    if (wn_number(figures, "exact_fraction") == 1)
        cli_print(call, "exact\n");
    else
        cli_print(call, "worst error %.3g, SNR %.1f dB\n", wn_number(figures, "worst_error"),
                  wn_number(figures, "snr_db"));
}

static void print_task_gate(cli_call *call, const json_t *gate) {
    if (!json_is_object(gate))
        return;
    double value = wn_number(gate, "value"), minimum = wn_number(gate, "minimum");
    cli_print(call, "  %-8s %-7s ", "task", outcome_of(gate));
    if (json_is_null(json_object_get(gate, "snr_db")))
        cli_print(call, "exactly the source model's outputs\n");
    else if (strcmp(wn_field(gate, "metric"), "snr_db") == 0)
        cli_print(call, "SNR %.1f dB against the source model (at least %.3g)\n", value, minimum);
    else
        cli_print(call, "%s: %.2f%% as the source model's (at least %.4g%%), SNR %.1f dB\n",
                  wn_field(gate, "metric"), 100 * value, 100 * minimum, wn_number(gate, "snr_db"));
}

static void print_engines(cli_call *call, const json_t *receipt) {
    static const char *const engines[][2] = {
        {"npu", "NPU, end to end"}, {"cpu", "CPU engine"}, {"onnxruntime", "ONNX Runtime"}};
    for (size_t i = 0; i < WN_COUNT(engines); i++) {
        const json_t *engine = json_object_get(json_object_get(receipt, "engines"), engines[i][0]);
        if (!engine)
            continue;
        cli_print(call, "  %-16s ", engines[i][1]);
        if (json_object_get(engine, "skipped"))
            cli_print(call, "not compared: %s\n", wn_field(engine, "skipped"));
        else
            print_figures(call, engine);
    }
}

static const struct {
    const char *key, *heading;
} RATIOS[] = {{"snr_db", "quantised"},
              {"own_snr_db", "own"},
              {"inherited_snr_db", "inherited"},
              {"npu_snr_db", "NPU"},
              {"npu_own_snr_db", "NPU's own"}};

/* Prints the headings if `layer` is NULL. A column in which no layer has a figure is left out. */
static void print_ratios(cli_call *call, const json_t *layers, const json_t *layer) {
    for (size_t column = 0; column < WN_COUNT(RATIOS); column++) {
        const char *key = RATIOS[column].key;
        bool used = false;
        for (size_t i = 0; !used && i < json_array_size(layers); i++)
            used = json_is_number(json_object_get(json_array_get(layers, i), key));
        if (json_is_number(json_object_get(layer, key)))
            cli_print(call, " %9.1f", wn_number(layer, key));
        else if (used)
            cli_print(call, " %9s", layer ? "-" : RATIOS[column].heading);
    }
}

static void print_flags(cli_call *call, const json_t *entry) {
    const json_t *flags = json_object_get(entry, "flags");
    for (size_t i = 0; i < json_array_size(flags); i++)
        cli_print(call, "  %s", json_string_value(json_array_get(flags, i)));
    cli_print(call, "\n");
}

static void print_diagnosis(cli_call *call, const json_t *diagnosis) {
    const json_t *layers = json_object_get(diagnosis, "layers");
    const json_t *outputs = json_object_get(diagnosis, "outputs");
    if (!layers)
        return;
    int width = cli_column_width(layers, "name", "layer");
    cli_print(call, "\nSignal-to-noise ratios in dB; '-' is exact or not measured\n");
    cli_print(call, "  %-*s %-6s", width, "layer", "engine");
    print_ratios(call, layers, NULL);
    cli_print(call, "\n");
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *layer = json_array_get(layers, i);
        cli_print(call, "  %-*s %-6s", width, wn_field(layer, "name"), wn_field(layer, "engine"));
        print_ratios(call, layers, layer);
        if (*wn_field(layer, "blame"))
            cli_print(call, "  blame: %s", wn_field(layer, "blame"));
        print_flags(call, layer);
    }
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const json_t *output = json_array_get(outputs, i);
        if (!json_array_size(json_object_get(output, "flags")))
            continue;
        cli_print(call, "  output %s:", wn_field(output, "name"));
        print_flags(call, output);
    }
    cli_print(call, "Verdict: %s\n", wn_field(diagnosis, "verdict"));
}

static void print_receipt(cli_call *call, const json_t *receipt) {
    const json_t *inputs = json_object_get(receipt, "inputs");
    const json_t *checks = json_object_get(receipt, "checks");
    size_t count = json_array_size(inputs);
    bool seeded = json_is_null(json_object_get(json_array_get(inputs, 0), "file"));
    cli_print(call, "%s on the %s, against the oracle on %zu %sinput%s\n",
              json_is_true(json_object_get(receipt, "qualified")) ? "Qualified" : "NOT qualified",
              wn_field(json_object_get(receipt, "runtime"), "kind"), count, seeded ? "seeded " : "",
              count == 1 ? "" : "s");
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const json_t *check = json_array_get(checks, i);
        bool by_node = *wn_field(check, "node");
        cli_print(call, "  %-8s %-7s %s%s: ", wn_field(check, "gate"), outcome_of(check),
                  by_node ? "node " : "", wn_field(check, by_node ? "node" : "name"));
        print_figures(call, check);
        if (json_is_true(json_object_get(check, "idle")))
            cli_print(call, "  %-16s it is idle on these inputs, so they prove little of it\n", "");
    }
    print_task_gate(call, json_object_get(receipt, "task_gate"));
    print_engines(call, receipt);
    print_diagnosis(call, json_object_get(receipt, "diagnosis"));
}

wn_status cli_qualification_run(cli_call *call, const wn_execution_flags *execution,
                                const wn_gate_flags *gates, const char *package, wn_words inputs) {
    wn_qualify_options options = wn_gate_flags_options(gates, inputs, execution->options);
    wn_qualification result;
    wn_status status = wn_qualify(&call->arena, package, &options, &result);
    if (result.receipt)
        print_receipt(call, result.receipt);
    json_t *fields = json_pack("{sb sO?}", "qualified", !status, "receipt", result.receipt);
    status = wn_first_failure(status, wn_fields_add(call->result, fields));
    return cli_session_record(call, execution, result.session, status);
}
