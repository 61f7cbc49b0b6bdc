/* The figures, as JSON and as a table. */
#include <math.h>

#include "evaluate/evaluate.h"

static const char *const columns[VISION_MOST_MODELS] = {"model", "source"};

wn_status evaluate_add_class(const evaluation *job, json_t *classes, int64_t class,
                             const char *label, double figure) {
    if (isnan(figure))
        return WN_OK;
    return wn_json_append(classes, json_pack("{sI so sf}", "class", (json_int_t) class, "label",
                                             wn_json_text(label && *label ? label : NULL),
                                             job->scorer->figures->key, figure));
}

static wn_status add_scores(evaluation *job, size_t model) {
    json_t *result = job->call->result;
    if (!job->scorer || model >= job->model_count)
        return wn_json_set(result, columns[model], json_null());
    json_auto_t *figures = json_object();
    json_auto_t *classes = json_array();
    WN_NEED(figures && classes);
    WN_TRY(job->scorer->finish(job, model, figures, classes));
    WN_TRY(wn_json_set(figures, "classes", json_incref(classes)));
    return wn_json_set(result, columns[model], json_incref(figures));
}

static double figure_of(const json_t *object, const char *key) {
    const json_t *figure = json_object_get(object, key);
    return json_is_number(figure) ? 100 * json_number_value(figure) : NAN;
}

/* The title comes last, as a class's may have any width. */
static void print_row(const evaluation *job, const json_t *const *objects, const char *key,
                      const char *title) {
    double figures[VISION_MOST_MODELS] = {0};
    for (size_t i = 0; i < job->model_count; i++) {
        figures[i] = figure_of(objects[i], key);
        if (isnan(figures[i]))
            cli_print(job->call, "%9s", "-");
        else
            cli_print(job->call, "%8.2f%%", figures[i]);
    }
    double change = figures[EVALUATED] - figures[SOURCE];
    if (job->model_count > 1 && isnan(change))
        cli_print(job->call, "%9s", "-");
    else if (job->model_count > 1)
        cli_print(job->call, "%+9.2f", change);
    cli_print(job->call, "  %s", title);
}

static const json_t *same_class(const json_t *classes, const json_t *entry) {
    for (size_t i = 0; i < json_array_size(classes); i++)
        if (json_equal(json_object_get(json_array_get(classes, i), "class"),
                       json_object_get(entry, "class")))
            return json_array_get(classes, i);
    return NULL;
}

static void print_classes(const evaluation *job, const json_t *const *scores) {
    const json_t *classes = json_object_get(scores[EVALUATED], "classes");
    const evaluate_figure *figure = job->scorer->figures;
    cli_print(job->call, "\n");
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const json_t *own = json_array_get(classes, i);
        const json_t *pair[] = {own, same_class(json_object_get(scores[SOURCE], "classes"), own)};
        const char *label = json_string_value(json_object_get(own, "label"));
        print_row(job, pair, figure->key, "");
        cli_print(job->call, "%4lld  %s\n", json_integer_value(json_object_get(own, "class")),
                  label ? label : "");
    }
}

static void print_scores(const evaluation *job) {
    const json_t *scores[] = {json_object_get(job->call->result, columns[EVALUATED]),
                              json_object_get(job->call->result, columns[SOURCE])};
    if (job->model_count > 1)
        cli_print(job->call, "%9s%9s%9s\n", columns[EVALUATED], columns[SOURCE], "change");
    for (const evaluate_figure *figure = job->scorer->figures; figure->key; figure++) {
        print_row(job, scores, figure->key, figure->title);
        cli_print(job->call, "\n");
    }
    if (job->shows_classes)
        print_classes(job, scores);
}

static wn_status report_agreement(const evaluation *job) {
    const wn_task_kind *kind = job->models[EVALUATED].task.kind;
    wn_tally tally = job->tally;
    if (job->compares && !tally.answers)
        cli_print(job->call, "agreement: none, as these photos give no %s to compare\n",
                  kind->answers);
    if (!tally.answers)
        return wn_json_set(job->call->result, "agreement", json_null());
    double share = (double)tally.agreed / (double)tally.answers;
    cli_print(job->call, "agreement: %.2f%%, as %zu of %zu %s equal the source's\n", 100 * share,
              tally.agreed, tally.answers, kind->answers);
    return wn_json_set(job->call->result, "agreement",
                       json_pack("{ss sf sI sI}", "metric", kind->metric, "value", share, "agreed",
                                 (json_int_t)tally.agreed, "answers", (json_int_t)tally.answers));
}

wn_status evaluate_report(evaluation *job) {
    cli_call *call = job->call;
    const wn_task_kind *kind = job->scorer ? job->scorer->task : job->models[EVALUATED].task.kind;
    WN_TRY(wn_json_set(call->result, "task", json_string(kind->name)));
    WN_TRY(wn_json_set(call->result, "photos", json_integer((json_int_t)job->seen_count)));
    WN_TRY(wn_json_set(call->result, "labelled", json_integer((json_int_t)job->scored_count)));
    for (size_t i = 0; i < VISION_MOST_MODELS; i++)
        WN_TRY(add_scores(job, i));
    cli_print(call, "photos: %zu", job->seen_count);
    if (job->scorer && job->scored_count < job->seen_count)
        cli_print(call, ", of which %zu are labelled", job->scored_count);
    cli_print(call, "\n");
    if (job->scorer)
        print_scores(job);
    return report_agreement(job);
}
