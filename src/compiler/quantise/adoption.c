#include "compiler/quantise/adoption.h"

bool wn_comes_quantised(const wn_graph *graph) {
    for (const wn_node *node = graph->first; node; node = node->next)
        if (wn_op_info(node->op)->family == WN_FAMILY_QUANTISED)
            return true;
    return false;
}

static size_t dynamic_roundings(const wn_graph *graph) {
    size_t count = 0;
    for (const wn_node *node = graph->first; node; node = node->next)
        count += node->op == WN_OP_DynamicQuantizeLinear;
    return count;
}

wn_status wn_report_widths(const wn_graph *source, const wn_graph *adopted, const wn_target *target,
                           const wavenn_reporter *reporter) {
    const wn_node *first = NULL;
    size_t layers = 0, floats = 0, wide = 0;
    for (const wn_node *node = adopted->first; node; node = node->next) {
        layers += wn_weights_axis(node) >= 0;
        floats += wn_is_layer(node);
        wide += wn_weights_axis(node) >= 0 &&
                (wn_is_fixed_point(node->inputs[0]) || wn_is_fixed_point(node->outputs[0]));
        first = !first && wn_is_layer(node) ? node : first;
    }
    bool was_dynamic = dynamic_roundings(source) > dynamic_roundings(adopted);
    if (was_dynamic && target->has_float16)
        wn_notice(reporter, "the model works out its scales at run time, which the NPU cannot, so "
                            "those layers get floats; with `--precision mixed --calibrate FOLDER` "
                            "wavenn gives them fixed scales");
    if (target->has_float16)
        return WN_OK;
    if (was_dynamic && floats == layers)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "the model works out its scales at run time, and the NN cores of %s take "
                       "only fixed ones; with `--calibrate FOLDER` wavenn finds those",
                       target->name);
    if (wide)
        wn_notice(reporter,
                  "%zu of %zu layers work in 16 bits to keep the model's numbers, which takes more "
                  "cycles. With `--calibrate FOLDER` wavenn quantises the model afresh",
                  wide, layers);
    if (first && wn_graph_is_quantised(adopted))
        wn_notice(reporter,
                  "%s takes no floats, so %zu of %zu layers stay on the CPU, first '%s': the model "
                  "has no scale for their input or result. With `--calibrate FOLDER` wavenn "
                  "quantises the model afresh",
                  target->name, floats, layers, wn_node_source(adopted, first).name);
    return WN_OK;
}
