/* Pools and resizes in one or two dimensions. Both are separable: for each output row, the input
 * rows of its window are combined, and then the pixels of that one line. A resize that adds rows
 * goes the other way round, so that it stretches each input row only once. */
#include <math.h>
#include <string.h>

#include "cpu/steps/steps.h"
#include "graph/traits.h"

typedef struct {
    const wn_kernels *kernels;
    wn_axis axes[2];
    int rank;
    size_t batch, channels, scratch, cycles;
    bool adds_rows;
    bool on_bytes, selects; /* the second: no arithmetic is needed */
    wn_byte_scale from, to;
    float *divisors[2]; /* of each window */
    wn_byte_table table;
} resampling;

typedef wn_status axis_planner(wn_arena *arena, const wn_node *node, int index, wn_axis *axis,
                               wn_cpu_window *windows);

static void resample_row(const resampling *self, size_t y, float *line, float *out,
                         const float *in) {
    const wn_axis *down = &self->axes[0], *across = &self->axes[1];
    const wn_cpu_window *window = &down->windows[y];
    size_t width = across->in_size * self->channels;
    const float *combined = in + window->first * width;
    if (window->count != 1 || window->scale != 1) {
        self->kernels->resample(down, y, y + 1, width, line, in);
        combined = line;
    }
    self->kernels->resample(across, 0, across->out_size, self->channels, out, combined);
}

/* Bytes are summed as they are, and divided by the size of their window as they are rounded. */
static void round_row(const resampling *self, size_t y, uint8_t *out, const float *sums) {
    const wn_axis *across = &self->axes[1];
    const float *divisors = self->divisors[1];
    for (size_t x = 0, end = 0; x < across->out_size; x = end) {
        while (end < across->out_size && divisors[end] == divisors[x])
            end++;
        double multiplier =
            self->from.scale / ((double)self->divisors[0][y] * divisors[x] * self->to.scale);
        self->kernels->round_steps(out + x * self->channels, sums + x * self->channels,
                                   (end - x) * self->channels, multiplier, self->to.zero_point);
    }
}

static void resample_byte_row(const resampling *self, size_t y, void *scratch, uint8_t *out,
                              const uint8_t *in) {
    const wn_kernels *kernels = self->kernels;
    const wn_axis *down = &self->axes[0], *across = &self->axes[1];
    size_t width = across->in_size * self->channels;
    if (self->selects) {
        kernels->largest_bytes(down, y, y + 1, width, scratch, in);
        kernels->largest_bytes(across, 0, across->out_size, self->channels, out, scratch);
    } else {
        float *line = scratch, *sums = line + width;
        kernels->sum_bytes(&down->windows[y], width, line, in, self->from.zero_point);
        kernels->resample(across, 0, across->out_size, self->channels, sums, line);
        round_row(self, y, out, sums);
    }
}

/* The scratch memory starts with two stretched input rows, of which `count` are filled. */
typedef struct {
    const char *first;
    size_t count;
} stretched;

static size_t line_bytes(const resampling *self) {
    return self->axes[1].out_size * self->channels *
           (self->on_bytes && self->selects ? 1 : sizeof(float));
}

static void stretch(const resampling *self, void *out, const void *in, float *spare) {
    const wn_axis *across = &self->axes[1];
    if (self->on_bytes && self->selects) {
        self->kernels->largest_bytes(across, 0, across->out_size, self->channels, out, in);
        return;
    }
    if (self->on_bytes) {
        self->kernels->sum_bytes(&(wn_cpu_window){0, 1}, across->in_size * self->channels, spare,
                                 in, self->from.zero_point);
        in = spare;
    }
    self->kernels->resample(across, 0, across->out_size, self->channels, out, in);
}

static void enlarge_row(const resampling *self, size_t y, stretched *held, char *lines, void *out,
                        const char *in) {
    wn_cpu_window window = self->axes[0].windows[y];
    size_t width = self->axes[1].out_size * self->channels, bytes = line_bytes(self);
    size_t pitch = self->axes[1].in_size * self->channels * (self->on_bytes ? 1 : sizeof(float));
    float *spare = (void *)(lines + 2 * wn_round_up(bytes, sizeof(float)));
    in += window.first * pitch;
    if (held->first != in) {
        held->count = held->count == 2 && held->first + pitch == in;
        held->first = in;
        memcpy(lines, lines + bytes, held->count * bytes);
    }
    for (; held->count < window.count; held->count++)
        stretch(self, lines + held->count * bytes, in + held->count * pitch, spare);
    window.first = 0;
    if (self->selects)
        memcpy(out, lines, bytes);
    else
        self->kernels->resample(&(wn_axis){&window}, 0, 1, width, self->on_bytes ? spare : out,
                                (const void *)lines);
    if (self->on_bytes && !self->selects)
        round_row(self, y, out, spare);
}

static void resample_rows(const void *context, size_t first, size_t end, size_t thread) {
    const wn_cpu_step *step = context;
    const resampling *self = step->state;
    const wn_axis *down = &self->axes[0], *across = &self->axes[1];
    stretched held = {0};
    for (size_t row = first, count = 1; row < end; row += count) {
        size_t y = row % down->out_size, item = row / down->out_size;
        size_t element = self->on_bytes ? 1 : sizeof(float), pixel = self->channels * element;
        const void *in =
            (const char *)step->inputs[0] + item * down->in_size * across->in_size * pixel;
        void *out = (char *)step->outputs[0] + row * across->out_size * pixel;
        void *scratch = wn_thread_scratch(step, self->scratch, thread);
        if (self->adds_rows) {
            enlarge_row(self, y, &held, scratch, out, in);
        } else if (self->on_bytes) {
            resample_byte_row(self, y, scratch, out, in);
        } else if (self->rank == 2) {
            resample_row(self, y, scratch, out, in);
        } else {
            count = WN_MIN(end - row, down->out_size - y);
            self->kernels->resample(down, y, y + count, self->channels, out, in);
        }
        wn_run_table(self->kernels, &self->table, out, across->out_size, self->channels,
                     self->channels);
    }
}

static wn_status run(const wn_cpu_step *step) {
    const resampling *self = step->state;
    wn_cpu_share(step->machine, resample_rows, step, self->batch * self->axes[0].out_size,
                 self->cycles);
    return WN_OK;
}

static wn_status prepare_bytes(wn_arena *arena, const wn_cpu_step *step, resampling *self) {
    self->kernels = &step->machine->kernels;
    self->on_bytes = true;
    self->from = wn_cpu_byte_scale(step->node, 0);
    self->to = wn_cpu_byte_scale(step->node, 1);
    self->table = wn_cpu_table(step->node);
    for (int i = 0; i < 2; i++) {
        wn_cpu_window *windows = (wn_cpu_window *)self->axes[i].windows;
        WN_NEW(arena, self->divisors[i], self->axes[i].out_size);
        for (size_t at = 0; at < self->axes[i].out_size; at++) {
            self->divisors[i][at] = rintf(1 / windows[at].scale);
            windows[at].scale = 1;
        }
    }
    return WN_OK;
}

static wn_status prepare(wn_arena *arena, wn_cpu_step *step, axis_planner *plan_axis) {
    const wn_shape *in = &step->node->inputs[0]->shape, *out = &step->node->outputs[0]->shape;
    resampling *self;
    WN_NEW(arena, self, 1);
    self->rank = in->rank - 2;
    self->batch = (size_t)in->dims[0];
    self->channels = (size_t)in->dims[in->rank - 1];
    self->kernels = wn_kernels_for(step->machine, self->channels);
    self->cycles = (wn_shape_count(in) + wn_shape_count(out)) / 2;
    self->axes[1] = (wn_axis){.in_size = 1, .out_size = 1};
    WN_NEED(self->axes[1].windows =
                wn_arena_copy(arena, &(wn_cpu_window){0, 1, NULL, 1}, sizeof(wn_cpu_window)));
    for (int i = 0; i < self->rank; i++) {
        wn_cpu_window *windows;
        WN_NEW(arena, windows, (size_t)out->dims[1 + i]);
        self->axes[i] = (wn_axis){windows, (size_t)in->dims[1 + i], (size_t)out->dims[1 + i]};
        WN_TRY(plan_axis(arena, step->node, i, &self->axes[i], windows));
    }
    self->selects = wn_selects(step->node);
    self->adds_rows = step->node->op == WN_OP_Resize && self->rank == 2 &&
                      self->axes[0].out_size > self->axes[0].in_size;
    size_t pixels = self->axes[1].in_size + (self->adds_rows ? 2 * self->axes[1].out_size : 0);
    if (wn_cpu_on_bytes(step->node)) {
        pixels += self->axes[1].out_size;
        WN_TRY(prepare_bytes(arena, step, self));
    }
    self->scratch = wn_reserve_scratch(step, pixels * self->channels * sizeof(float));
    step->state = self;
    step->run = run;
    return WN_OK;
}

/* How many of the taps from `start` lie before `end`. */
static int64_t taps_before(int64_t end, int64_t start, int64_t taps) {
    return WN_MIN(taps, WN_MAX(end - start, 0));
}

static wn_status plan_pool_axis(wn_arena *arena, const wn_node *node, int index, wn_axis *axis,
                                wn_cpu_window *windows) {
    (void)arena;
    size_t i = (size_t)index, rank = (size_t)node->inputs[0]->shape.rank - 2;
    int64_t taps = wn_node_int_at(node, "kernel_shape", i, 1), size = (int64_t)axis->in_size;
    int64_t stride = wn_node_int_at(node, "strides", i, 1);
    int64_t start = -wn_node_int_at(node, "pads", i, 0);
    int64_t padded_end = size + wn_node_int_at(node, "pads", rank + i, 0);
    bool count_pads = wn_node_int(node, "count_include_pad", 0);
    axis->maximum = node->op == WN_OP_MaxPool;
    for (size_t position = 0; position < axis->out_size; position++, start += stride) {
        int64_t skipped = taps_before(0, start, taps);
        int64_t count = taps_before(size, start, taps) - skipped;
        int64_t divisor = count_pads ? taps_before(padded_end, start, taps) : count;
        windows[position] = (wn_cpu_window){(size_t)(start + skipped), (size_t)count, NULL,
                                            axis->maximum ? 1 : 1 / (float)divisor};
    }
    return WN_OK;
}

static void run_rows(const wn_cpu_step *step, size_t first, size_t end) {
    resample_rows(step, first, end, 0);
}

wn_status wn_cpu_prepare_pool(wn_arena *arena, wn_cpu_step *step) {
    const wn_node *node = step->node;
    const int64_t *in = node->inputs[0]->shape.dims;
    wn_row_window window = {(size_t)in[1], wn_node_int(node, "strides", 1),
                            wn_node_int(node, "pads", 0), wn_node_int(node, "kernel_shape", 1)};
    if (in[0] == 1)
        step->rowwise =
            (wn_rowwise){run_rows, (size_t)node->outputs[0]->shape.dims[1], 1, 2, window};
    return prepare(arena, step, plan_pool_axis);
}

/* Where an output position lies among the inputs. */
static double source_of(const wn_node *node, int index, const wn_axis *axis, double position) {
    static const char mode[] = "coordinate_transformation_mode";
    const wn_value *scales = wn_node_input(node, 2);
    double in = (double)axis->in_size, out = (double)axis->out_size;
    double scale = scales ? ((const float *)scales->data)[2 + index] : out / in;
    if (wn_cpu_text_is(node, mode, "", "asymmetric"))
        return position / scale;
    if (wn_cpu_text_is(node, mode, "", "align_corners"))
        return out > 1 ? position * (in - 1) / (out - 1) : 0;
    if (wn_cpu_text_is(node, mode, "", "pytorch_half_pixel") && out == 1)
        return 0;
    return (position + 0.5) / scale - 0.5;
}

/* A float cannot hold a scale such as 4/3, so a position that is all but a tie counts as one. */
static double nearest(const wn_node *node, double source) {
    double halves = rint(2 * source);
    if (fabs(2 * source - halves) < 2e-7 * fmax(fabs(source), 1))
        source = halves / 2;
    if (wn_cpu_text_is(node, "nearest_mode", "", "floor"))
        return floor(source);
    if (wn_cpu_text_is(node, "nearest_mode", "", "ceil"))
        return ceil(source);
    return wn_cpu_text_is(node, "nearest_mode", "", "round_prefer_ceil") ? floor(source + 0.5)
                                                                         : ceil(source - 0.5);
}

static wn_status plan_resize_axis(wn_arena *arena, const wn_node *node, int index, wn_axis *axis,
                                  wn_cpu_window *windows) {
    bool linear = wn_cpu_text_is(node, "mode", "nearest", "linear");
    float *weights;
    WN_NEW(arena, weights, linear ? 2 * axis->out_size : 0);
    for (size_t position = 0; position < axis->out_size; position++) {
        double source = source_of(node, index, axis, (double)position);
        source = fmin(fmax(linear ? source : nearest(node, source), 0), (double)axis->in_size - 1);
        double part = source - floor(source);
        windows[position] = (wn_cpu_window){(size_t)source, part > 0 ? 2 : 1, NULL, 1};
        if (linear) {
            windows[position].weights = &weights[2 * position];
            weights[2 * position] = (float)(1 - part);
            weights[2 * position + 1] = (float)part;
        }
    }
    return WN_OK;
}

wn_status wn_cpu_prepare_resize(wn_arena *arena, wn_cpu_step *step) {
    return prepare(arena, step, plan_resize_axis);
}
