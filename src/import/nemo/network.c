/* NeMo's convolutional encoder and its classifiers, from the configuration.
 *
 * A block repeats a convolution, plain or separable, with batch norm and ReLU; before its last ReLU
 * it may add a projection of its input. Tensors are named after their place in PyTorch's list of
 * modules, in which ReLU and dropout take a place too. */
#include <math.h>

#include "graph/build.h"
#include "import/nemo/parts.h"

#define BATCH_NORM_EPSILON 1e-3

enum { LARGEST_SETTING = 1 << 16, PLACES_OF_RELU_AND_DROPOUT = 2 };

static const char usual_encoder[] =
    "{\"activation\": \"relu\", \"normalization_mode\": \"batch\", \"residual_mode\": \"add\","
    " \"frame_splicing\": 1, \"quantize\": false}";
static const char usual_block[] =
    "{\"residual_dense\": false, \"groups\": 1, \"heads\": -1, \"se\": false,"
    " \"residual_mode\": \"add\", \"stride_last\": false, \"future_context\": -1}";

/* A value, whose length in time is open, with its channels. */
typedef struct {
    wn_value *value;
    int64_t channels;
} activations;

typedef struct {
    int64_t filters, taps, stride, dilation;
    bool depthwise;
} conv_form;

/* Nodes are not inferred, as nothing here has a fixed length. */
static wn_status emit(wn_nemo *nemo, const char *module, wn_op op, wn_operands inputs,
                      const wn_attr *attrs, activations *out) {
    wn_graph *graph = nemo->graph;
    wn_node *node = wn_graph_node(graph, op, inputs.items, inputs.count, 1);
    for (; attrs->name; attrs++)
        wn_node_set(graph, node, *attrs);
    if (!node || graph->failure)
        return wn_first_failure(wn_graph_tidy(graph), wn_no_memory());
    WN_NEED(node->name = wn_arena_printf(&graph->arena, "%s/%s", module, wn_op_name(op)));
    WN_NEED(node->outputs[0]->name = wn_arena_printf(&graph->arena, "%s_output", node->name));
    WN_TRY(wn_node_add_origin(graph, node, graph->source_count));
    wn_source source = {node->name, wn_op_name(op)};
    WN_APPEND(&graph->arena, graph->sources, graph->source_count, source);
    out->value = node->outputs[0];
    return WN_OK;
}

static wn_status relu(wn_nemo *nemo, const char *module, activations *x) {
    return emit(nemo, module, WN_OP_Relu, WN_IN(x->value), WN_ATTRS(), x);
}

/* A whole number, which NeMo may hold in a list of one. */
static wn_status read_size(const json_t *section, const char *key, int64_t *out_size) {
    const json_t *value = json_object_get(section, key);
    *out_size = json_integer_value(json_array_size(value) == 1 ? json_array_get(value, 0) : value);
    if (*out_size < 1 || *out_size > LARGEST_SETTING)
        return wn_fail(WAVENN_INVALID, "'%s' must be a whole number from 1 to %d", key,
                       LARGEST_SETTING);
    return WN_OK;
}

static bool read_flag(const json_t *section, const char *key, bool fallback) {
    const json_t *value = json_object_get(section, key);
    return value ? json_is_true(value) : fallback;
}

static double at(const wn_tensor *tensor, size_t index) {
    return wn_element_load(tensor->type, tensor->data, index);
}

/* What follows a convolution: y * scale + shift, for each filter. */
typedef struct {
    double *scales, *shifts;
} affine;

static wn_status read_batch_norm(wn_nemo *nemo, const char *module, int64_t filters, affine *out) {
    const wn_tensor *weight, *bias, *mean, *variance;
    WN_TRY(wn_nemo_need(nemo, module, "weight", WN_SHAPE(filters), &weight));
    WN_TRY(wn_nemo_need(nemo, module, "bias", WN_SHAPE(filters), &bias));
    WN_TRY(wn_nemo_need(nemo, module, "running_mean", WN_SHAPE(filters), &mean));
    WN_TRY(wn_nemo_need(nemo, module, "running_var", WN_SHAPE(filters), &variance));
    wn_nemo_take(nemo, module, "num_batches_tracked");
    WN_NEW(nemo->scratch, out->scales, (size_t)filters);
    WN_NEW(nemo->scratch, out->shifts, (size_t)filters);
    for (size_t i = 0; i < (size_t)filters; i++) {
        if (at(variance, i) < 0)
            return wn_fail(WAVENN_INVALID, "'%s' holds a negative variance", variance->name);
        out->scales[i] = at(weight, i) / sqrt(at(variance, i) + BATCH_NORM_EPSILON);
        out->shifts[i] = at(bias, i) - at(mean, i) * out->scales[i];
    }
    return WN_OK;
}

static wn_status make_constant(wn_nemo *nemo, const char *module, const char *name, wn_shape shape,
                               wn_value **out_value) {
    WN_NEED(*out_value = wn_graph_constant(nemo->graph, WAVENN_F32, shape, NULL));
    WN_NEED((*out_value)->name = wn_arena_printf(&nemo->graph->arena, "%s.%s", module, name));
    return WN_OK;
}

static wn_shape weights_shape(conv_form form, const activations *x) {
    return WN_SHAPE(form.filters, form.depthwise ? 1 : x->channels, form.taps);
}

/* Either part of `after` may be NULL. */
static wn_status emit_conv(wn_nemo *nemo, const char *module, conv_form form,
                           const wn_tensor *weights, affine after, activations *x) {
    wn_value *inputs[] = {x->value, NULL, NULL};
    wn_shape shape = weights_shape(form, x);
    size_t count = wn_shape_count(&shape), each = (size_t)(shape.dims[1] * form.taps);
    WN_TRY(make_constant(nemo, module, "weight", shape, &inputs[1]));
    for (size_t i = 0; i < count; i++)
        ((float *)inputs[1]->data)[i] =
            (float)(at(weights, i) * (after.scales ? after.scales[i / each] : 1));
    if (after.shifts) {
        WN_TRY(make_constant(nemo, module, "bias", WN_SHAPE(form.filters), &inputs[2]));
        for (int64_t i = 0; i < form.filters; i++)
            ((float *)inputs[2]->data)[i] = (float)after.shifts[i];
    }
    int64_t pad = form.dilation * (form.taps - 1) / 2;
    x->channels = form.filters;
    return emit(nemo, module, WN_OP_Conv, (wn_operands){inputs, after.shifts ? 3 : 2},
                WN_ATTRS(WN_INTS("kernel_shape", form.taps), WN_INTS("strides", form.stride),
                         WN_INTS("dilations", form.dilation), WN_INTS("pads", pad, pad),
                         WN_INTS("group", form.depthwise ? form.filters : 1)),
                x);
}

/* A list of modules, and the place of the next one. */
typedef struct {
    const char *name;
    int next;
} module_list;

static wn_status next_module(wn_nemo *nemo, module_list *list, const char **out_name) {
    WN_NEED(*out_name = wn_arena_printf(nemo->scratch, "%s.%d", list->name, list->next++));
    return WN_OK;
}

/* With `normed`, it folds the batch norm that follows in the list into itself. */
static wn_status add_conv(wn_nemo *nemo, module_list *list, conv_form form, bool normed,
                          activations *x) {
    const char *module, *norm;
    const wn_tensor *weights;
    affine after = {0};
    WN_TRY(next_module(nemo, list, &module));
    /* With conv_mask, the convolution lies inside a module that zeroes the padding of a batch. */
    const char *name = wn_nemo_take(nemo, module, "weight") ? "weight" : "conv.weight";
    WN_TRY(wn_nemo_need(nemo, module, name, weights_shape(form, x), &weights));
    if (normed) {
        WN_TRY(next_module(nemo, list, &norm));
        WN_TRY(read_batch_norm(nemo, norm, form.filters, &after));
    }
    return emit_conv(nemo, module, form, weights, after, x);
}

static conv_form pointwise(int64_t filters) {
    return (conv_form){filters, 1, 1, 1};
}

static wn_status read_form(const json_t *block, conv_form *out_form) {
    conv_form form = {0};
    WN_TRY(read_size(block, "filters", &form.filters));
    WN_TRY(read_size(block, "kernel", &form.taps));
    WN_TRY(read_size(block, "stride", &form.stride));
    WN_TRY(read_size(block, "dilation", &form.dilation));
    const json_t *factor = json_object_get(block, "kernel_size_factor");
    double taps = (double)form.taps * (json_is_number(factor) ? json_number_value(factor) : 1);
    form.taps = (int64_t)fmin(fmax(taps, 1), LARGEST_SETTING) | 1; /* NeMo makes it odd. */
    *out_form = form;
    return WN_OK;
}

static wn_status add_residual(wn_nemo *nemo, const char *module, activations input,
                              activations *x) {
    module_list list = {wn_arena_printf(nemo->scratch, "%s.res.0", module)};
    WN_NEED(list.name);
    WN_TRY(add_conv(nemo, &list, pointwise(x->channels), true, &input));
    return emit(nemo, module, WN_OP_Add, WN_IN(x->value, input.value), WN_ATTRS(), x);
}

static wn_status add_block(wn_nemo *nemo, const json_t *block, size_t number, activations *x) {
    conv_form form;
    int64_t repeats;
    const char *module, *activation;
    module_list list = {0};
    activations input = *x;
    WN_TRY(wn_nemo_expect(nemo, block, usual_block));
    WN_TRY(read_form(block, &form));
    WN_TRY(read_size(block, "repeat", &repeats));
    WN_NEED(module = wn_arena_printf(nemo->scratch, "encoder.encoder.%zu", number));
    WN_NEED(list.name = wn_arena_printf(nemo->scratch, "%s.mconv", module));
    bool separable = read_flag(block, "separable", false);
    for (int64_t i = 0; i < repeats; i++) {
        if (i) {
            WN_TRY(next_module(nemo, &list, &activation));
            WN_TRY(relu(nemo, activation, x));
            list.next += PLACES_OF_RELU_AND_DROPOUT - 1;
        }
        conv_form depthwise = {x->channels, form.taps, form.stride, form.dilation, true};
        if (separable)
            WN_TRY(add_conv(nemo, &list, depthwise, false, x));
        WN_TRY(add_conv(nemo, &list, separable ? pointwise(form.filters) : form, true, x));
    }
    if (read_flag(block, "residual", false))
        WN_TRY(add_residual(nemo, module, input, x));
    return relu(nemo, module, x);
}

static wn_status add_encoder(wn_nemo *nemo, const json_t *encoder, activations *out) {
    const json_t *blocks = json_object_get(encoder, "jasper");
    if (!wn_nemo_makes(encoder, "ConvASREncoder") || !json_array_size(blocks))
        return wn_fail(WAVENN_UNSUPPORTED, "it is no ConvASREncoder, as MarbleNet's is");
    WN_TRY(wn_nemo_expect(nemo, encoder, usual_encoder));
    WN_TRY(read_size(encoder, "feat_in", &out->channels));
    WN_NEED(out->value = wn_graph_input(nemo->graph, "features", WAVENN_F32,
                                        WN_SHAPE(1, out->channels, -1)));
    out->value->symbols[2] = "T";
    for (size_t i = 0; i < json_array_size(blocks); i++)
        WN_TRY(wn_context(add_block(nemo, json_array_get(blocks, i), i, out), "block %zu", i));
    return WN_OK;
}

/* A linear layer over the channels is a convolution of one tap. */
static wn_status add_linear(wn_nemo *nemo, const char *module, activations *x) {
    const wn_tensor *weights, *bias;
    affine after = {0};
    WN_TRY(wn_nemo_need(nemo, module, "weight", WN_SHAPE(-1, x->channels), &weights));
    int64_t filters = weights->shape.dims[0];
    WN_TRY(wn_nemo_need(nemo, module, "bias", WN_SHAPE(filters), &bias));
    WN_NEW(nemo->scratch, after.shifts, (size_t)filters);
    for (size_t i = 0; i < (size_t)filters; i++)
        after.shifts[i] = at(bias, i);
    return emit_conv(nemo, module, pointwise(filters), weights, after, x);
}

static wn_status add_frame_classifier(wn_nemo *nemo, const json_t *decoder, activations *x) {
    int64_t layers = 2;
    WN_TRY(wn_nemo_expect(nemo, decoder, "{\"activation\": \"relu\"}"));
    if (json_object_get(decoder, "num_layers"))
        WN_TRY(read_size(decoder, "num_layers", &layers));
    for (int64_t i = 0; i < layers; i++) {
        const char *module;
        WN_NEED(module = wn_arena_printf(nemo->scratch, "decoder.layer%d", 2 * (int)i));
        if (i)
            WN_TRY(relu(nemo, module, x));
        WN_TRY(add_linear(nemo, module, x));
    }
    WN_TRY(emit(nemo, "decoder", WN_OP_Transpose, WN_IN(x->value),
                WN_ATTRS(WN_INTS("perm", 0, 2, 1)), x));
    if (read_flag(decoder, "log_softmax", true))
        WN_TRY(emit(nemo, "decoder", WN_OP_LogSoftmax, WN_IN(x->value),
                    WN_ATTRS(WN_INTS("axis", 2)), x));
    x->value->shape = WN_SHAPE(1, -1, x->channels);
    x->value->symbols[1] = "frames";
    return WN_OK;
}

/* NeMo may end it with a softmax, which is left out here, so that every model gives logits. */
static wn_status add_segment_classifier(wn_nemo *nemo, const json_t *decoder, activations *x) {
    WN_TRY(wn_nemo_expect(nemo, decoder, "{\"pooling_type\": \"avg\"}"));
    WN_TRY(emit(nemo, "decoder.pooling", WN_OP_GlobalAveragePool, WN_IN(x->value), WN_ATTRS(), x));
    WN_TRY(add_linear(nemo, "decoder.decoder_layers.0", x));
    WN_TRY(emit(nemo, "decoder", WN_OP_Flatten, WN_IN(x->value), WN_ATTRS(), x));
    x->value->shape = WN_SHAPE(1, x->channels);
    return WN_OK;
}

static wn_status add_decoder(wn_nemo *nemo, const json_t *decoder, activations *x) {
    if (wn_nemo_makes(decoder, "MultiLayerPerceptron"))
        return add_frame_classifier(nemo, decoder, x);
    if (wn_nemo_makes(decoder, "ConvASRDecoderClassification"))
        return add_segment_classifier(nemo, decoder, x);
    return wn_fail(WAVENN_UNSUPPORTED,
                   "it is neither a MultiLayerPerceptron nor a ConvASRDecoderClassification");
}

wn_status wn_nemo_build_network(wn_nemo *nemo, const json_t *config) {
    activations x = {0};
    WN_TRY(wn_context(add_encoder(nemo, json_object_get(config, "encoder"), &x), "the encoder"));
    WN_TRY(wn_context(add_decoder(nemo, json_object_get(config, "decoder"), &x), "the decoder"));
    x.value->name = "logits";
    x.value->type = WAVENN_F32;
    wn_graph_output(nemo->graph, x.value);
    return WN_OK;
}
