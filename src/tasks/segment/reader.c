/* A segmenter's mask, at the size of the photo or the frame.
 *
 * Where the four cells around a pixel have one class, so have their interpolated scores. Only on
 * the borders between classes are those worked out. */
#include "tasks/reader.h"

#include <math.h>

#include "session/session.h"
#include "tasks/labels.h"
#include "tasks/segment/mask.h"

/* The frame's pixels from `start` up to `end` lie between the cells `near` and `far`. */
typedef struct {
    int start, end;
    size_t near, far;
} span;

typedef struct {
    span *spans;
    size_t count;
    float *shares; /* of the far cell, for each pixel */
} axis;

typedef struct {
    wn_mask_layout layout;
    double min_score;
    uint16_t *cells; /* the class of each of the output's pixels */

    /* Of the output that is being read. */
    const wn_tensor *output;
    wn_steps steps;
    bool has_numbers;
    double threshold; /* for one channel of scores, as they are stored */

    /* For frames of one size. */
    wn_arena sized;
    wn_image_size size;
    axis columns, rows;
    uint16_t *mask;
} segmenter;

static wn_status fit(const wn_task *task, wavenn_session *session,
                     const wavenn_reporter *reporter) {
    return wn_preparation_settle(task->options, wn_session_graph(session),
                                 wn_session_input_ports(session), &wn_segmenter_training, reporter);
}

/* Integers with no steps are class numbers, however narrow. */
static wn_status lay_out(wn_outputs outputs, wn_image_size input, wn_mask_layout *out_layout) {
    const wn_tensor *output = outputs.items;
    wn_tensor real = {output->name, WAVENN_F32, output->shape};
    if (wn_shape_is_fixed(&real.shape) && wn_mask_lay_out(&real, input, out_layout) &&
        out_layout->channels < WAVENN_UNSEEN)
        return WN_OK;
    return wn_fail(WAVENN_INVALID,
                   "output '%s', %s %s, cannot be read as a mask of the photo; `wavenn run` takes "
                   "models of other kinds",
                   output->name, wn_type_name(output->type), wn_shape_text(&output->shape).text);
}

static bool has_integers(wn_outputs outputs) {
    return !wn_type_is_float(outputs.items->type) && !outputs.steps->scale;
}

static void release(void *object) {
    wn_arena_release(&((segmenter *)object)->sized);
}

static wn_status open_segmenter(wn_arena *arena, const wn_reader_model *model,
                                wn_reading *out_reading) {
    segmenter *self;
    WN_NEW(arena, self, 1);
    WN_TRY(wn_arena_defer(arena, release, self));
    WN_TRY(lay_out(model->outputs, wn_photo_input_size(model->options), &self->layout));
    WN_NEW(arena, self->cells, self->layout.pixels);
    self->min_score = model->limits.min_score ? model->limits.min_score : 0.5;
    size_t channels = self->layout.channels;
    wn_classes classes = {channels > 1 ? channels : 0, .may_omit_background = channels == 1};
    WN_TRY(wn_labels_find(arena, model->options, model->graph, classes, model->reporter,
                          &out_reading->labels));
    out_reading->state = self;
    out_reading->class_count = classes.count;
    return WN_OK;
}

/* The frame's `side` is `scaled` long in the input, where it starts at `origin`. */
static wn_status plan_axis(wn_arena *arena, int side, int scaled, int origin, int input, int cells,
                           axis *out_axis) {
    *out_axis = (axis){0};
    WN_NEW(arena, out_axis->spans, (size_t)cells);
    WN_NEW(arena, out_axis->shares, (size_t)side);
    for (int i = 0; i < side; i++) {
        double in_input = (i + 0.5) * scaled / side + origin;
        if (in_input < 0 || in_input > input)
            continue;
        double at = fmin(fmax(in_input * cells / input - 0.5, 0), cells - 1);
        size_t near = (size_t)at;
        if (!out_axis->count || out_axis->spans[out_axis->count - 1].near != near)
            out_axis->spans[out_axis->count++] =
                (span){i, i, near, WN_MIN(near + 1, (size_t)cells - 1)};
        out_axis->spans[out_axis->count - 1].end = i + 1;
        out_axis->shares[i] = (float)(at - floor(at));
    }
    return WN_OK;
}

static wn_status resize(segmenter *self, wn_image_size size, wn_placing placing) {
    wn_arena *arena = &self->sized;
    size_t pixels = (size_t)size.width * (size_t)size.height;
    self->size = (wn_image_size){0};
    wn_arena_release(arena);
    WN_TRY(plan_axis(arena, size.width, placing.scaled.width, placing.left, placing.input.width,
                     self->layout.size.width, &self->columns));
    WN_TRY(plan_axis(arena, size.height, placing.scaled.height, placing.top, placing.input.height,
                     self->layout.size.height, &self->rows));
    WN_NEW(arena, self->mask, pixels);
    for (size_t i = 0; i < pixels; i++)
        self->mask[i] = WAVENN_UNSEEN;
    self->size = size;
    return WN_OK;
}

/* As it is stored, which keeps the order. One channel competes with its threshold, as class 1. */
static inline double score_at(const segmenter *self, size_t cell, size_t class) {
    size_t channels = self->layout.channels, step = self->layout.channel_step;
    if (channels == 1)
        return class ? wn_score_at(self->output, cell) : self->threshold;
    return wn_score_at(self->output, step == 1 ? cell * channels + class : class * step + cell);
}

/* One channel holds class numbers, probabilities or logits. */
static void study_channel(segmenter *self, wn_outputs outputs) {
    bool are_probabilities = true, are_whole = true;
    wn_steps steps = self->steps = *outputs.steps;
    for (size_t cell = 0; cell < self->layout.pixels; cell++) {
        double real = wn_steps_real(steps, wn_score_at(self->output, cell));
        are_probabilities &= wn_is_stepped_probability(real, steps.scale);
        are_whole &= real >= 0 && real == rint(real);
    }
    self->has_numbers = has_integers(outputs) || (are_whole && !are_probabilities);
    double least =
        are_probabilities ? self->min_score : log(self->min_score / (1 - self->min_score));
    self->threshold = steps.scale ? least / steps.scale + steps.zero : least;
}

static uint16_t class_of_cell(const segmenter *self, size_t cell) {
    if (self->has_numbers) {
        double number = wn_steps_real(self->steps, wn_score_at(self->output, cell));
        return number >= 0 && number < WAVENN_UNSEEN ? (uint16_t)number : WAVENN_UNSEEN;
    }
    size_t best = 0, count = WN_MAX(self->layout.channels, 2);
    double highest = score_at(self, cell, 0);
    for (size_t class = 1; class < count; class ++) {
        double score = score_at(self, cell, class);
        best = score > highest ? class : best;
        highest = WN_MAX(score, highest);
    }
    return (uint16_t)best;
}

enum { CORNERS = 4 };

/* The pixels between four cells, each of which offers its class. Class numbers have no scores, so
 * there each cell votes for its own. */
static void draw_border(const segmenter *self, const size_t *cells, span rows, span columns) {
    uint16_t classes[CORNERS];
    float scores[CORNERS][CORNERS];
    for (int i = 0; i < CORNERS; i++)
        classes[i] = self->cells[cells[i]];
    for (int i = 0; i < CORNERS; i++)
        for (int k = 0; k < CORNERS; k++)
            scores[i][k] = self->has_numbers ? (float)(classes[k] == classes[i])
                                             : (float)score_at(self, cells[k], classes[i]);
    for (int y = rows.start; y < rows.end; y++) {
        float down = self->rows.shares[y], left[CORNERS], rise[CORNERS];
        for (int i = 0; i < CORNERS; i++) {
            left[i] = scores[i][0] + down * (scores[i][2] - scores[i][0]);
            rise[i] = scores[i][1] + down * (scores[i][3] - scores[i][1]) - left[i];
        }
        uint16_t *line = self->mask + (size_t)y * (size_t)self->size.width;
        for (int x = columns.start; x < columns.end; x++) {
            float across = self->columns.shares[x];
            int best = 0;
            for (int i = 1; i < CORNERS; i++)
                if (left[i] + across * rise[i] > left[best] + across * rise[best])
                    best = i;
            line[x] = classes[best];
        }
    }
}

static void fill(const segmenter *self, span rows, int start, int end, uint16_t class) {
    for (int y = rows.start; y < rows.end; y++) {
        uint16_t *line = self->mask + (size_t)y * (size_t)self->size.width;
        for (int x = start; x < end; x++)
            line[x] = class;
    }
}

/* Neighbouring spans of one class are filled at once. */
static void draw_rows(const segmenter *self, span rows) {
    size_t width = (size_t)self->layout.size.width, upper = rows.near * width;
    size_t lower = rows.far * width;
    int start = 0, end = 0;
    uint16_t waiting = 0;
    for (size_t i = 0; i < self->columns.count; i++) {
        span columns = self->columns.spans[i];
        size_t cells[CORNERS] = {upper + columns.near, upper + columns.far, lower + columns.near,
                                 lower + columns.far};
        uint16_t class = self->cells[cells[0]];
        if (class != self->cells[cells[1]] || class != self->cells[cells[2]] ||
            class != self->cells[cells[3]]) {
            draw_border(self, cells, rows, columns);
            continue;
        }
        if (columns.start != end || class != waiting) {
            fill(self, rows, start, end, waiting);
            start = columns.start;
            waiting = class;
        }
        end = columns.end;
    }
    fill(self, rows, start, end, waiting);
}

static wn_status read_mask(const wn_reading *reading, wn_outputs outputs, wn_placing placing,
                           wavenn_vision_result *result) {
    segmenter *self = reading->state;
    self->output = outputs.items;
    if (wn_shape_count(&self->output->shape) != self->layout.pixels * self->layout.channels)
        return wn_fail(WAVENN_INVALID, "output '%s' has changed its shape to %s",
                       self->output->name, wn_shape_text(&self->output->shape).text);
    WN_TRY(wn_reader_check_finite(self->output));
    if (result->width != self->size.width || result->height != self->size.height)
        WN_TRY(resize(self, (wn_image_size){result->width, result->height}, placing));
    if (self->layout.channels == 1)
        study_channel(self, outputs);
    for (size_t cell = 0; cell < self->layout.pixels; cell++)
        self->cells[cell] = class_of_cell(self, cell);
    for (size_t i = 0; i < self->rows.count; i++)
        draw_rows(self, self->rows.spans[i]);
    result->mask = self->mask;
    return WN_OK;
}

const wn_reader wn_mask_reader = {&wn_task_segment, fit, open_segmenter, read_mask};
