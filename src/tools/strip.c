#include "tools/strip.h"

#include "base/mapping.h"
#include "package/program_file.h"
#include "package/publish.h"

typedef struct {
    wn_arena *arena;
    wn_package package;
    const char *draft;
    const wavenn_reporter *reporter;
    wn_stripped result;
} job;

static wn_status copy(job *work, const char *from, const char *to, const char *name) {
    WN_SCRATCH(scratch);
    wn_bytes bytes;
    WN_NEED(name && (from = wn_arena_printf(&scratch, "%s/%s", from, name)));
    WN_NEED(to = wn_arena_printf(&scratch, "%s/%s", to, name));
    WN_TRY(wn_file_map(&scratch, from, SIZE_MAX, &bytes));
    work->result.bytes += bytes.size;
    return wn_file_write(to, bytes.data, bytes.size, false);
}

static wn_status copy_build(job *work, const wn_build *build) {
    const char *programs, *to;
    WN_TRY(wn_build_program_folder(work->arena, &work->package, build, &programs));
    WN_NEED(
        to = wn_arena_printf(work->arena, "%s/" WN_RUNTIMES "/%s", work->draft, build->runtime_id));
    WN_TRY(wn_folder_make(to));
    WN_TRY(copy(work, programs, to, WN_PROGRAM ".pb"));
    WN_TRY(copy(work, programs, to, WN_PROGRAM ".bin"));
    for (size_t i = 0; i < build->nbg_count; i++)
        WN_TRY(copy(work, build->folder, to, wn_arena_printf(work->arena, WN_NBG_FILE, i)));
    WN_TRY(copy(work, build->folder, to, WN_BUILD));
    return copy(work, build->folder, to, WN_RECEIPT);
}

/* A damaged build stops it all: the product would fall back to the CPU. */
static wn_status add_build(job *work, const char *id) {
    WN_SCRATCH(scratch);
    wn_build build;
    wn_receipt receipt;
    wn_program *program;
    WN_TRY(wn_build_read(&scratch, &work->package, id, &build));
    WN_TRY(wn_build_program(&scratch, &work->package, &build, false, &program));
    WN_TRY(wn_receipt_read(&scratch, &build, &receipt));
    if (!receipt.qualified) {
        wn_notice(work->reporter, "the build for %s is not qualified, and is left out", id);
        return WN_OK;
    }
    return copy_build(work, &build);
}

static wn_status fill_draft(job *work, wn_paths ids) {
    const char *graphs = work->package.graphs;
    WN_TRY(wn_folder_make(work->draft));
    WN_TRY(copy(work, graphs, work->draft, WN_MANIFEST));
    WN_TRY(copy(work, graphs, work->draft, WN_MODEL ".pb"));
    WN_TRY(copy(work, graphs, work->draft, WN_MODEL ".bin"));
    for (size_t i = 0; i < ids.count; i++)
        WN_TRY(add_build(work, ids.items[i]));
    return WN_OK;
}

static wn_status check_output(const char *output, bool force) {
    WN_TRY(wn_package_check_output(output, force));
    if (wn_path_is_link(output) || !wn_folder_has(output, WN_SOURCE))
        return WN_OK;
    return wn_fail(WAVENN_INVALID,
                   "%s is a whole package, and strip replaces only a stripped one; remove it or "
                   "choose another name",
                   output);
}

/* An earlier copy's build goes with the original's receipt, even if none takes its place. */
wn_status wn_strip(wn_arena *arena, const char *path, const char *output, bool force,
                   const wavenn_reporter *reporter, wn_stripped *out_result) {
    job work = {arena, .reporter = reporter};
    wn_package stripped;
    wn_paths ids, kept;
    WN_SCOPED(wn_draft_discard) wn_draft draft = {0};
    WN_TRY(check_output(output, force));
    WN_TRY(wn_package_read(arena, path, NULL, &work.package));
    WN_TRY(wn_build_list(arena, &work.package, &ids));
    WN_TRY(wn_draft_begin(&draft, output, force));
    work.draft = draft.path;
    WN_TRY(wn_context(fill_draft(&work, ids), "%s was not made", output));
    WN_TRY(wn_package_read_draft(arena, output, draft.path, &stripped));
    WN_TRY(wn_package_survivors(arena, &stripped, ids, &kept));
    WN_TRY(wn_draft_publish_keeping(&draft, kept));
    *out_result = work.result;
    return wn_build_list(arena, &stripped, &out_result->runtimes);
}
