#include "tasks/classify/ranking.h"

#include <math.h>

#include "base/candidates.h"
#include "session/session.h"
#include "tasks/labels.h"
#include "tasks/preparation.h"
#include "tasks/reader.h"

typedef struct {
    wn_candidate *candidates;
    wavenn_class *classes;
} ranking;

size_t wn_class_count(const wn_shape *scores) {
    int long_axes = 0;
    for (int axis = 0; axis < scores->rank; axis++)
        long_axes += scores->dims[axis] > 1;
    return long_axes > 1 || !wn_shape_is_fixed(scores) ? 0 : wn_shape_count(scores);
}

static wn_status refuse(const wn_tensor *scores) {
    return wn_fail(WAVENN_INVALID,
                   "output '%s' is %s, not one score for each class; `wavenn run` takes models of "
                   "other kinds",
                   scores->name, wn_shape_text(&scores->shape).text);
}

static wn_status fit(const wn_task *task, wavenn_session *session,
                     const wavenn_reporter *reporter) {
    return wn_preparation_settle(task->options, wn_session_graph(session),
                                 wn_session_input_ports(session), NULL, reporter);
}

static wn_status open_ranking(wn_arena *arena, const wn_reader_model *model,
                              wn_reading *out_reading) {
    size_t count = wn_class_count(&model->outputs.items->shape);
    if (!count)
        return refuse(model->outputs.items);
    ranking *self;
    WN_NEW(arena, self, 1);
    WN_NEW(arena, self->candidates, count);
    WN_NEW(arena, self->classes, count);
    *out_reading = (wn_reading){self, count};
    return wn_labels_find(arena, model->options, model->graph, (wn_classes){count}, model->reporter,
                          &out_reading->labels);
}

/* Scores are taken for probabilities if all lie in [0, 1], as after a softmax or a sigmoid. */
static void make_probabilities(wavenn_class *sorted, size_t count) {
    double most = sorted[0].score, total = 0;
    if (wn_is_probability(sorted[count - 1].score) && wn_is_probability(most)) {
        for (size_t i = 0; i < count; i++)
            sorted[i].score = fmin(fmax(sorted[i].score, 0), 1);
        return;
    }
    for (size_t i = 0; i < count; i++)
        total += sorted[i].score = exp(sorted[i].score - most);
    for (size_t i = 0; i < count; i++)
        sorted[i].score /= total;
}

static wn_status rank(const wn_reading *reading, wn_outputs outputs, wn_placing placing,
                      wavenn_vision_result *result) {
    (void)placing;
    const ranking *self = reading->state;
    const wn_tensor *scores = outputs.items;
    size_t count = reading->class_count;
    if (wn_class_count(&scores->shape) != count)
        return refuse(scores);
    WN_TRY(wn_reader_check_finite(scores));
    wn_candidates heap = {self->candidates, count};
    for (uint32_t i = 0; i < count; i++)
        heap.items[i] = (wn_candidate){
            wn_steps_real(*outputs.steps, wn_element_load(scores->type, scores->data, i)), i};
    wn_candidates_arrange(&heap);
    for (size_t i = 0; i < count; i++) {
        wn_candidate best = wn_candidates_take(&heap);
        self->classes[i] =
            (wavenn_class){(int)best.index, wn_label_at(reading->labels, best.index), best.score};
    }
    make_probabilities(self->classes, count);
    result->classes = self->classes;
    result->class_count = count;
    return WN_OK;
}

const wn_reader wn_class_reader = {&wn_task_classify, fit, open_ranking, rank};
