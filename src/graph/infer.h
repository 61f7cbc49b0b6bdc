/* Type and shape inference. */
#ifndef WN_GRAPH_INFER_H
#define WN_GRAPH_INFER_H

#include "graph/graph.h"

/* Checks a node against its operator's rules and sets its outputs' types and shapes. Its inputs
 * must have fixed shapes, and those that decide a shape (as Reshape's second) must be constants.
 * A failure names the node. Inferring a node again changes nothing.
 *
 * It also spells out what ONNX leaves implicit, so that no engine needs to. The node stays valid
 * ONNX, and lists are int64 constants:
 * - `axis` and `perm` are present, and no axis is negative.
 * - Convolutions and pools have `kernel_shape`, `strides`, `dilations` and `pads` in full, and no
 *   `auto_pad` or `output_shape`. Convolutions have `group`, and ConvTranspose `output_padding`.
 *   With `ceil_mode` the last window may overhang the pads.
 * - Slice has starts, ends, axes and steps for every axis in order; starts are within the input.
 * - Pad has amounts, which may be negative, for every axis, and no list of axes.
 * - Reductions have their axes, sorted. The list is empty only with `noop_with_empty_axes`.
 * - Resize has four inputs. Either scales or sizes is present, for every axis; the region is
 *   present, as float32 for every axis, only with tf_crop_and_resize.
 * - Einsum's equation has an arrow, and neither spaces nor an ellipsis.
 * - Recurrent layers have `hidden_size`, `direction` and each direction's `activations`.
 * - A selection's result has the length 0 where its elements decide that; see wn_oracle_fold.
 * - CastLike becomes Cast.
 * - A composite operator becomes an Identity, after new nodes that do its work.
 *
 * A quantised value (wn_quant) counts as a float. An output keeps a type and quantisation that it
 * already has where either it or input 0 is quantised; otherwise it takes those of input 0. */
wn_status wn_infer(wn_graph *graph, wn_node *node);

/* The multiply-accumulates of a convolution, matrix product or recurrent layer; else 0. */
uint64_t wn_node_macs(const wn_node *node);

#endif
