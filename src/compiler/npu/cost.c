/* The figures are fitted to the simulator's cycles for the layers of five image models, under the
 * driver's own schedule. A searched one makes large values cheaper than they are here. */
#include "compiler/npu/cost.h"

#include <math.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"
#include "graph/infer.h"
#include "graph/traits.h"

#define START_CYCLES 1500.0
#define DENSE_MAC_CYCLES 0.003 /* of a 1x1 kernel in 8 bits; int16 takes four times as long */
#define DEPTHWISE_MAC_CYCLES 0.014
#define MEAN_ELEMENT_CYCLES 1.0 /* the NN engine is slow at results of one pixel */
#define NEWER_CORES_SHARE 0.5   /* of those cycles, on a chip that has no TP engine */
#define WEIGHT_BYTE_CYCLES 0.21
#define SRAM_BYTE_CYCLES 0.1
#define DDR_BYTE_CYCLES 0.55
#define SHADER_BYTE_CYCLES 0.26 /* the vendor's price, whatever the arithmetic */
#define RESIZE_PASSES 7.0
#define BYTES_IN_ANY_SRAM (128 * 1024.0)

typedef struct {
    double count, size; /* of its elements */
} tensor;

static double bytes_of(tensor held) {
    return held.count * held.size;
}

static tensor in_int16(tensor held) {
    return (tensor){held.count, 2};
}

static double traffic(const wn_target *target, tensor held) {
    double room = fmax(BYTES_IN_ANY_SRAM, target->tiling_bytes / 2.0);
    return bytes_of(held) * (bytes_of(held) > room ? DDR_BYTE_CYCLES : SRAM_BYTE_CYCLES);
}

/* The TP engine takes a cycle for each element at least. */
static double look_up(const wn_target *target, tensor x, tensor y) {
    if (target->emulates_tp)
        return START_CYCLES + traffic(target, x) + traffic(target, y);
    return 2 * START_CYCLES + WN_MAX(y.count, (bytes_of(x) + bytes_of(y)) * target->tp_byte_cycles);
}

/* One operation of the NN engine. `work` is its cycles of arithmetic, were it in 8 bits. */
static double convolve(const wn_target *target, tensor x, tensor y, double work, double weights) {
    if (x.size != y.size && !target->mixes_widths) {
        tensor narrow = x.size < y.size ? x : y;
        return look_up(target, narrow, in_int16(narrow)) +
               convolve(target, in_int16(x), in_int16(y), work, weights);
    }
    work *= target->emulates_tp ? NEWER_CORES_SHARE : 1;
    return START_CYCLES + work * x.size * x.size + weights * x.size * WEIGHT_BYTE_CYCLES +
           traffic(target, x) + traffic(target, y);
}

static double convert(const wn_target *target, tensor x, tensor y) {
    return x.size != y.size && !target->mixes_widths ? look_up(target, x, y)
                                                     : convolve(target, x, y, 0, 0);
}

/* Only an 8-bit depthwise convolution strides without a shuffle of its input. */
static double layer(const wn_target *target, const wn_node *node, tensor x, tensor y) {
    bool is_depthwise = wn_is_depthwise(node);
    const wn_shape *weights = &node->inputs[1]->shape;
    double side = weights->rank > 2 ? (double)weights->dims[2] : 1;
    double work = (double)wn_node_macs(node) *
                  (is_depthwise ? DEPTHWISE_MAC_CYCLES : DENSE_MAC_CYCLES / fmin(side, 3));
    double cycles = convolve(target, x, y, work, (double)wn_shape_count(weights));
    wn_window window;
    if (!wn_window_of(node, &window) || window.stride[0] * window.stride[1] == 1)
        return cycles;
    if (!target->mixes_widths)
        x.size = WN_MAX(x.size, y.size);
    return cycles + (is_depthwise && x.size == 1 ? 0 : look_up(target, x, x));
}

/* As the rewrite clamp_by_saturation does it: a pass for each bound that is not free, and one to
 * shift back. A range of 8 bits is made to end at a bound that all channels share. */
static double clamp(const wn_target *target, const wn_node *node, tensor x, tensor y) {
    double passes = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *bound = node->inputs[i];
        if (bound && bound->data)
            passes += !wn_is_uniform(bound) || (y.size > 1 && wn_real_at(bound, 0) != 0);
    }
    double cycles = x.size == y.size ? 0 : convert(target, x, y);
    return cycles + (passes ? passes + 1 : 0) * convolve(target, y, y, 0, 0);
}

static double shade(tensor x, tensor y) {
    return START_CYCLES + (bytes_of(x) + bytes_of(y)) * SHADER_BYTE_CYCLES;
}

/* Without a shader, as the rewrite integer_product does it: each factor has a table, a place in a
 * sum of int16, and about one part of the result's table. */
double wn_npu_factor_cycles(const wn_target *target, const wn_node *product, size_t input,
                            size_t input_bytes, size_t output_bytes) {
    tensor x = {(double)wn_shape_count(&product->inputs[input]->shape), (double)input_bytes};
    tensor y = {(double)wn_shape_count(&product->outputs[0]->shape), (double)output_bytes};
    if (wn_target_has(target, WN_ENGINE_SHADER))
        return shade(x, (tensor){y.count / 2, y.size}) +
               (x.size == y.size ? 0 : convert(target, x, in_int16(x)));
    return look_up(target, x, in_int16(x)) + 2 * convolve(target, in_int16(y), in_int16(y), 0, 0) +
           look_up(target, in_int16(y), y);
}

static bool is_affine(const wn_node *node) {
    bool has_constant = node->input_count == 2 && (node->inputs[0]->data || node->inputs[1]->data);
    return node->op == WN_OP_BatchNormalization ||
           (has_constant && (node->op == WN_OP_Add || node->op == WN_OP_Sub));
}

double wn_npu_cycles(const wn_target *target, const wn_node *node, size_t input_bytes,
                     size_t output_bytes) {
    if (!wn_node_input(node, 0) || !node->outputs[0])
        return 0;
    tensor x = {(double)wn_shape_count(&node->inputs[0]->shape), (double)input_bytes};
    tensor y = {(double)wn_shape_count(&node->outputs[0]->shape), (double)output_bytes};
    switch (node->op) {
    case WN_OP_Conv:
    case WN_OP_ConvTranspose:
    case WN_OP_Gemm:
    case WN_OP_MatMul: return layer(target, node, x, y);
    case WN_OP_Relu:
    case WN_OP_Slice:
    case WN_OP_Split: return 0;
    case WN_OP_Identity: return convert(target, x, y);
    case WN_OP_Clip:
    case WN_OP_Min:
    case WN_OP_Max: return clamp(target, node, x, y);
    case WN_OP_Softmax:
    case WN_OP_LayerNormalization: return shade(x, y);
    case WN_OP_Concat: return traffic(target, y);
    case WN_OP_Resize: return RESIZE_PASSES * convolve(target, (tensor){y.count, x.size}, y, 0, 0);
    case WN_OP_Lookup:
    case WN_OP_MaxPool:
    case WN_OP_Transpose:
    case WN_OP_Pad: return look_up(target, x, y);
    default: break;
    }
    if (wn_is_reshape(node))
        return 0;
    x.count = WN_MAX(x.count, y.count);
    if (is_affine(node))
        return convolve(target, x, y, 0, 0);
    /* One term is copied beside the other, and in int16 both are. */
    if (node->op == WN_OP_Add || node->op == WN_OP_Sub)
        return x.size * convert(target, x, x) +
               convolve(target, (tensor){2 * x.count, x.size}, y, 0, 0);
    if (wn_is_pointwise(node))
        return look_up(target, x, y);
    return convolve(target, x, y, x.count * MEAN_ELEMENT_CYCLES / x.size, 0);
}
