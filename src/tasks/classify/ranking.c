#include "tasks/classify/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "session/session.h"

/* Enough photos that a remote board's launch counts for little, and few enough to fit its memory.
 */
enum { BATCH = 32 };

/* The real number behind an element of an output, which a quantised model gives in steps. There is
 * no `port` when ONNX Runtime runs the model. */
static double real_score(const wn_value *port, const wn_tensor *scores, size_t index) {
    double stored = wn_element_load(scores->type, scores->data, index);
    if (!port)
        return stored;
    if (port->quant.count == 1)
        return port->quant.scales[0] * (stored - port->quant.zero_points[0]);
    if (!port->producer || port->producer->op != WN_OP_QuantizeLinear)
        return stored;
    const wn_value *scale = port->producer->inputs[1], *zero = wn_node_input(port->producer, 2);
    if (zero && zero->data)
        stored -= wn_element_load(zero->type, zero->data, 0);
    return scale->data ? stored * wn_element_load(scale->type, scale->data, 0) : stored;
}

/* Scores are taken for probabilities if all lie in [0, 1], as after a softmax or a sigmoid. */
static void make_probabilities(wn_ranking ranking) {
    double least = INFINITY, most = -INFINITY, total = 0;
    for (size_t i = 0; i < ranking.count; i++) {
        least = fmin(least, ranking.items[i].probability);
        most = fmax(most, ranking.items[i].probability);
    }
    if (least >= 0 && most <= 1)
        return;
    for (size_t i = 0; i < ranking.count; i++)
        total += exp(ranking.items[i].probability - most);
    for (size_t i = 0; i < ranking.count; i++)
        ranking.items[i].probability = exp(ranking.items[i].probability - most) / total;
}

static int likelier_first(const void *left, const void *right) {
    const wn_class *a = left, *b = right;
    if (a->probability != b->probability)
        return a->probability > b->probability ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* ImageNet's usual list starts each line with a WordNet id: "n01440764 tench". */
static const char *without_synset(const char *name) {
    enum { DIGITS = 8 };
    bool has_id = name[0] == 'n' && strspn(name + 1, "0123456789") == DIGITS;
    return has_id && name[1 + DIGITS] == ' ' ? name + DIGITS + 2 : name;
}

size_t wn_class_count(const wn_shape *scores) {
    int long_axes = 0;
    for (int axis = 0; axis < scores->rank; axis++)
        long_axes += scores->dims[axis] > 1;
    return long_axes > 1 ? 0 : wn_shape_count(scores);
}

static wn_status check_scores(wn_text_lines names, const wn_tensor *scores) {
    size_t count = wn_class_count(&scores->shape);
    if (!count)
        return wn_fail(WAVENN_INVALID,
                       "output '%s' is %s, not one score for each class; `wavenn run` takes "
                       "models of other kinds",
                       scores->name, wn_shape_text(&scores->shape).text);
    if (names.count && names.count != count)
        return wn_fail(WAVENN_INVALID, "there are %zu class names, but the model has %zu classes",
                       names.count, count);
    return WN_OK;
}

static wn_status rank(wn_arena *arena, wn_text_lines names, const wn_value *port,
                      const wn_tensor *scores, wn_ranking *out_ranking) {
    if (wn_tensor_first_non_finite(scores) >= 0)
        return wn_fail(WAVENN_INVALID, "output '%s' is not finite; check --mean and --scale",
                       scores->name);
    wn_ranking ranking = {.count = wn_shape_count(&scores->shape)};
    WN_NEW(arena, ranking.items, ranking.count);
    for (size_t i = 0; i < ranking.count; i++)
        ranking.items[i] = (wn_class){i, names.count ? without_synset(names.items[i]) : NULL,
                                      real_score(port, scores, i)};
    qsort(ranking.items, ranking.count, sizeof *ranking.items, likelier_first);
    make_probabilities(ranking);
    *out_ranking = ranking;
    return WN_OK;
}

static wn_status classify_batch(wn_arena *arena, wavenn_session *session,
                                const wn_classify_options *options, const wn_decoders *decode,
                                const char *const *paths, size_t count, wn_ranking *out_rankings) {
    WN_SCRATCH(scratch);
    wn_tensors ports, inputs[BATCH], outputs[BATCH];
    wn_tensor photos[BATCH];
    size_t good[BATCH], good_count = 0;
    ports.items = (wn_tensor *)wavenn_session_inputs(session, &ports.count);
    WN_TRY(wn_photo_check_ports(&options->photo, ports));
    for (size_t i = 0; i < count; i++) {
        out_rankings[i].failure =
            wn_photo_tensor(&scratch, &options->photo, ports, decode, paths[i], &photos[i]);
        if (out_rankings[i].failure)
            continue;
        inputs[good_count] = (wn_tensors){&photos[i], 1};
        good[good_count++] = i;
    }
    if (good_count)
        WN_TRY(wn_session_run_batch(session, &scratch, inputs, good_count, outputs));
    const wn_graph *graph = wn_session_graph(session);
    for (size_t i = 0; i < good_count; i++) {
        wn_ranking *ranking = &out_rankings[good[i]];
        WN_TRY(check_scores(options->class_names, outputs[i].items));
        wn_status failure = rank(arena, options->class_names, graph ? graph->outputs[0] : NULL,
                                 outputs[i].items, ranking);
        ranking->failure = wn_context(failure, "%s", paths[good[i]]);
    }
    return WN_OK;
}

wn_status wn_rank_photos(wn_arena *arena, wavenn_session *session, const wn_task *task,
                         const wn_decoders *decode, const char *const *paths, size_t count,
                         wn_ranking *out_rankings) {
    if (task->kind != &wn_task_classify)
        return wn_fail(WAVENN_INVALID, "the package does not say how to prepare a photo; import "
                                       "the model again with --task classify");
    for (size_t at = 0; at < count; at += BATCH)
        WN_TRY(classify_batch(arena, session, task->options, decode, paths + at,
                              WN_MIN((size_t)BATCH, count - at), out_rankings + at));
    return WN_OK;
}
