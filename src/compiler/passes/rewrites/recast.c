/* Replays the tuner's choices of forms.
 *
 * choices: a list of [form, name of a node's first output, option], applied in order. */
#include <string.h>

#include "compiler/passes/forms/form.h"

#define ADDRESS(name) &wn_form_##name,
const wn_form *const wn_forms[] = {WN_FORMS(ADDRESS) NULL};

static bool has_option(const wn_form *form, int option) {
    for (size_t i = 0; i < WN_MOST_OPTIONS && form->options[i]; i++)
        if (form->options[i] == option)
            return true;
    return false;
}

wn_status wn_form_fits(const wn_form *form, const wn_node *node, int option, bool *out_fits) {
    *out_fits = form->fits(node, option);
    return *out_fits && form->confirm ? form->confirm(node, out_fits) : WN_OK;
}

wn_status wn_choice_apply(wn_graph *graph, wn_choice choice, wn_effect *out_effect) {
    const wn_value *value = wn_graph_find(graph, choice.at);
    wn_node *node = value ? value->producer : NULL;
    *out_effect = (wn_effect){0};
    bool fits = false;
    if (node && node->outputs[0] == value && has_option(choice.form, choice.option))
        WN_TRY(wn_form_fits(choice.form, node, choice.option, &fits));
    if (!fits)
        return WN_OK;
    size_t old_values = graph->value_count;
    wn_graph_edit_at(graph, node);
    choice.form->apply(graph, node, choice.option);
    *out_effect = (wn_effect){true, SIZE_MAX};
    for (size_t i = old_values; i < graph->value_count; i++) {
        const wn_node *made = graph->values[i]->producer;
        for (size_t j = 0; made && j < made->origin_count; j++) {
            out_effect->first = WN_MIN(out_effect->first, made->origins[j]);
            out_effect->last = WN_MAX(out_effect->last, made->origins[j]);
        }
    }
    return wn_graph_tidy(graph);
}

wn_status wn_rewrites_add_choices(json_t *list, const wn_choice *choices, size_t count) {
    WN_SCRATCH(scratch);
    json_t *entries = wn_json_own(&scratch, json_array());
    for (size_t i = 0; i < count; i++)
        WN_TRY(wn_json_append(
            entries, json_pack("[ssi]", choices[i].form->name, choices[i].at, choices[i].option)));
    return wn_rewrites_add(list, &wn_rewrite_recast, json_pack("{sO}", "choices", entries));
}

static wn_status replay(wn_graph *graph, json_t *entry) {
    const char *name = NULL;
    wn_choice choice = {0};
    wn_effect effect;
    if (json_unpack(entry, "[ssi!]", &name, &choice.at, &choice.option) != 0)
        return wn_fail(WAVENN_INVALID, "it is not a form, a name and an option");
    for (const wn_form *const *form = wn_forms; *form; form++)
        if (strcmp((*form)->name, name) == 0)
            choice.form = *form;
    if (!choice.form)
        return wn_fail(WAVENN_UNSUPPORTED, "this wavenn has no form '%s'; upgrade wavenn", name);
    WN_TRY(wn_choice_apply(graph, choice, &effect));
    return effect.fits ? WN_OK
                       : wn_fail(WAVENN_INVALID, "%s does not fit at '%s'", name, choice.at);
}

static wn_status apply(wn_graph *graph, const json_t *parameters) {
    const json_t *choices = json_object_get(parameters, "choices");
    if (!json_is_array(choices))
        return wn_fail(WAVENN_INVALID, "its list of choices is missing");
    for (size_t i = 0; i < json_array_size(choices); i++)
        WN_TRY(wn_context(replay(graph, json_array_get(choices, i)), "choice %zu", i));
    return WN_OK;
}

const wn_rewrite wn_rewrite_recast = {"recast", 1, apply};
