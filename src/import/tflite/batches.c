/* The phases of a picture as a batch, and back. That is how TensorFlow dilates a convolution. */
#include "import/tflite/job.h"

/* A picture, or a row as a picture of width 1, and the blocks that it is cut into. */
typedef struct {
    int64_t sides[2], blocks[2], margins[2][2], channels;
} tiling;

static wn_status tiling_of(const wn_lite_job *job, tiling *out_tiling) {
    const wn_shape *shape = &job->inputs[0]->shape;
    wn_lite_list blocks, margins;
    WN_TRY(wn_lite_list_at(job, 1, &blocks));
    WN_TRY(wn_lite_list_at(job, 2, &margins));
    if (blocks.count < 1 || blocks.count > 2 || shape->rank != (int)blocks.count + 2 ||
        margins.count != 2 * blocks.count || !wn_shape_is_fixed(shape))
        return wn_fail(WAVENN_UNSUPPORTED, "its input is no row or picture of a fixed size");
    *out_tiling = (tiling){{1, 1}, {1, 1}, .channels = shape->dims[shape->rank - 1]};
    for (size_t side = 0; side < blocks.count; side++) {
        out_tiling->sides[side] = shape->dims[1 + side];
        out_tiling->blocks[side] = blocks.items[side];
        out_tiling->margins[side][0] = margins.items[2 * side];
        out_tiling->margins[side][1] = margins.items[2 * side + 1];
        if (blocks.items[side] < 1)
            return wn_fail(WAVENN_INVALID, "its blocks are empty");
    }
    return WN_OK;
}

static wn_value *picture_of(wn_lite_job *job) {
    wn_value *x = wn_lite_real(job, 0);
    return job->inputs[0]->shape.rank == 3
               ? WN_LITE_EMIT(job, Unsqueeze, WN_IN(x, WN_LITE_INTS(job, 2)))
               : x;
}

static wn_status give_tiled(wn_lite_job *job, wn_value *picture) {
    if (job->inputs[0]->shape.rank == 3)
        picture = WN_LITE_EMIT(job, Squeeze, WN_IN(picture, WN_LITE_INTS(job, 2)));
    wn_lite_give(job, 0, picture);
    return WN_OK;
}

wn_status wn_lite_space_to_batch(wn_lite_job *job) {
    tiling form = {0};
    int64_t cells[2];
    WN_TRY(tiling_of(job, &form));
    for (int side = 0; side < 2; side++)
        cells[side] =
            (form.sides[side] + form.margins[side][0] + form.margins[side][1]) / form.blocks[side];
    wn_value *pads = WN_LITE_INTS(job, 0, form.margins[0][0], form.margins[1][0], 0, 0,
                                  form.margins[0][1], form.margins[1][1], 0);
    wn_value *x = WN_LITE_EMIT(job, Pad, WN_IN(picture_of(job), pads));
    x = WN_LITE_EMIT(job, Reshape,
                     WN_IN(x, WN_LITE_INTS(job, 0, cells[0], form.blocks[0], cells[1],
                                           form.blocks[1], form.channels)));
    x = WN_LITE_EMIT(job, Transpose, WN_IN(x), WN_INTS("perm", 2, 4, 0, 1, 3, 5));
    x = WN_LITE_EMIT(job, Reshape,
                     WN_IN(x, WN_LITE_INTS(job, -1, cells[0], cells[1], form.channels)));
    return give_tiled(job, x);
}

static bool have_one_grid(const wn_lite_tensor *a, const wn_lite_tensor *b) {
    return a->type == b->type && a->grid.count == b->grid.count &&
           (!a->grid.count || (a->grid.scales[0] == b->grid.scales[0] &&
                               a->grid.zero_points[0] == b->grid.zero_points[0]));
}

/* If the job ends a dilated convolution, this gives its result as one. The three steps' own nodes
 * are then left to those who read them. */
static wn_status end_dilation(const wn_lite_job *job, const tiling *after, bool *out_done) {
    const wn_lite_job *conv = job->inputs[0]->writer;
    const wn_lite_job *start = conv && wn_lite_can_dilate(conv) ? conv->inputs[0]->writer : NULL;
    tiling before = {0};
    int64_t pads[4];
    if (!start || start->translator != wn_lite_space_to_batch ||
        !have_one_grid(start->inputs[0], start->outputs[0]) ||
        !have_one_grid(job->inputs[0], job->outputs[0]))
        return WN_OK;
    WN_TRY(tiling_of(start, &before));
    for (int i = 0; i < 4; i++) {
        pads[i] = before.margins[i % 2][i / 2] - after->margins[i % 2][i / 2];
        if (pads[i] < 0 || before.blocks[i % 2] != after->blocks[i % 2])
            return WN_OK;
    }
    wn_lite_job whole = *conv;
    whole.inputs = (wn_lite_tensor *[]){start->inputs[0], conv->inputs[1], wn_lite_input(conv, 2)};
    whole.input_count = 3;
    whole.outputs = job->outputs;
    *out_done = true;
    return wn_lite_dilate(&whole, before.blocks, pads);
}

wn_status wn_lite_batch_to_space(wn_lite_job *job) {
    tiling form = {0};
    bool is_done = false;
    WN_TRY(tiling_of(job, &form));
    WN_TRY(end_dilation(job, &form, &is_done));
    if (is_done)
        return WN_OK;
    const int64_t *sides = form.sides, *blocks = form.blocks;
    wn_value *x =
        WN_LITE_EMIT(job, Reshape,
                     WN_IN(picture_of(job), WN_LITE_INTS(job, blocks[0], blocks[1], -1, sides[0],
                                                         sides[1], form.channels)));
    x = WN_LITE_EMIT(job, Transpose, WN_IN(x), WN_INTS("perm", 2, 3, 0, 4, 1, 5));
    x = WN_LITE_EMIT(
        job, Reshape,
        WN_IN(x, WN_LITE_INTS(job, 0, sides[0] * blocks[0], sides[1] * blocks[1], form.channels)));
    wn_value *starts = WN_LITE_INTS(job, form.margins[0][0], form.margins[1][0]);
    wn_value *ends = WN_LITE_INTS(job, sides[0] * blocks[0] - form.margins[0][1],
                                  sides[1] * blocks[1] - form.margins[1][1]);
    return give_tiled(job,
                      WN_LITE_EMIT(job, Slice, WN_IN(x, starts, ends, WN_LITE_INTS(job, 1, 2))));
}
