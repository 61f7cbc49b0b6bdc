/* Doing the recordings, here or in workers, and showing each in its turn.
 *
 * What comes of one is a result: its "entry", its "notices", and perhaps an "error". */
#include "batch/batch.h"

#include <sched.h>
#include <sys/mman.h>

#include "batch/records.h"
#include "batch/workers.h"
#include "interrupt.h"
#include "package/package.h"
#include "package/seal.h"
#include "progress.h"

typedef struct {
    batch *all;
    wavenn_reporter shown; /* the call's own */
    json_t *notices;       /* of the item that this process is doing */
    json_t *told;          /* the notices so far, as keys */
    bool is_worker;

    batch_workers workers;
    json_t **results;  /* that wait for their turn */
    double *fractions; /* of each item, which the workers share */
    size_t current, asked, finished, next, resumed;
    double bytes, shown_bytes;
} runner;

static void show_progress(const runner *run) {
    const batch *all = run->all;
    double bytes = run->shown_bytes;
    for (size_t i = run->next; i < run->asked; i++)
        bytes += run->fractions[i] * all->items[i].bytes;
    char stage[64];
    snprintf(stage, sizeof stage, "%zu of %zu recordings done", run->finished, all->count);
    wn_progress(&run->shown, stage, bytes / run->bytes);
}

static void hear_progress(void *context, const char *stage, double fraction) {
    runner *run = context;
    (void)stage;
    run->fractions[run->current] = WN_MAX(WN_MIN(fraction, 1), 0);
    if (!run->is_worker)
        show_progress(run);
}

static void hear_notice(void *context, const char *text) {
    json_array_append_new(((runner *)context)->notices, wn_json_text(text));
}

/* Takes `failure`. Gives `result`, or frees it and gives NULL without memory. */
static json_t *with_failure(json_t *result, wn_status failure, bool stops) {
    json_t *error = failure ? wn_error_json(failure) : NULL;
    bool is_whole =
        !failure || (!json_object_set_new(result, "error", error) &&
                     !json_object_set_new(error, "stops", json_boolean(stops)) &&
                     !json_object_set_new(error, "code", json_integer(wavenn_error_code(failure))));
    wavenn_error_free(failure);
    if (!is_whole)
        json_decref(result);
    return is_whole ? result : NULL;
}

/* Its labels point into `result`, so the call keeps that. */
static wn_status failure_of(cli_call *call, json_t *result) {
    static const char *const labels[WN_LABEL_KINDS] = {[WN_CLASSIFICATION] = "classification",
                                                       [WN_NBG_STAGE] = "nbg_stage",
                                                       [WN_AUDIO_CLASS] = "audio_class"};
    json_t *error = json_object_get(result, "error");
    if (!error)
        return WN_OK;
    WN_NEED(wn_json_own(&call->arena, json_incref(error)));
    wn_status failure =
        wn_fail((wavenn_code)wn_number(error, "code"), "%s", wn_field(error, "message"));
    for (int kind = 0; kind < WN_LABEL_KINDS; kind++)
        if (json_object_get(error, labels[kind]))
            failure = wn_label(failure, (wn_label_kind)kind, wn_field(error, labels[kind]));
    return failure;
}

static bool stops_batch(const json_t *result) {
    return json_is_true(json_object_get(json_object_get(result, "error"), "stops"));
}

static json_t *new_result(void) {
    return json_pack("{s{} s[]}", "entry", "notices");
}

/* A bad recording does not stop the others. A failure of the model or the device does. */
static json_t *do_item(void *context, size_t number) {
    runner *run = context;
    batch *all = run->all;
    const batch_item *item = &all->items[number];
    json_t *result = new_result();
    if (!result)
        return NULL;
    run->current = number;
    run->notices = json_object_get(result, "notices");
    if (!item->is_direct)
        all->call->reporter = (wavenn_reporter){hear_notice, hear_progress, run};
    wn_status failure = item->is_direct ? all->work(all->context, item, item->outputs,
                                                    json_object_get(result, "entry"))
                                        : batch_records_work(all, item, result);
    all->call->reporter = run->is_worker ? (wavenn_reporter){0} : run->shown;
    return with_failure(result, failure,
                        !all->is_many || all->model_failed || wn_exit_code(failure) != 1);
}

/* Each job has the same to say of the model, and a record may have kept it too. */
static wn_status tell_once(runner *run, const char *notice) {
    if (!json_object_get(run->told, notice))
        wn_notice(&run->all->call->reporter, "%s", notice);
    return wn_json_set(run->told, notice, json_true());
}

static wn_status show_result(runner *run, const batch_item *item, json_t *result) {
    batch *all = run->all;
    cli_call *call = all->call;
    json_t *entry = json_pack("{so}", "file", wn_json_text(item->path)), *notice;
    size_t index;
    WN_TRY(wn_json_append(json_object_get(call->result, "recordings"), entry));
    json_array_foreach (json_object_get(result, "notices"), index, notice)
        WN_TRY(tell_once(run, json_string_value(notice)));
    wn_status failure = failure_of(call, result);
    if (failure && !stops_batch(result))
        return cli_batch_skip(call, entry, failure);
    if (failure) {
        if (all->is_many)
            json_object_set_new(entry, "error", wn_json_text(wavenn_error_message(failure)));
        return failure;
    }
    WN_NEED(json_object_update(entry, json_object_get(result, "entry")) == 0);
    run->resumed += json_object_get(entry, "resumed") != NULL;
    WN_TRY(all->show(all->context, item, entry));
    if (!call->json)
        json_object_clear(entry);
    return cli_flush();
}

/* Takes `result`, and shows all whose turn has come. */
static wn_status take_result(runner *run, size_t number, json_t *result) {
    WN_NEED(run->results[number] = result);
    run->fractions[number] = 1;
    run->finished++;
    for (; run->next < run->all->count && run->results[run->next]; run->next++) {
        const batch_item *item = &run->all->items[run->next];
        json_auto_t *due = run->results[run->next];
        run->results[run->next] = NULL;
        run->shown_bytes += item->bytes;
        WN_TRY(show_result(run, item, due));
    }
    return WN_OK;
}

static wn_status run_here(runner *run) {
    const batch *all = run->all;
    bool has_files = all->execution->evidence;
    for (size_t i = 0; i < BATCH_MOST_OUTPUTS; i++)
        has_files |= all->outputs[i].given != NULL;
    while (run->asked < all->count) {
        size_t number = run->asked++;
        cli_interrupt_listen(all->items[number].path, has_files);
        WN_TRY(take_result(run, number, do_item(run, number)));
    }
    return WN_OK;
}

/* What the call holds so far is the parent's to release. */
static void start_worker(void *context) {
    runner *run = context;
    run->is_worker = true;
    run->all->call->arena = (wn_arena){0};
}

static json_t *end_worker(void *context) {
    const batch *all = ((runner *)context)->all;
    json_t *evidence = NULL;
    wn_status failure = all->close(all->context, &evidence);
    json_t *words = with_failure(json_pack("{sO?}", "evidence", evidence), failure, true);
    wn_arena_release(&all->call->arena);
    return words;
}

static wn_status hear_worker(runner *run, batch_worker *worker, bool *out_stops) {
    size_t number = worker->number;
    json_t *result;
    wn_status death = batch_worker_hear(worker, &result);
    if (death)
        result = with_failure(new_result(), wn_context(death, "%s", run->all->items[number].path),
                              false);
    *out_stops |= stops_batch(result);
    return take_result(run, number, result);
}

static wn_status run_workers(runner *run) {
    batch_workers *workers = &run->workers;
    for (bool stops = false; run->next < run->all->count;) {
        for (size_t i = 0; i < workers->count && !stops && run->asked < run->all->count; i++)
            if (!workers->items[i].is_busy)
                WN_TRY(batch_worker_ask(workers, &workers->items[i], run->asked++));
        show_progress(run);
        batch_worker *worker = batch_workers_await(workers);
        if (worker)
            WN_TRY(hear_worker(run, worker, &stops));
    }
    return WN_OK;
}

/* The evidence is that of the first worker in which a model ran, and has the others' inside it. */
static wn_status add_evidence(wn_arena *arena, json_t *evidence, json_t **all) {
    if (!json_is_string(json_object_get(*all, "provider"))) {
        WN_NEED(*all = wn_json_own(arena, json_incref(evidence)));
        return WN_OK;
    }
    if (!json_is_string(json_object_get(evidence, "provider")))
        return WN_OK;
    if (!json_object_get(*all, "other_sessions"))
        WN_TRY(wn_json_set(*all, "other_sessions", json_array()));
    return wn_json_append(json_object_get(*all, "other_sessions"), json_incref(evidence));
}

static wn_status end_one(cli_call *call, batch_worker *worker, json_t **evidence) {
    json_auto_t *words = NULL;
    WN_TRY(batch_worker_end(worker, &words));
    if (json_is_object(json_object_get(words, "evidence")))
        WN_TRY(add_evidence(&call->arena, json_object_get(words, "evidence"), evidence));
    return failure_of(call, words);
}

/* A device serves one process, and a live recording is this one's. */
static size_t count_jobs(const batch *all) {
    const wavenn_session_options *options = &all->execution->options;
    const wn_uses *uses = &all->call->uses;
    bool may_use_device = options->mode == WAVENN_HYBRID || options->mode == WAVENN_STRICT;
    for (size_t i = 0; i < uses->count; i++)
        if (may_use_device && uses->items[i].kind == WN_READS_MODEL &&
            wn_folder_has(uses->items[i].path, WN_RUNTIMES))
            return 1;
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].is_direct)
            return 1;
    cpu_set_t cores;
    int usual = sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
    size_t jobs = (size_t)(all->jobs ? all->jobs : WN_MAX(usual / options->threads, 1));
    return WN_MIN(jobs, WN_MIN(all->count, (size_t)BATCH_MOST_JOBS));
}

static wn_status prepare(runner *run) {
    batch *all = run->all;
    wn_arena *arena = &all->call->arena;
    for (size_t i = 0; i < all->count; i++)
        run->bytes += all->items[i].bytes;
    WN_TRY(wn_json_set(all->call->result, "recordings", json_array()));
    WN_NEED(run->told = wn_json_own(arena, json_object()));
    WN_NEW(arena, run->results, all->count);
    WN_NEW(arena, run->workers.items, run->workers.count);
    if (!all->is_many)
        return WN_OK;
    cli_progress_log();
    return batch_records_open(all);
}

static wn_status run_all(runner *run, json_t **out_evidence) {
    batch *all = run->all;
    WN_TRY(prepare(run));
    bool is_alone = run->workers.count == 1;
    wn_status status = is_alone ? run_here(run) : run_workers(run);
    if (is_alone)
        status = wn_first_failure(status, all->close(all->context, out_evidence));
    for (size_t i = 0; i < run->workers.count; i++)
        status = wn_first_failure(status, end_one(all->call, &run->workers.items[i], out_evidence));
    for (size_t i = 0; i < all->count; i++)
        json_decref(run->results[i]);
    cli_progress_end();
    if (!status && all->resume)
        wn_notice(&all->call->reporter, "%zu of %zu recordings were done already", run->resumed,
                  all->count);
    return status;
}

wn_status batch_run(batch *all, json_t **out_evidence) {
    runner run = {all, all->call->reporter};
    size_t size = all->count * sizeof *run.fractions;
    *out_evidence = NULL;
    run.workers = (batch_workers){{start_worker, do_item, end_worker, &run}, NULL, count_jobs(all)};
    run.fractions = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    WN_NEED(run.fractions != MAP_FAILED);
    wn_status status = run_all(&run, out_evidence);
    munmap(run.fractions, size);
    return status;
}
