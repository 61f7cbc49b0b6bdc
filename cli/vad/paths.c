/* Each recording's label file and outputs, settled before any work is done. */
#include <string.h>

#include "base/path.h"
#include "vad/vad.h"

static const char *const label_endings[] = {".tsv", ".csv", ".rttm", ".lab", ".txt"};

static char *stem_of(wn_arena *arena, const char *path) {
    return wn_path_stem(arena, strcmp(path, "-") != 0 ? path : WN_LABELS_STDIN);
}

/* Gives NULL if there is none. */
static wn_status label_file_in(wn_arena *arena, const char *folder, const char *stem,
                               const char **out_path) {
    for (size_t i = 0; i < WN_COUNT(label_endings); i++) {
        WN_NEED(*out_path = wn_arena_printf(arena, "%s/%s%s", folder, stem, label_endings[i]));
        if (wn_path_exists(*out_path))
            return WN_OK;
    }
    *out_path = NULL;
    return WN_OK;
}

wn_status vad_find_labels(wn_arena *arena, vad_paths *paths) {
    const char *folder = paths->labels, *stem;
    if (!folder || !wn_path_is_folder(folder))
        return WN_OK;
    WN_NEED(stem = stem_of(arena, paths->audio));
    WN_TRY(label_file_in(arena, folder, stem, &paths->labels));
    return paths->labels ? WN_OK
                         : wn_fail(WAVENN_INVALID, "%s has no %s.tsv, .csv, .rttm, .lab or .txt",
                                   folder, stem);
}

static wn_status use_labels(cli_call *call, const char *path, const char *stem) {
    const char *dot = strrchr(path, '.');
    if (wn_path_is_folder(path))
        WN_TRY(label_file_in(&call->arena, path, stem, &path));
    else if (call->operands.count > 1 && (!dot || strcasecmp(dot, ".rttm") != 0))
        return wn_fail(WAVENN_USAGE,
                       "with several recordings, --labels names a folder or an .rttm file");
    return cli_use(call, WN_READS_FILE, path);
}

static wn_status place_output(const vad_job *job, const char *flag, const char *stem,
                              const char *extension, const char **path) {
    cli_call *call = job->call;
    if (!*path)
        return WN_OK;
    if (wn_path_is_folder(*path))
        WN_NEED(*path = wn_arena_printf(&call->arena, "%s/%s.%s", *path, stem, extension));
    else if (call->operands.count > 1)
        return wn_fail(WAVENN_USAGE, "with several recordings, --%s names a folder that exists",
                       flag);
    return cli_use(call, WN_WRITES_FILE, *path);
}

static wn_status plan_one(const vad_job *job, vad_paths *paths) {
    wn_arena *arena = &job->call->arena;
    char *stem;
    WN_NEED(stem = stem_of(arena, paths->audio));
    WN_TRY(place_output(job, "outputs", stem, "npz", &paths->outputs));
    WN_TRY(place_output(job, "speech-out", stem, "wav", &paths->speech));
    if (paths->labels)
        WN_TRY(use_labels(job->call, paths->labels, stem));
    for (char *at = stem; *at; at++) /* A field of RTTM ends at white space. */
        *at = (unsigned char)*at <= ' ' ? '_' : *at;
    paths->name = stem;
    return WN_OK;
}

wn_status vad_plan_paths(const vad_job *job, vad_paths given, vad_paths **out_paths) {
    wn_words operands = job->call->operands;
    WN_NEW(&job->call->arena, *out_paths, operands.count);
    for (size_t i = 0; i < operands.count; i++) {
        (*out_paths)[i] = given;
        (*out_paths)[i].audio = operands.items[i];
        WN_TRY(plan_one(job, &(*out_paths)[i]));
    }
    return WN_OK;
}
