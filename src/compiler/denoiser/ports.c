/* Which of a model's ports carry the frame, in which form, and which are states. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "compiler/denoiser/stages.h"
#include "compiler/passes/specialise.h"
#include "graph/tail.h"
#include "media/table.h"
#include "session/inputs.h"

typedef struct {
    const char *side; /* "input" or "output" */
    wn_value *const *items;
    size_t count;
    bool is_ordered;
} ports;

static wn_status fix_shapes(wn_arena *arena, wn_denoiser_stage *stage) {
    wn_tensors bindings;
    wn_graph *fixed;
    WN_TRY(wn_input_ports(arena, stage->graph, &bindings));
    for (size_t i = 0; i < bindings.count; i++)
        for (int axis = 0; axis < bindings.items[i].shape.rank; axis++)
            if (bindings.items[i].shape.dims[axis] < 0)
                bindings.items[i].shape.dims[axis] = 1;
    WN_TRY(wn_specialise(arena, stage->graph, bindings, &fixed));
    stage->fixed = fixed;
    return wn_refuse_tail(fixed, "a denoiser");
}

static wn_shape without_ones(const wn_value *port) {
    wn_shape shape = {0};
    for (int i = 0; i < port->shape.rank; i++)
        if (port->shape.dims[i] != 1)
            shape.dims[shape.rank++] = port->shape.dims[i];
    return shape;
}

bool wn_is_planar(const wn_value *port) {
    wn_shape shape = without_ones(port);
    return shape.rank == 2 && shape.dims[0] == 2;
}

static bool is_complex(const wn_value *port) {
    wn_shape shape = without_ones(port);
    return shape.rank == 2 && (shape.dims[0] == 2) != (shape.dims[1] == 2);
}

static bool may_be_frame(const wn_value *port) {
    return wn_type_is_float(port->type) && (without_ones(port).rank == 1 || is_complex(port));
}

static wn_status find_named(ports among, const char *name, size_t *out_index) {
    for (*out_index = 0; *out_index < among.count; ++*out_index)
        if (strcmp(among.items[*out_index]->name, name) == 0)
            return WN_OK;
    wn_status refusal = wn_fail(WAVENN_INVALID, "it has no %s '%s'", among.side, name);
    for (size_t i = 0; i < WN_MIN(among.count, 16); i++)
        refusal = wn_hint(refusal, "%s'%s'", i ? "" : "there are ", among.items[i]->name);
    return refusal;
}

static bool may_be_bins(const wn_value *port) {
    return may_be_frame(port) && wn_shape_count(&port->shape) / (is_complex(port) ? 2 : 1) % 2;
}

/* An even count of numbers may as well be a state that comes before the bins. */
static bool starts_with_frame(ports among) {
    for (size_t i = 1; i < among.count; i++)
        if (may_be_bins(among.items[i]) && !may_be_bins(among.items[0]))
            return false;
    return among.is_ordered && may_be_frame(among.items[0]);
}

/* The first port, or else the only one that may be. */
static wn_status find_frame(ports among, const char *name, size_t *out_index) {
    *out_index = 0;
    if (!among.count)
        return wn_fail(WAVENN_INVALID, "it has no %s", among.side);
    if (name)
        WN_TRY(find_named(among, name, out_index));
    bool is_found = name || starts_with_frame(among);
    for (size_t i = 1; !is_found && i < among.count; i++) {
        if (!may_be_frame(among.items[i]))
            continue;
        if (may_be_frame(among.items[*out_index]))
            return wn_fail(WAVENN_INVALID, "'%s' or '%s' may be the frame; state the %s",
                           among.items[*out_index]->name, among.items[i]->name, among.side);
        *out_index = i;
    }
    const wn_value *port = among.items[*out_index];
    if (may_be_frame(port))
        return WN_OK;
    return wn_fail(
        WAVENN_INVALID, "%s '%s' is %s %s, and so no single frame of samples, bins or complex bins",
        among.side, port->name, wn_type_name(port->type), wn_shape_text(&port->shape).text);
}

static int64_t size_as(const wn_value *port, wn_frame_form form) {
    int64_t count = (int64_t)wn_shape_count(&port->shape) / (is_complex(port) ? 2 : 1);
    return form == WN_FORM_SAMPLES ? count : 2 * (count - 1);
}

/* A real number for each bin can mean many things, except before a model that takes samples. */
static wn_status settle_form(const wn_value *port, const char *key, wn_frame_form of_bins,
                             wn_frame_form *form) {
    size_t count = wn_shape_count(&port->shape);
    if (*form == WN_FORMS)
        *form = is_complex(port) ? WN_FORM_SPECTRUM : (count % 2 ? of_bins : WN_FORM_SAMPLES);
    if (*form == WN_FORMS)
        return wn_fail(WAVENN_INVALID,
                       "'%s' has a number for each of %zu bins, which may mean many things; state "
                       "what it %s, or give the folder if another model follows it",
                       port->name, count, key);
    if (is_complex(port) != (*form == WN_FORM_SPECTRUM))
        return wn_fail(WAVENN_INVALID, "`%s: %s` does not fit '%s', which is %s", key,
                       wn_form_name(*form), port->name, wn_shape_text(&port->shape).text);
    return WN_OK;
}

static wn_status settle_frame(wn_denoiser_stage *stage, bool is_followed) {
    const wn_value *input = stage->fixed->inputs[stage->input],
                   *output = stage->fixed->outputs[stage->output];
    WN_TRY(settle_form(input, "takes", is_followed ? WN_FORM_MAGNITUDE : WN_FORMS, &stage->takes));
    WN_TRY(settle_form(output, "gives", is_followed ? WN_FORM_GAINS : WN_FORMS, &stage->gives));
    stage->size = size_as(input, stage->takes);
    if (stage->size == size_as(output, stage->gives))
        return WN_OK;
    return wn_fail(WAVENN_INVALID,
                   "it takes the %s '%s' %s, and gives the %s '%s' %s of another frame",
                   wn_form_name(stage->takes), input->name, wn_shape_text(&input->shape).text,
                   wn_form_name(stage->gives), output->name, wn_shape_text(&output->shape).text);
}

static bool are_alike(const wn_value *a, const wn_value *b) {
    return a->type == b->type && wn_shape_equal(&a->shape, &b->shape);
}

static wn_status pair_named(wn_denoiser_stage *stage, ports inputs, ports outputs, bool *used) {
    json_t *names = stage->state_names;
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        size_t old = 0, new = 0;
        WN_TRY(find_named(inputs, json_object_iter_key(at), &old));
        WN_TRY(find_named(outputs, json_string_value(json_object_iter_value(at)), &new));
        const wn_value *input = inputs.items[old], *output = outputs.items[new];
        if (old == stage->input || used[new])
            return wn_fail(WAVENN_INVALID, "'%s' cannot be a state, as it has another use",
                           used[new] ? output->name : input->name);
        if (!are_alike(input, output))
            return wn_fail(WAVENN_INVALID, "the state '%s' is %s %s, but '%s' is %s %s",
                           input->name, wn_type_name(input->type),
                           wn_shape_text(&input->shape).text, output->name,
                           wn_type_name(output->type), wn_shape_text(&output->shape).text);
        stage->successors[old] = new;
        used[new] = true;
    }
    return WN_OK;
}

/* The name in small letters, without signs and the words that tell an input from an output. */
static const char *stem_of(wn_arena *arena, const char *name) {
    const char *const *sides =
        WN_WORDS("in", "input", "old", "prev", "out", "output", "new", "next");
    char *stem = wn_arena_text(arena, name), *end = stem;
    for (size_t length; stem && *name; name += WN_MAX(length, 1)) {
        for (length = 0; isalpha((unsigned char)name[length]); length++)
            end[length] = (char)tolower((unsigned char)name[length]);
        end[length] = 0;
        end += wn_is_among(end, sides) ? 0 : length;
        if (isdigit((unsigned char)*name))
            *end++ = *name;
    }
    if (stem)
        *end = 0;
    return stem;
}

static bool is_open_state(const wn_denoiser_stage *stage, size_t input) {
    return input != stage->input &&
           !json_object_get(stage->state_names, stage->fixed->inputs[input]->name);
}

/* Such as `h_in` and `new_h`. It is all or none, as `input_2` and `output_2` may meet by chance. */
static wn_status pair_namesakes(wn_denoiser_stage *stage, ports inputs, ports outputs,
                                const bool *named, bool *out_paired) {
    WN_SCRATCH(scratch);
    const char **stems, *stem; /* of the outputs that are free */
    WN_NEW(&scratch, stems, outputs.count);
    for (size_t i = 0; i < outputs.count; i++)
        WN_NEED(named[i] || (stems[i] = stem_of(&scratch, outputs.items[i]->name)));
    *out_paired = false;
    for (size_t i = 0; i < inputs.count; i++) {
        if (!is_open_state(stage, i))
            continue;
        WN_NEED(stem = stem_of(&scratch, inputs.items[i]->name));
        size_t next = 0;
        while (next < outputs.count && !(stems[next] && strcmp(stems[next], stem) == 0 &&
                                         are_alike(inputs.items[i], outputs.items[next])))
            next++;
        if (next == outputs.count)
            return WN_OK;
        stage->successors[i] = next;
        stems[next] = NULL;
    }
    *out_paired = true;
    return WN_OK;
}

static size_t find_alike(const wn_value *input, ports outputs, const bool *used) {
    size_t next = 0;
    while (next < outputs.count && (used[next] || !are_alike(input, outputs.items[next])))
        next++;
    return next;
}

static wn_status pair_in_order(wn_denoiser_stage *stage, ports inputs, ports outputs, bool *used) {
    for (size_t i = 0; i < inputs.count; i++) {
        const wn_value *input = inputs.items[i];
        if (!is_open_state(stage, i))
            continue;
        size_t next = stage->successors[i] = find_alike(input, outputs, used);
        if (next == outputs.count)
            return wn_fail(WAVENN_INVALID,
                           "input '%s' is not the frame, and no output is left that is %s %s too, "
                           "as a state's would be",
                           input->name, wn_type_name(input->type),
                           wn_shape_text(&input->shape).text);
        used[next] = true;
        size_t other = find_alike(input, outputs, used);
        if (other < outputs.count && !outputs.is_ordered)
            return wn_fail(
                WAVENN_INVALID,
                "'%s' or '%s' may feed '%s', as TensorFlow Lite keeps no order of ports; "
                "list the states",
                outputs.items[next]->name, outputs.items[other]->name, input->name);
    }
    return WN_OK;
}

static wn_status pair_states(wn_arena *arena, wn_denoiser_stage *stage, ports inputs,
                             ports outputs) {
    bool *used, paired = false;
    WN_NEW(arena, used, outputs.count);
    WN_NEW(arena, stage->successors, inputs.count);
    used[stage->output] = true;
    WN_TRY(wn_context(pair_named(stage, inputs, outputs, used), "states"));
    WN_TRY(pair_namesakes(stage, inputs, outputs, used, &paired));
    return paired ? WN_OK : pair_in_order(stage, inputs, outputs, used);
}

wn_status wn_stage_settle(wn_arena *arena, wn_denoiser_stages all, size_t index) {
    wn_denoiser_stage *stage = &all.stages[index];
    WN_TRY(fix_shapes(arena, stage));
    ports inputs = {"input", stage->fixed->inputs, stage->fixed->input_count, stage->is_ordered},
          outputs = {"output", stage->fixed->outputs, stage->fixed->output_count,
                     stage->is_ordered};
    WN_TRY(find_frame(inputs, stage->input_name, &stage->input));
    WN_TRY(find_frame(outputs, stage->output_name, &stage->output));
    WN_TRY(settle_frame(stage, index + 1 < all.count));
    if (stage->size != all.stages->size)
        return wn_fail(WAVENN_INVALID,
                       "its frame has %" PRId64
                       " samples, and that of the model before it %" PRId64,
                       stage->size, all.stages->size);
    return pair_states(arena, stage, inputs, outputs);
}
