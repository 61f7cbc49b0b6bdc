#include "cpu/steps/packing.h"

#include <math.h>
#include <string.h>

#include "base/hasher.h"
#include "base/mapping.h"

static void mix(wn_hasher *hasher, const void *data, size_t size) {
    if (data)
        sha256_update(hasher, size, data);
}

wn_digest wn_packing_key(const wn_packing *packing, const char *form) {
    const wn_weights *weights = &packing->weights;
    size_t sizes[] = {packing->kernels->lanes, packing->kind,           packing->groups,
                      packing->columns,        packing->matrix_stride,  weights->type,
                      weights->column_stride,  weights->channel_stride, weights->channels,
                      weights->tap_count,      weights->quant.count,    weights->joined};
    wn_hasher hasher;
    sha256_init(&hasher);
    mix(&hasher, form, strlen(form) + 1);
    mix(&hasher, sizes, sizeof sizes);
    mix(&hasher, weights->taps, weights->tap_count * sizeof(size_t));
    mix(&hasher, weights->quant.scales, weights->quant.count * sizeof(float));
    mix(&hasher, weights->quant.zero_points, weights->quant.count * sizeof(int32_t));
    mix(&hasher, weights->column_scales, packing->groups * packing->columns * sizeof(float));
    return wn_hasher_finish(&hasher);
}

typedef struct {
    const wn_packing *packing;
    wn_cpu_original original;
    size_t depth, strip; /* the second is 0 unless a matrix goes by strips, of so many columns */
    float *workspace, *spare;
} packer;

/* Where each column is a run of the original, that is used up from its start. */
static void pack_columns(packer *self, const wn_weights *weights, size_t first, float *out,
                         int32_t *sums) {
    const wn_packing *packing = self->packing;
    size_t lanes = packing->kernels->lanes;
    size_t column_bytes = weights->column_stride * wn_type_size(weights->type);
    for (size_t done = 0; done < packing->columns; done += lanes) {
        size_t count = WN_MIN(packing->columns - done, lanes);
        wn_weights_pack(packing->kernels, weights, packing->kind, first + done, count,
                        self->workspace, out + done * self->depth, sums ? sums + done : NULL);
        if (weights->column_stride > 1)
            wn_cpu_store_reach(&self->original,
                               (const char *)weights->data + (first + done + count) * column_bytes);
    }
}

/* Every column of a matrix that lies in rows needs all of it. So the rows are first dealt out to a
 * few strips, each in the place of its packed columns, and then one strip after another is packed.
 */
static void pack_strips(packer *self, const wn_weights *weights, float *out) {
    const wn_packing *packing = self->packing;
    size_t columns = packing->columns, depth = self->depth;
    const float *from = weights->data;
    for (size_t row = 0; row < depth; row++, from += columns) {
        for (size_t first = 0; first < columns; first += self->strip) {
            size_t width = WN_MIN(columns - first, self->strip);
            memcpy(out + first * depth + row * width, from + first, width * sizeof(float));
        }
        wn_cpu_store_reach(&self->original, from + columns);
    }
    for (size_t first = 0; first < columns; first += self->strip) {
        size_t width = WN_MIN(columns - first, self->strip);
        wn_weights strip = wn_weights_of_matrix(self->spare, depth, width, false);
        strip.column_scales = weights->column_scales ? weights->column_scales + first : NULL;
        memcpy(self->spare, out + first * depth, width * depth * sizeof(float));
        wn_weights_pack(packing->kernels, &strip, WN_FLOATS, 0, width, self->workspace,
                        out + first * depth, NULL);
    }
}

/* Dealing starts a huge page in each strip, and packing needs a spare strip. Their sum is least
 * when the two are equal. */
static size_t choose_strip(const wn_packing *packing) {
    enum { LEAST_STRIPS = 3 };
    const wn_weights *weights = &packing->weights;
    size_t bytes = packing->columns * weights->channels * sizeof(float);
    size_t strips = (size_t)sqrt((double)bytes / WN_MAPPING_STRIDE);
    bool in_rows = weights->column_stride == 1 && weights->channels > 1;
    if (!in_rows || packing->kind != WN_FLOATS || weights->type != WAVENN_F32 ||
        strips < LEAST_STRIPS)
        return 0;
    return wn_round_up(wn_divide_up(packing->columns, strips), packing->kernels->lanes);
}

static void pack_group(packer *self, size_t group, float *out, int32_t *sums) {
    const wn_packing *packing = self->packing;
    wn_weights weights = packing->weights;
    const float *matrix = (const float *)weights.data + group * packing->matrix_stride;
    weights.data = matrix;
    if (self->strip)
        pack_strips(self, &weights, out);
    else
        pack_columns(self, &weights, packing->matrix_stride ? 0 : group * packing->columns, out,
                     sums);
    wn_cpu_store_reach(&self->original, matrix + packing->matrix_stride);
}

wn_status wn_pack_constant(const wn_cpu_machine *machine, const wn_value *constant,
                           const wn_packing *packing, float **out_packed, int32_t **out_sums) {
    WN_SCRATCH(scratch);
    packer self = {packing, wn_cpu_store_take(machine, constant),
                   wn_weights_depth(&packing->weights, packing->kind), choose_strip(packing)};
    size_t padded = wn_round_up(packing->columns, packing->kernels->lanes);
    size_t all = packing->groups * padded;
    bool summed = packing->kind == WN_INT8_QUADS || packing->kind == WN_HALF_PAIRS, fresh = false;
    WN_NEW(&scratch, self.workspace, wn_weights_workspace(packing->kernels, &packing->weights));
    WN_NEED(!self.strip || (self.spare = wn_heap_alloc(&(wn_heap){&scratch},
                                                       self.strip * self.depth, sizeof(float))));
    WN_TRY(wn_cpu_store_room(&self.original, wn_packing_key(packing, "columns"),
                             all * (self.depth + summed), out_packed, &fresh));
    int32_t *sums = summed ? (int32_t *)(*out_packed + all * self.depth) : NULL;
    for (size_t group = 0; fresh && self.depth && group < packing->groups; group++)
        pack_group(&self, group, *out_packed + group * padded * self.depth,
                   sums ? sums + group * padded : NULL);
    wn_cpu_store_finish(&self.original);
    if (out_sums)
        *out_sums = sums;
    return WN_OK;
}
