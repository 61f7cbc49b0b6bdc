/* Each recording's file of known labels, settled before any work is done. */
#include <string.h>

#include "base/path.h"
#include "vad/vad.h"

static const char *const endings[] = {".tsv", ".csv", ".rttm", ".lab", ".txt"};

/* It lies where the recording does in its own folder, or else at the top. */
static wn_status find_in(wn_arena *arena, const char *folder, batch_item *item) {
    const char *names[] = {item->name, item->id, wn_path_stem(arena, item->relative)};
    WN_NEED(names[2]);
    /* Recordings in unlike folders do not share the labels of their one name. */
    size_t count = WN_COUNT(names) - (strchr(item->id, '/') && strchr(item->name, '/'));
    for (size_t i = 0; i < count * WN_COUNT(endings) && !item->companion; i++) {
        const char *path;
        WN_NEED(path = wn_arena_printf(arena, "%s/%s%s", folder, names[i / WN_COUNT(endings)],
                                       endings[i % WN_COUNT(endings)]));
        item->companion = wn_path_exists(path) ? path : NULL;
    }
    return WN_OK;
}

wn_status vad_find_labels(vad_job *job) {
    batch *all = &job->batch;
    bool is_folder = job->labels && wn_path_is_folder(job->labels);
    if (job->labels && !is_folder && all->count > 1 && !wn_path_ends_in(job->labels, ".rttm"))
        return wn_fail(WAVENN_USAGE,
                       "with several recordings, --labels names a folder or an .rttm file");
    WN_NEED(job->rttm_names = wn_json_own(&job->call->arena, json_object()));
    for (batch_item *item = all->items; item < all->items + all->count; item++) {
        const char *name;
        WN_NEED(name = vad_rttm_name(&job->call->arena, item->id));
        WN_NEED(json_object_set_new_nocheck(job->rttm_names, name, json_true()) == 0);
        if (is_folder)
            WN_TRY(find_in(&job->call->arena, job->labels, item));
        else
            item->companion = job->labels;
        WN_TRY(cli_use(job->call, WN_READS_FILE, item->companion));
    }
    return WN_OK;
}

wn_status vad_read_labels(const vad_recording *recording, wn_labels *out_labels) {
    const batch_item *item = recording->item;
    wn_label_names names = {.all = recording->job->rttm_names};
    *out_labels = (wn_labels){0};
    if (!recording->job->labels)
        return WN_OK;
    if (!item->companion)
        return wn_fail(WAVENN_INVALID, "%s has no %s.tsv, .csv, .rttm, .lab or .txt",
                       recording->job->labels, item->name);
    WN_NEED(names.own = vad_rttm_name(recording->arena, item->id));
    WN_NEED(names.bare = wn_path_stem(recording->arena, item->relative));
    WN_NEED(names.bare = vad_rttm_name(recording->arena, names.bare));
    return wn_labels_read(recording->arena, item->companion, names, out_labels);
}
