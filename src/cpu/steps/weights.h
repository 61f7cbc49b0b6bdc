/* Weights, from the order in which a model has them to the order in which a product reads them. */
#ifndef WN_CPU_STEPS_WEIGHTS_H
#define WN_CPU_STEPS_WEIGHTS_H

#include "cpu/steps/steps.h"

/* A column holds the weights of one output channel: `channels` of them for each tap. */
typedef struct {
    const void *data; /* float32, or quantised for the whole or for each column */
    wn_type type;
    wn_quant quant;
    const float *column_scales; /* may be NULL */
    size_t column_stride, channel_stride, channels;
    const size_t *taps; /* where each starts within a column */
    size_t tap_count;
    size_t joined; /* so many neighbouring taps are one piece of a product; 0 counts as 1 */
} wn_weights;

/* Of a matrix [depth][columns], or if it is `transposed`, [columns][depth]. */
wn_weights wn_weights_of_matrix(const float *data, size_t depth, size_t columns, bool transposed);

/* What a column's stored numbers, less their zero point, are multiplied by. */
float wn_weights_scale(const wn_weights *weights, size_t column);

/* Writes a column as [tap][channel], less its zero point and times `scale`. */
void wn_weights_read(const wn_weights *weights, size_t column, float scale, float *out);

/* The pieces of a product whose rows are unbroken. */
static const size_t wn_one_piece[1] = {0};

/* The words of a packed column. Each piece starts a word. */
size_t wn_weights_depth(const wn_weights *weights, wn_word_kind kind);

/* Puts whole vectors of words into the order in which the kernels read them. */
void wn_words_arrange(const wn_kernels *kernels, wn_word_kind kind, void *words, size_t count);

/* Numbers up to `peak` are below 2^bits once they are divided by 2 to this power. */
int wn_half_power(float peak, int bits);

/* The floats of working memory that packing needs. */
size_t wn_weights_workspace(const wn_kernels *kernels, const wn_weights *weights);

/* Packs columns [first, first + count) as a product's `b`. Floats are scaled, and pairs are less
 * their zero point. Quads are the stored bytes, made signed, and `out_sums` gets each column's sum.
 * Halves need pieces of whole words, and it gets each column's wn_half_power. */
void wn_weights_pack(const wn_kernels *kernels, const wn_weights *weights, wn_word_kind kind,
                     size_t first, size_t count, float *workspace, float *out, int32_t *out_sums);

#endif
