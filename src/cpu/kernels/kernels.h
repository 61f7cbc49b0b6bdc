/* The inner loops. Each is written once, over the small vector header of an instruction set, and
 * compiled for each set. They need only libc, take floats or unsigned bytes with the channels last,
 * and never touch memory beyond what their arguments describe. Strides count elements. */
#ifndef WN_CPU_KERNELS_H
#define WN_CPU_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A function of one float, with parameters a to d. */
typedef enum {
    WN_STAGE_CLAMP,        /* to [a, b] */
    WN_STAGE_AFFINE,       /* a x + b */
    WN_STAGE_DIVIDE,       /* x / a */
    WN_STAGE_LEAKY,        /* a x below zero */
    WN_STAGE_HARD_GATE,    /* x clamp(a x + b, c, d) */
    WN_STAGE_SWISH,        /* x sigmoid(a x) */
    WN_STAGE_ERF_GATE,     /* x (b erf(a x) + c) */
    WN_STAGE_GELU_TANH,    /* c x sigmoid(a x + b x^3), as in the tanh form of GELU */
    WN_STAGE_GRID,         /* a round(clamp(x / a, b, c)): quantise, then dequantise */
    WN_STAGE_LOOSE_GRID,   /* the same with x (1 / a), where x carries rounding error anyway */
    WN_STAGE_TANH,         /* a tanh(b x) */
    WN_STAGE_HARD_SIGMOID, /* clamp(a x + b, 0, 1) */
    WN_STAGE_SIGMOID,
    WN_STAGE_ERF,
    WN_STAGE_EXP,
    WN_STAGE_LOG,
    WN_STAGE_SQRT,
    WN_STAGE_SQUARE,
    WN_STAGE_ABS,
    WN_STAGE_ELU,       /* a (exp(x) - 1) below zero */
    WN_STAGE_THRESHOLD, /* 0 up to a */
    WN_STAGE_SOFTSIGN,
    WN_STAGE_SOFTPLUS,
} wn_stage_kind;

typedef struct {
    wn_stage_kind kind;
    float a, b, c, d;
} wn_cpu_stage;

/* Where the sums of a product or convolution go: out = clamp(sum + bias + residual, low, high). */
typedef struct {
    float *out;
    const float *bias;     /* padded to whole vectors; may be NULL */
    const float *residual; /* may be NULL, or `out` itself */
    size_t out_stride, residual_stride;
    float low, high;
} wn_sink;

/* Where integer sums go as bytes: out = clamp(round(sum * multiplier) + zero_point, low, high),
 * rounded once, with ties to even. The lists are padded to whole vectors. */
typedef struct {
    uint8_t *out;
    size_t out_stride;
    const float *multipliers;
    const int32_t *lows, *highs; /* NULL: 0 and 255 */
    /* NULL where the sums start with the bias. A float must then hold each of them, unless it is
     * out of range anyway, and each product must be below 2^22. Else doubles do the work. */
    const int32_t *late_bias;
    int32_t zero_point;
} wn_byte_sink;

/* What a 32-bit word of a product's operands holds. */
typedef enum { WN_FLOATS, WN_INT16_PAIRS, WN_INT8_QUADS, WN_HALF_PAIRS } wn_word_kind;

static inline size_t wn_per_word(wn_word_kind kind) {
    return kind == WN_FLOATS ? 1 : kind == WN_INT8_QUADS ? 4 : 2;
}

static inline size_t wn_element_bytes(wn_word_kind kind) {
    return sizeof(int32_t) / wn_per_word(kind);
}

/* real = scale * (byte - zero_point) */
typedef struct {
    float scale;
    int32_t zero_point;
    bool is_signed;
} wn_byte_scale;

/* A matrix product. A row of `a` may be in pieces, which makes it a convolution too. A piece starts
 * at any element, and is a whole number of words long. */
typedef struct {
    const void *a;
    const uint32_t *row_offsets; /* where each row starts; NULL: at multiples of a_stride */
    size_t a_stride;
    const size_t *pieces; /* where each piece starts within its row */
    size_t piece_count, piece_length;
    const void *b; /* [vector of columns][word of a row][lane] */
    size_t columns;
    /* For integers, padded like the bias: each column's sum starts at `starts`, and is multiplied
     * by `scales`. Without scales it is stored as an int32, and the rest of the sink is ignored. */
    const int32_t *starts;
    const float *scales;
    float factor;             /* for halves: on all the scales */
    const int32_t *row_terms; /* taken from each sum of a row; may be NULL */
    wn_sink sink;
    wn_byte_sink bytes; /* in place of the sink and the scales, if it has an output */
} wn_product;

enum { WN_MOST_THIN_COLUMNS = 24 };

/* Rows [row, row_end) of the vectors of columns [vector, vector_end). */
typedef void wn_product_kernel(const wn_product *product, size_t row, size_t row_end, size_t vector,
                               size_t vector_end);

/* One output row of a depthwise convolution. The caller leaves out kernel rows that meet padding;
 * padding to the left and right is the kernel's business. It takes no residual. */
typedef struct {
    const float *in;
    const float *weights; /* [kernel row][tap][channel] */
    size_t channels, in_stride, in_row_step, kernel_rows;
    ptrdiff_t in_width, out_width, taps, stride, dilation, pad;
    wn_sink sink;
} wn_depthwise;

enum { WN_SQUARE_SIDE = 3, WN_SQUARE_ROWS = 2, WN_MOST_SQUARE_INPUTS = 5 };

/* The same for one or two rows of outputs, with 3 x 3 taps and no dilation. The stride is 1 or 2,
 * and the same both ways. */
typedef struct {
    const float *in[WN_MOST_SQUARE_INPUTS]; /* the rows that they read; NULL for padding */
    const float *weights;
    size_t channels, in_stride, in_width, out_width, out_rows, stride;
    ptrdiff_t pad;
    wn_sink sink;
} wn_square_depthwise;

enum { WN_WORD_RUN = 8 };

/* The same on words that each hold the inputs of several kernel rows, or else of several taps. A
 * line has its padding, and room for whole runs of outputs and for whole vectors of channels. */
typedef struct {
    const int32_t *in;
    const size_t *lines;    /* where each starts; one may come twice, with further weights */
    const int32_t *weights; /* [vector of channels][line][tap][lane] */
    const int32_t *starts;
    size_t pitch; /* from one pixel to the next */
    size_t channels, line_count, out_width, taps, stride, dilation;
    wn_byte_sink sink;
} wn_word_depthwise;

/* Pixels whose bytes at one place form a word. A source that is NULL is all at the zero point. */
typedef struct {
    const uint8_t *sources[4];
    size_t pixels, channels, in_stride;
    uint8_t zero_point;
} wn_byte_rows;

/* x86 turns bytes into words most cheaply within blocks of 16. This is where a channel then goes.
 */
static inline size_t wn_place_in_blocks(size_t channel, size_t lanes) {
    size_t own = channel % (4 * lanes);
    return channel - own + own % 16 / 4 * lanes + own / 16 * 4 + own % 4;
}

/* The kernels for one kind of word. A byte enters a pair less its zero point, and a quad plus the
 * table's `least_byte`. */
typedef struct {
    wn_product_kernel *product;
    void (*depthwise)(const wn_word_depthwise *row);
    void (*interleave)(int32_t *out, size_t pitch, const wn_byte_rows *rows);
    /* Quads alone: both of those in registers, for 3 x 3 taps at a stride of 1 or 2, and with no
     * late bias. The first output reads from pixel `x` on, and outside the rows lies padding. Every
     * list is in the order of wn_place_in_blocks, and padded to four vectors. */
    void (*slide)(const wn_word_depthwise *row, const wn_byte_rows *rows, ptrdiff_t x);
    /* Writes dense rows of a product's `a`. */
    void (*stage)(void *out, const uint8_t *in, size_t rows, size_t columns, size_t in_stride,
                  uint8_t zero_point);
} wn_word_kernels;

/* FP16 arithmetic. Halves below 2^WN_HALF_INPUT_BITS meet weights below 2^WN_HALF_WEIGHT_BITS, and
 * their sums move to floats before they could overflow, or lose many places. */
enum { WN_HALF_INPUT_BITS = 6, WN_HALF_WEIGHT_BITS = 3, WN_HALF_BLOCK = 32 };

typedef struct {
    wn_product_kernel *product;
    /* The largest finite magnitude. */
    float (*peak)(const float *in, size_t count);
    void (*narrow)(void *out, const float *in, size_t count, float factor);
} wn_half_kernels;

/* Steps of the result are a (x - a_zero) + b (y - b_zero), or a (x - a_zero) (y - b_zero). They
 * must be below 2^30. */
typedef struct {
    double a, b;
    int32_t a_zero, b_zero, zero_point;
} wn_byte_terms;

/* Winograd's F(4x4, 3x3): a tile of 6x6 inputs gives 4x4 outputs with 36 products. */
enum { WN_WINOGRAD_IN = 6, WN_WINOGRAD_OUT = 4, WN_WINOGRAD_POINTS = 36 };

typedef struct {
    float *points;       /* [point][channel], the channels padded to whole vectors */
    size_t point_stride; /* from one point to the next */
    size_t channels, width;
    size_t rows, columns; /* of the input image; or the tile's outputs that exist */
} wn_winograd_tile;

/* One output position along an axis of a pool or a resize: it combines `count` neighbours, one at
 * least. */
typedef struct {
    size_t first, count;
    const float *weights; /* NULL: the maximum, or `scale` times the sum */
    float scale;
} wn_cpu_window;

typedef struct {
    const wn_cpu_window *windows;
    size_t in_size, out_size;
    bool maximum;
} wn_axis;

typedef enum {
    WN_ADD,
    WN_SUBTRACT,
    WN_MULTIPLY,
    WN_DIVIDE,
    WN_MINIMUM,
    WN_MAXIMUM,
    WN_LEAK, /* PRelu */
} wn_binary_kind;

/* An operand of an element-wise kernel, which may repeat along either axis. */
typedef struct {
    const void *data;
    size_t row_stride;
    bool same_along_row;
} wn_operand;

/* A recurrent cell. Each gate is `size` floats, a whole number of
 * vectors, in ONNX's order. */
typedef struct {
    size_t size;
    wn_cpu_stage activations[3];
    float clip;
    bool coupled;           /* LSTM: the forget gate is one minus the input gate */
    const float *peepholes; /* LSTM; may be NULL */
} wn_cpu_cell;

/* The two parts of every gate's sum, with a row for each batch item. */
typedef struct {
    const float *from_input, *from_state;
    size_t rows;
} wn_gates;

enum { WN_MOST_LANES = 16 };

/* Up to a vector of one row, of which some lanes go into a vector of another. */
typedef struct {
    int32_t lanes[WN_MOST_LANES]; /* for each lane of the result the one that it takes, or -1 */
    size_t input, offset, count, row_stride;
} wn_lane_source;

typedef void wn_look_up_kernel(const uint8_t table[256], uint8_t *out, const uint8_t *in,
                               size_t rows, size_t columns, size_t stride);

typedef struct {
    size_t lanes;
    bool fuses;         /* a multiply-add rounds once; else every byte sink needs a late bias */
    bool pairs_apart;   /* a vector of pairs holds all their first halves, and then the second */
    int32_t least_byte; /* in the `a` of a product of quads: 0 if it is unsigned, else -128 */

    /* Floats have only a product. Quads may have nothing, and halves have their own, or NULL. */
    wn_word_kernels words[WN_HALF_PAIRS];
    const wn_half_kernels *halves;
    /* A product of floats with at most WN_MOST_THIN_COLUMNS, or NULL. A vector of its `b` has two
     * neighbouring words for each of half as many columns, and a piece ends with a whole vector. */
    wn_product_kernel *thin_product;
    /* Writes whole numbers as int16. */
    void (*to_pairs)(void *out, const float *in, size_t count);
    void (*quantise)(uint8_t *out, const float *in, size_t count, wn_byte_scale scale);
    void (*dequantise)(float *out, const uint8_t *in, size_t count, wn_byte_scale scale);
    /* Rounds floats times `multiplier` to bytes, as a product of reals would be. */
    void (*round_steps)(uint8_t *out, const float *in, size_t count, double multiplier,
                        int32_t zero_point);
    void (*depthwise)(const wn_depthwise *row);
    void (*square_depthwise)(const wn_square_depthwise *rows);
    /* From nine taps to the six points of column `x`, each `count` floats, a whole number of
     * vectors. */
    void (*winograd_weights)(size_t x, float *points, size_t point_stride, const float *taps,
                             size_t count);
    /* The tile's corner is at (y, x) of the image `in`; what lies outside that is zero. */
    void (*winograd_in)(const wn_winograd_tile *tile, const float *in, size_t in_stride,
                        ptrdiff_t y, ptrdiff_t x);
    void (*winograd_out)(const wn_winograd_tile *tile, const wn_sink *sink);
    /* Positions [first, end) of an axis whose every position is `inner` floats. */
    void (*resample)(const wn_axis *axis, size_t first, size_t end, size_t inner, float *out,
                     const float *in);
    /* The same for the maxima of bytes; */
    void (*largest_bytes)(const wn_axis *axis, size_t first, size_t end, size_t inner, uint8_t *out,
                          const uint8_t *in);
    /* and for the sum, or weighted sum, of one window of bytes less their zero point. */
    void (*sum_bytes)(const wn_cpu_window *window, size_t inner, float *out, const uint8_t *in,
                      int32_t zero_point);

    /* In these `out` may be an input. */
    wn_look_up_kernel *look_up;
    /* To add, to multiply, or for the minimum or the maximum, which ignore the terms. */
    void (*binary_bytes)(wn_binary_kind kind, const wn_byte_terms *terms, uint8_t *out,
                         const wn_operand *a, const wn_operand *b, size_t rows, size_t columns);
    void (*stage)(const wn_cpu_stage *stage, float *out, const float *in, size_t rows,
                  size_t columns, size_t stride);
    void (*binary)(wn_binary_kind kind, float *out, const wn_operand *a, const wn_operand *b,
                   size_t rows, size_t columns);
    void (*softmax)(float *out, const float *in, size_t rows, size_t columns, bool logarithm);
    /* A softmax short of its division, in place. Each row has room for whole vectors. */
    void (*exponentiate)(float *data, size_t rows, size_t columns, size_t stride, float *out_sums);
    /* Sets the floats whose flag is `where` to `number`. */
    void (*fill)(float *data, const uint8_t *flags, size_t count, bool where, float number);
    /* To mean 0 if `centred`, and to a mean square of 1; then times `scale` and plus `bias`, where
     * they are not NULL. */
    void (*normalise)(float *out, const float *in, size_t columns, bool centred, float epsilon,
                      const float *scale, const float *bias);
    float (*sum)(const float *in, size_t count);
    float (*smallest)(const float *in, size_t count);
    float (*largest)(const float *in, size_t count);

    void (*lstm)(const wn_cpu_cell *cell, const wn_gates *gates, float *hidden, float *memory);
    void (*rnn)(const wn_cpu_cell *cell, const wn_gates *gates, float *hidden);
    /* Without `reset`, the state's part of the last gate must be made from gru_reset's result. */
    void (*gru)(const wn_cpu_cell *cell, const wn_gates *gates, float *hidden, bool reset);
    void (*gru_reset)(const wn_cpu_cell *cell, const wn_gates *gates, const float *hidden,
                      float *out);

    /* These move 32-bit elements of any type. out[row][column] is in[row][column] for a copy, and
     * in[column][row] for a transpose. */
    void (*copy)(void *out, const void *in, size_t rows, size_t columns, ptrdiff_t out_stride,
                 ptrdiff_t in_stride);
    void (*transpose)(void *out, const void *in, size_t rows, size_t columns, ptrdiff_t out_stride,
                      ptrdiff_t in_stride);
    /* Fills `columns`, at most a vector, of rows [row, row_end) from lanes of the same rows. */
    void (*shuffle)(float *out, size_t out_stride, size_t columns, size_t row, size_t row_end,
                    const void *const *inputs, const wn_lane_source *sources, size_t count);
    /* Copies and transposes bytes. */
    void (*copy_bytes)(void *out, const void *in, size_t rows, size_t columns, ptrdiff_t out_stride,
                       ptrdiff_t in_stride);
    void (*transpose_bytes)(void *out, const void *in, size_t rows, size_t columns,
                            ptrdiff_t out_stride, ptrdiff_t in_stride);

    /* Multiplies and adds in registers alone, to measure the processor. Returns how many times. */
    double (*spin)(size_t rounds);
} wn_kernels;

extern const wn_kernels wn_kernels_portable, wn_kernels_avx2, wn_kernels_avx512, wn_kernels_neon;
extern const wn_word_kernels wn_quads_avx_vnni, wn_quads_avx512_vnni, wn_quads_neon_dot;
extern const wn_half_kernels wn_halves_neon;
wn_look_up_kernel wn_look_up_avx512_vbmi;

#endif
