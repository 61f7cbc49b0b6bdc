/* NonMaxSuppression. Overlaps are taken in float32, as ONNX Runtime does, so that one that lies at
 * the threshold falls the same way. */
#include <math.h>
#include <string.h>

#include "base/candidates.h"
#include "oracle/selection.h"

enum { BOXES, SCORES, MOST, OVERLAP, LEAST_SCORE };

typedef struct {
    float low[2], high[2], area;
} box;

typedef struct {
    int64_t batch, class, index;
} pick;

typedef struct {
    wn_arena *arena;
    size_t box_count, most;
    bool centred, has_least_score;
    float overlap, least_score;
    wn_candidate *room; /* for all boxes, */
    box *kept;          /* and for those that a class may keep */
    pick *picks;
    size_t pick_count;
} suppression;

static box box_of(const float *numbers, bool centred) {
    box made = {.area = 1};
    for (int i = 0; i < 2; i++) {
        float a = numbers[i], b = numbers[i + 2];
        made.low[i] = centred ? a - b / 2 : WN_MIN(a, b);
        made.high[i] = centred ? a + b / 2 : WN_MAX(a, b);
        made.area *= made.high[i] - made.low[i];
    }
    return made;
}

static bool overlaps(const box *a, const box *b, float threshold) {
    float width = WN_MIN(a->high[0], b->high[0]) - WN_MAX(a->low[0], b->low[0]);
    float height = WN_MIN(a->high[1], b->high[1]) - WN_MAX(a->low[1], b->low[1]);
    if (!(WN_MIN(width, height) > 0))
        return false;
    float shared = width * height;
    return shared / (a->area + b->area - shared) > threshold;
}

/* Most classes have no score that passes in a whole stretch, which one vector loop shows. */
static bool any_above(const float *scores, size_t count, float least) {
    int found = 0;
    for (size_t i = 0; i < count; i++)
        found |= scores[i] > least;
    return found;
}

/* A heap, as few of the candidates are ever looked at. */
static wn_candidates find_candidates(const suppression *self, const float *scores) {
    enum { STRETCH = 128 };
    wn_candidates heap = {self->room};
    for (size_t first = 0; first < self->box_count; first += STRETCH) {
        size_t end = WN_MIN(first + STRETCH, self->box_count);
        if (self->has_least_score && !any_above(scores + first, end - first, self->least_score))
            continue;
        for (size_t i = first; i < end; i++)
            if (self->has_least_score ? scores[i] > self->least_score : !isnan(scores[i]))
                heap.items[heap.count++] = (wn_candidate){scores[i], (uint32_t)i};
    }
    wn_candidates_arrange(&heap);
    return heap;
}

static wn_status suppress_class(suppression *self, const float *boxes, const float *scores,
                                pick next) {
    wn_candidates left = find_candidates(self, scores);
    for (size_t kept = 0; left.count && kept < self->most;) {
        next.index = wn_candidates_take(&left).index;
        box own = box_of(boxes + 4 * next.index, self->centred);
        size_t rival = 0;
        while (rival < kept && !overlaps(&own, &self->kept[rival], self->overlap))
            rival++;
        if (rival < kept)
            continue;
        self->kept[kept++] = own;
        WN_APPEND(self->arena, self->picks, self->pick_count, next);
    }
    return WN_OK;
}

static double setting(const wn_node *node, size_t input) {
    const wn_value *value = wn_node_input(node, input);
    return value ? wn_element_load(value->type, value->data, 0) : 0;
}

wn_status wn_oracle_suppress(wn_arena *arena, const wn_node *node, wn_tensor *result) {
    WN_SCRATCH(scratch);
    const int64_t *dims = node->inputs[SCORES]->shape.dims;
    const float *boxes = node->inputs[BOXES]->data, *scores = node->inputs[SCORES]->data;
    suppression self = {&scratch,
                        .box_count = (size_t)dims[2],
                        .most = (size_t)fmax(0, fmin(setting(node, MOST), (double)dims[2])),
                        .centred = wn_node_int(node, "center_point_box", 0),
                        .has_least_score = wn_node_input(node, LEAST_SCORE),
                        .overlap = (float)setting(node, OVERLAP),
                        .least_score = (float)setting(node, LEAST_SCORE)};
    if (!(self.overlap >= 0 && self.overlap <= 1))
        return wn_fail(WAVENN_INVALID, "its iou_threshold is %g, but must be from 0 to 1",
                       self.overlap);
    size_t lists = self.most ? (size_t)(dims[0] * dims[1]) : 0;
    WN_NEW(&scratch, self.room, lists ? self.box_count : 0);
    WN_NEW(&scratch, self.kept, lists ? self.most : 0);
    for (size_t i = 0; i < lists; i++) {
        pick first = {(int64_t)i / dims[1], (int64_t)i % dims[1]};
        WN_TRY(suppress_class(&self, boxes + 4 * first.batch * dims[2], scores + i * self.box_count,
                              first));
    }
    result->shape.dims[0] = (int64_t)self.pick_count;
    WN_TRY(wn_tensor_alloc(arena, result));
    if (self.pick_count)
        memcpy(result->data, self.picks, self.pick_count * sizeof(pick));
    return WN_OK;
}
