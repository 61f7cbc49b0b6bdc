/* AFC1: a mask's parameters behind a header whose hash covers all that gives them meaning. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/hasher.h"
#include "tasks/denoise/mask.h"

enum { SCHEMA = 1, MOST_FILE_BYTES = 1 << 20 };

typedef struct __attribute__((packed)) {
    int8_t weights[WN_BINS];
    float scales[WN_BINS];
    int32_t biases[WN_BINS];
    float accumulator_scales[WN_BINS];
} parameters;

typedef struct __attribute__((packed)) {
    char magic[4];
    uint32_t schema, width, input_type, granularity;
    float input_scale;
    int32_t input_zero;
    float logit_scale;
    int32_t logit_zero;
    uint8_t contract[SHA256_DIGEST_SIZE];
    parameters parameters;
} layout;

_Static_assert(sizeof(layout) == WN_AFC1_BYTES, "AFC1 has a fixed size");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "AFC1 is little-endian");

static const uint8_t built_in[] = {
#include "denoise/built_in.inc"
};

static layout lay_out(const wn_mask *mask) {
    layout file = {.magic = "AFC1",
                   .schema = SCHEMA,
                   .width = WN_BINS,
                   .input_type = mask->input_type,
                   .granularity = mask->per_channel,
                   .input_scale = WN_MASK_FEATURE_SCALE,
                   .input_zero = wn_mask_input_zero(mask),
                   .logit_scale = WN_MASK_LOGIT_SCALE,
                   .logit_zero = WN_MASK_ZERO};
    memcpy(file.parameters.weights, mask->weights, sizeof mask->weights);
    memcpy(file.parameters.scales, mask->scales, sizeof mask->scales);
    memcpy(file.parameters.biases, mask->biases, sizeof mask->biases);
    memcpy(file.parameters.accumulator_scales, mask->accumulator_scales,
           sizeof mask->accumulator_scales);
    wn_erf_table table = wn_mask_erf_table();
    wn_hasher hash;
    sha256_init(&hash);
    sha256_update(&hash, offsetof(layout, contract), (const uint8_t *)&file);
    sha256_update(&hash, sizeof file.parameters, (const uint8_t *)&file.parameters);
    sha256_update(&hash, sizeof table.bytes, table.bytes);
    wn_hasher_bytes(&hash, file.contract);
    return file;
}

wn_digest wn_mask_contract(const wn_mask *mask) {
    layout file = lay_out(mask);
    wn_digest digest;
    for (size_t i = 0; i < sizeof file.contract; i++)
        snprintf(digest.hex + 2 * i, 3, "%02x", file.contract[i]);
    return digest;
}

wn_afc1 wn_mask_encode(const wn_mask *mask) {
    layout file = lay_out(mask);
    wn_afc1 afc1;
    memcpy(afc1.bytes, &file, sizeof file);
    return afc1;
}

static wn_status check_header(const layout *file) {
    if (file->schema != SCHEMA)
        return wn_fail(WAVENN_UNSUPPORTED, "its schema is %u, and this wavenn reads %d",
                       file->schema, SCHEMA);
    if (file->width != WN_BINS)
        return wn_fail(WAVENN_INVALID, "its width is %u, not %d", file->width, WN_BINS);
    if (file->input_type != WAVENN_U8 && file->input_type != WAVENN_I8)
        return wn_fail(WAVENN_INVALID, "its input type %u is neither U8 nor I8", file->input_type);
    if (file->granularity > 1)
        return wn_fail(WAVENN_INVALID, "its granularity %u is neither 0 nor 1", file->granularity);
    return WN_OK;
}

static wn_status check_bin(const wn_mask *mask, int bin) {
    float scale = mask->scales[bin];
    if (mask->weights[bin] == INT8_MIN)
        return wn_fail(WAVENN_INVALID, "the weight -128 is not symmetric");
    if (!(scale > 0) || !isnormal(wn_mask_multiplier(mask, bin)))
        return wn_fail(WAVENN_INVALID, "the scales are not positive and finite");
    if (!mask->per_channel && scale != mask->scales[0])
        return wn_fail(WAVENN_INVALID, "the scale differs, but the weights are per-tensor");
    if (mask->accumulator_scales[bin] != WN_MASK_FEATURE_SCALE * scale)
        return wn_fail(WAVENN_INVALID, "the accumulator's scale is not the product of the others");
    if (fabs((double)mask->biases[bin]) > INT32_MAX - WN_MASK_ZERO * INT8_MAX)
        return wn_fail(WAVENN_INVALID, "the bias can overflow the accumulator");
    return WN_OK;
}

wn_status wn_mask_decode(wn_bytes afc1, wn_mask *out_mask) {
    layout file;
    if (afc1.size < sizeof file.magic || memcmp(afc1.data, "AFC1", sizeof file.magic) != 0)
        return wn_fail(WAVENN_INVALID, "not an AFC1 file; `wavenn mask export` writes one");
    if (afc1.size != sizeof file)
        return wn_fail(WAVENN_INVALID, "it has %zu bytes, not %zu", afc1.size, sizeof file);
    memcpy(&file, afc1.data, sizeof file);
    WN_TRY(check_header(&file));
    wn_mask mask = {(wn_type)file.input_type, file.granularity};
    memcpy(mask.weights, file.parameters.weights, sizeof mask.weights);
    memcpy(mask.scales, file.parameters.scales, sizeof mask.scales);
    memcpy(mask.biases, file.parameters.biases, sizeof mask.biases);
    memcpy(mask.accumulator_scales, file.parameters.accumulator_scales,
           sizeof mask.accumulator_scales);
    for (int bin = 0; bin < WN_BINS; bin++)
        WN_TRY(wn_context(check_bin(&mask, bin), "bin %d", bin));
    wn_afc1 expected = wn_mask_encode(&mask);
    if (memcmp(afc1.data, expected.bytes, offsetof(layout, contract)) != 0)
        return wn_fail(WAVENN_INVALID, "its scales or zero points are not those of schema 1");
    if (memcmp(afc1.data, expected.bytes, sizeof expected.bytes) != 0)
        return wn_fail(WAVENN_INVALID, "its contract hash does not match; export it again");
    *out_mask = mask;
    return WN_OK;
}

wn_status wn_mask_read(const char *path, wn_mask *out_mask) {
    WN_SCRATCH(scratch);
    wn_bytes afc1 = {built_in, sizeof built_in};
    if (path)
        WN_TRY(wn_file_read(&scratch, path, MOST_FILE_BYTES, &afc1));
    return wn_context(wn_mask_decode(afc1, out_mask), "%s", path ? path : "the built-in mask");
}
