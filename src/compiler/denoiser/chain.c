/* The stages in one graph, with the frame brought into the form that each takes. */
#include <math.h>
#include <stdio.h>

#include "compiler/denoiser/stages.h"
#include "graph/build.h"
#include "import/join.h"

typedef struct {
    wn_graph *graph;
    int64_t size;
    wn_value *forms[WN_FORMS]; /* of the frame as it now is; the gains are still to be applied */
    wn_value **successors;     /* of the states */
    size_t state_count;
} chain;

/* The DFT as a product, [size, 2 * bins], or its inverse the other way round. */
static wn_value *transform(const chain *self, bool inverse) {
    int64_t size = self->size, parts = size + 2;
    wn_value *matrix = wn_graph_constant(
        self->graph, WAVENN_F32, inverse ? WN_SHAPE(parts, size) : WN_SHAPE(size, parts), NULL);
    float *weights = matrix ? (float *)matrix->data : NULL;
    for (int64_t part = 0; weights && part < parts; part++) {
        int64_t bin = part / 2;
        double share = inverse ? (bin % (size / 2) ? 2.0 : 1.0) / (double)size : 1;
        for (int64_t i = 0; i < size; i++) {
            double angle = 2 * M_PI * (double)(bin * i % size) / (double)size;
            weights[inverse ? part * size + i : i * parts + part] =
                (float)(share * (part % 2 ? -sin(angle) : cos(angle)));
        }
    }
    return matrix;
}

static wn_value *shaped(const chain *self, wn_value *value, wn_frame_form form) {
    return wn_emit_reshape(self->graph, value, wn_form_shape(form, self->size));
}

static wn_value *spectrum(chain *self) {
    wn_graph *graph = self->graph;
    wn_value **forms = self->forms, *bins = forms[WN_FORM_SPECTRUM];
    if (!bins)
        bins = shaped(
            self,
            WN_EMIT(graph, WN_OP_MatMul, WN_IN(forms[WN_FORM_SAMPLES], transform(self, false))),
            WN_FORM_SPECTRUM);
    if (forms[WN_FORM_GAINS]) {
        wn_shape column = WN_SHAPE(1, self->size / 2 + 1, 1);
        bins = WN_EMIT(graph, WN_OP_Mul,
                       WN_IN(bins, wn_emit_reshape(graph, forms[WN_FORM_GAINS], column)));
        forms[WN_FORM_GAINS] = forms[WN_FORM_SAMPLES] = forms[WN_FORM_MAGNITUDE] = NULL;
    }
    return forms[WN_FORM_SPECTRUM] = bins;
}

static wn_value *frame_as(chain *self, wn_frame_form form) {
    wn_graph *graph = self->graph;
    if (self->forms[form] && !self->forms[WN_FORM_GAINS])
        return self->forms[form];
    wn_value *bins = spectrum(self);
    if (form == WN_FORM_MAGNITUDE)
        return WN_EMIT(graph, WN_OP_ReduceL2, WN_IN(bins, wn_graph_ints(graph, (int64_t[]){2}, 1)),
                       WN_INTS("keepdims", 0));
    if (form == WN_FORM_SPECTRUM)
        return bins;
    bins = wn_emit_reshape(graph, bins, WN_SHAPE(1, self->size + 2));
    return WN_EMIT(graph, WN_OP_MatMul, WN_IN(bins, transform(self, true)));
}

static wn_value *as_type(wn_graph *graph, wn_value *value, wn_type type) {
    return value && value->type != type
               ? WN_EMIT(graph, WN_OP_Cast, WN_IN(value), WN_INTS("to", type))
               : value;
}

static wn_value *swap_parts(wn_graph *graph, wn_value *bins) {
    return WN_EMIT(graph, WN_OP_Transpose, WN_IN(bins), WN_INTS("perm", 0, 2, 1));
}

static wn_value *to_port(chain *self, wn_frame_form form, const wn_value *port) {
    wn_value *frame = frame_as(self, form);
    frame = wn_is_planar(port) ? swap_parts(self->graph, frame) : frame;
    return as_type(self->graph, wn_emit_reshape(self->graph, frame, port->shape), port->type);
}

static void take_result(chain *self, wn_frame_form form, wn_value *result) {
    wn_graph *graph = self->graph;
    if (wn_is_planar(result))
        result =
            swap_parts(graph, wn_emit_reshape(graph, result, WN_SHAPE(1, 2, self->size / 2 + 1)));
    for (wn_frame_form other = 0; form != WN_FORM_GAINS && other < WN_FORMS; other++)
        self->forms[other] = NULL;
    self->forms[form] = as_type(graph, shaped(self, result, form), WAVENN_F32);
}

/* A copy of an output, which knows its type and shape as the model's own may not. */
static wn_value *result_of(const wn_denoiser_stage *stage, wn_value *const *copies, size_t output) {
    wn_value *result = copies[stage->graph->outputs[output]->id];
    result->type = stage->fixed->outputs[output]->type;
    result->shape = stage->fixed->outputs[output]->shape;
    return result;
}

static wn_value *named(wn_graph *graph, wn_value *value, const char *name) {
    value = WN_EMIT(graph, WN_OP_Identity, WN_IN(value));
    if (value)
        value->name = name;
    return value;
}

static wn_status append(wn_arena *scratch, chain *self, const wn_denoiser_stage *stage,
                        const char *prefix) {
    wn_graph *graph = self->graph;
    const wn_graph *part = stage->graph;
    wn_value **copies;
    const char *name;
    WN_NEW(scratch, copies, part->value_count);
    for (size_t i = 0; i < part->input_count; i++) {
        const wn_value *port = stage->fixed->inputs[i];
        WN_NEED(name = wn_arena_printf(scratch, "%s:%s", prefix, port->name));
        WN_NEED(copies[part->inputs[i]->id] =
                    i == stage->input ? to_port(self, stage->takes, port)
                                      : wn_graph_input(graph, name, port->type, port->shape));
    }
    WN_TRY(wn_graph_append(graph, part, prefix, copies));
    for (size_t i = 0; i < part->input_count; i++) {
        if (i == stage->input)
            continue;
        WN_NEED(name =
                    wn_arena_printf(&graph->arena, "next %s", copies[part->inputs[i]->id]->name));
        WN_APPEND(scratch, self->successors, self->state_count,
                  named(graph, result_of(stage, copies, stage->successors[i]), name));
    }
    take_result(self, stage->gives, result_of(stage, copies, stage->output));
    return WN_OK;
}

static void add_input(chain *self, wn_frame_form form) {
    if (!self->forms[form])
        self->forms[form] = wn_graph_input(self->graph, wn_form_name(form), WAVENN_F32,
                                           wn_form_shape(form, self->size));
}

wn_status wn_stages_chain(wn_arena *owner, wn_denoiser_stages all, wn_graph **out_graph) {
    WN_SCRATCH(scratch);
    chain self = {.size = all.description.n_fft};
    WN_TRY(wn_graph_create(owner, &self.graph));
    add_input(&self, all.stages->takes);
    if (all.count > 1 && all.stages->gives == WN_FORM_GAINS)
        add_input(&self, WN_FORM_SPECTRUM);
    for (size_t i = 0; i < all.count; i++) {
        char prefix[24];
        snprintf(prefix, sizeof prefix, "%zu", i + 1);
        WN_TRY(append(&scratch, &self, &all.stages[i], prefix));
    }
    wn_frame_form form = all.stages[all.count - 1].gives;
    if (all.count > 1 && form == WN_FORM_GAINS) /* They are not for the frame as it came. */
        form = WN_FORM_SPECTRUM;
    const char *name;
    WN_NEED(name = wn_arena_printf(&self.graph->arena, WN_RESULT "%s", wn_form_name(form)));
    wn_value *result = form == WN_FORM_GAINS ? self.forms[form] : frame_as(&self, form);
    wn_graph_output(self.graph, named(self.graph, result, name));
    for (size_t i = 0; i < self.state_count; i++)
        wn_graph_output(self.graph, self.successors[i]);
    WN_TRY(wn_description_attach(all.description, self.graph));
    *out_graph = self.graph;
    return wn_graph_tidy(self.graph);
}
