#include "import/tflite/operators.h"

#include <string.h>

enum { OLD_CODE, CUSTOM_NAME, CODE = 3 };
enum { CUSTOM = 32 };

static const wn_lite_operator built_in[] = {
#define WN_LITE(code, name, translator, op, inputs, kind)                                          \
    [code] = {#name, wn_lite_##translator, WN_OP_##op, inputs, WN_LITE_##kind},
#include "import/tflite/operators.def"
#undef WN_LITE
};

static const wn_lite_operator custom[] = {
    {"TFLite_Detection_PostProcess", wn_lite_detections, WN_OP_NonMaxSuppression, 3},
    {"Convolution2DTransposeBias", wn_lite_deconv_with_bias, WN_OP_ConvTranspose, 3}};

// clang-format off
static const char *const lacking[] = {
    [10] = "HASHTABLE_LOOKUP", [12] = "L2_POOL_2D", [15] = "LSH_PROJECTION", [16] = "LSTM",
    [24] = "RNN", [27] = "SVDF", [29] = "CONCAT_EMBEDDINGS", [30] = "SKIP_GRAM", [31] = "CALL",
    [33] = "EMBEDDING_LOOKUP_SPARSE", [35] = "UNIDIRECTIONAL_SEQUENCE_RNN",
    [46] = "BIDIRECTIONAL_SEQUENCE_RNN", [51] = "DELEGATE", [52] = "BIDIRECTIONAL_SEQUENCE_LSTM",
    [68] = "SPARSE_TO_DENSE", [80] = "FAKE_QUANT", [103] = "UNIQUE", [110] = "RANK",
    [112] = "REVERSE_SEQUENCE", [113] = "MATRIX_DIAG", [115] = "MATRIX_SET_DIAG", [118] = "IF",
    [119] = "WHILE", [122] = "SCATTER_ND", [125] = "SEGMENT_SUM", [129] = "CALL_ONCE",
    [132] = "CONV_3D", [136] = "HASHTABLE", [137] = "HASHTABLE_FIND", [138] = "HASHTABLE_IMPORT",
    [139] = "HASHTABLE_SIZE", [141] = "CONV_3D_TRANSPOSE", [142] = "VAR_HANDLE",
    [143] = "READ_VARIABLE", [144] = "ASSIGN_VARIABLE", [145] = "BROADCAST_ARGS",
    [146] = "RANDOM_STANDARD_NORMAL", [147] = "BUCKETIZE", [148] = "RANDOM_UNIFORM",
    [149] = "MULTINOMIAL", [151] = "DYNAMIC_UPDATE_SLICE", [153] = "UNSORTED_SEGMENT_PROD",
    [154] = "UNSORTED_SEGMENT_MAX", [155] = "UNSORTED_SEGMENT_SUM", [156] = "ATAN2",
    [157] = "UNSORTED_SEGMENT_MIN", [159] = "BITCAST", [160] = "BITWISE_XOR", [161] = "RIGHT_SHIFT",
    [162] = "STABLEHLO_LOGISTIC", [163] = "STABLEHLO_ADD", [164] = "STABLEHLO_DIVIDE",
    [165] = "STABLEHLO_MULTIPLY", [166] = "STABLEHLO_MAXIMUM", [167] = "STABLEHLO_RESHAPE",
    [168] = "STABLEHLO_CLAMP", [169] = "STABLEHLO_CONCATENATE",
    [170] = "STABLEHLO_BROADCAST_IN_DIM", [171] = "STABLEHLO_CONVOLUTION",
    [172] = "STABLEHLO_SLICE", [173] = "STABLEHLO_CUSTOM_CALL", [174] = "STABLEHLO_REDUCE",
    [175] = "STABLEHLO_ABS", [176] = "STABLEHLO_AND", [177] = "STABLEHLO_COSINE",
    [178] = "STABLEHLO_EXPONENTIAL", [179] = "STABLEHLO_FLOOR", [180] = "STABLEHLO_LOG",
    [181] = "STABLEHLO_MINIMUM", [182] = "STABLEHLO_NEGATE", [183] = "STABLEHLO_OR",
    [184] = "STABLEHLO_POWER", [185] = "STABLEHLO_REMAINDER", [186] = "STABLEHLO_RSQRT",
    [187] = "STABLEHLO_SELECT", [188] = "STABLEHLO_SUBTRACT", [189] = "STABLEHLO_TANH",
    [190] = "STABLEHLO_SCATTER", [191] = "STABLEHLO_COMPARE", [192] = "STABLEHLO_CONVERT",
    [193] = "STABLEHLO_DYNAMIC_SLICE", [194] = "STABLEHLO_DYNAMIC_UPDATE_SLICE",
    [195] = "STABLEHLO_PAD", [196] = "STABLEHLO_IOTA", [197] = "STABLEHLO_DOT_GENERAL",
    [198] = "STABLEHLO_REDUCE_WINDOW", [199] = "STABLEHLO_SORT", [200] = "STABLEHLO_WHILE",
    [201] = "STABLEHLO_GATHER", [202] = "STABLEHLO_TRANSPOSE", [203] = "DILATE",
    [204] = "STABLEHLO_RNG_BIT_GENERATOR", [205] = "REDUCE_WINDOW", [206] = "STABLEHLO_COMPOSITE",
    [207] = "STABLEHLO_SHIFT_LEFT", [208] = "STABLEHLO_CBRT", [209] = "STABLEHLO_CASE"};
// clang-format on

/* Codes outgrew a byte, and old files have only that. */
wn_status wn_lite_operator_of(wn_arena *arena, wn_flat code, wn_lite_operator *out_operator) {
    size_t number = WN_MAX((uint32_t)wn_flat_int(code, CODE, 0), wn_flat_byte(code, OLD_CODE));
    *out_operator = number < WN_COUNT(built_in) ? built_in[number] : (wn_lite_operator){0};
    if (number == CUSTOM) {
        out_operator->name = wn_flat_text(code, CUSTOM_NAME);
        for (size_t i = 0; i < WN_COUNT(custom); i++)
            if (strcmp(out_operator->name, custom[i].name) == 0)
                *out_operator = custom[i];
    } else if (number < WN_COUNT(lacking) && lacking[number]) {
        out_operator->name = lacking[number];
    } else if (!out_operator->name) {
        WN_NEED(out_operator->name = wn_arena_printf(arena, "built-in operator %zu", number));
    }
    return wn_name_check(out_operator->name);
}
