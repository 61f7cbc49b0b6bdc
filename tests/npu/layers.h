/* Seeded random networks, made of the layers that exporters write. */
#ifndef WN_TESTS_NPU_LAYERS_H
#define WN_TESTS_NPU_LAYERS_H

#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"
#include "support/testing.h"

typedef struct {
    wn_graph *graph;
    wn_random random;
    wn_value *maps[32]; /* the input and each layer's result, which later layers may read again */
    size_t map_count;
} sketch;

/* Adds nodes that read the map `x`, and returns a map; or `x`, if its shape does not suit. */
typedef wn_value *layer(sketch *net, wn_value *x);

layer conv_layer, pointwise_layer, grouped_layer, padded_layer, long_padded_layer, strided_layer,
    halving_layer, odd_conv_layer, dilated_layer, filled_layer, odd_transposed_conv_layer,
    odd_max_pool_layer, transposed_conv_layer, matrix_layer, affine_layer, sum_layer, prelu_layer,
    add_layer, relu_layer, relu6_layer, table_layer, mean_layer, average_pool_layer, max_pool_layer,
    resize_layer, shuffle_layer, focus_layer, channels_last_layer, concat_layer, slice_layer,
    reshape_layer, transpose_layer;

/* Lists that end with NULL: all of the above; those that are byte-exact on quantised values; and
 * those that make values share memory, with a few that compute. */
extern layer *const float_layers[], *const integer_layers[], *const layout_layers[];

/* A graph with one input. With an integer type it is quantised. */
sketch start_sketch(wn_arena *arena, uint64_t seed, wn_type type, wn_shape shape);

/* Makes an output of each value, gives every node a source, and tidies. */
wn_graph *finish_sketch(sketch *net, wn_operands outputs);

/* Weights for a convolution of `x`: `rows` times `columns` kernels of that window. */
wn_value *random_kernel(sketch *net, const wn_value *x, int64_t rows, int64_t columns,
                        const wn_window *window);

/* A convolution to `channels` with that window, and random weights and bias. */
wn_value *random_conv(sketch *net, wn_value *x, int64_t channels, int64_t groups, wn_window window);

/* `depth` layers drawn from a list that ends with NULL, after a convolution of a random input. */
wn_graph *random_network(wn_arena *arena, uint64_t seed, wn_type type, layer *const *layers,
                         int depth);

#define LAYERS(...) ((layer *const[]){__VA_ARGS__, NULL})

#endif
