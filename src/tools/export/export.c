#include "tools/export/export.h"

#include <string.h>

#include "device/nbg.h"
#include "tools/export/folder.h"
#include "tools/export/loaders.h"
#include "tools/export/ports.h"

typedef struct {
    wn_build build;
    wn_receipt receipt;
} candidate;

/* Ends a refusal with the command that cures it. */
static wn_status qualify_again(wn_status status, const wn_package *package, const wn_build *build) {
    const wn_sdk *sdk = wn_build_sdk(build);
    return wn_hint(status, "run `wavenn qualify %s --device %s --inputs INPUTS`", package->path,
                   sdk                                        ? sdk->device
                   : wn_is_simulator_build(build->runtime_id) ? "sim"
                                                              : "BOARD");
}

/* A board's file is sure to load there. Of the simulator's, more drivers take the older. */
static int rank_of(const candidate *next) {
    int likeliness = !wn_is_simulator_build(next->build.runtime_id)         ? 2
                     : wn_build_sdk(&next->build) == &wn_sdks[WN_OLDER_SDK] ? 1
                                                                            : 0;
    return likeliness + 3 * next->receipt.qualified;
}

static wn_status ask_for_runtime(wn_status status, wn_paths ids) {
    WN_SCRATCH(scratch);
    const char *list = ids.items[0];
    for (size_t i = 1; list && i < ids.count; i++)
        list = wn_arena_printf(&scratch, "%s, %s", list, ids.items[i]);
    return list ? wn_hint(status, "give --runtime one of %s", list) : status;
}

/* Any damaged build stops it, as that may be the one that is meant. */
static wn_status choose(wn_arena *arena, const wn_package *package,
                        const wn_export_options *options, candidate *out_chosen) {
    wn_paths ids;
    WN_TRY(wn_build_list(arena, package, &ids));
    if (!ids.count)
        return wn_fail(WAVENN_INVALID,
                       "it is not compiled, and so not qualified; run `wavenn compile %s --qualify "
                       "INPUTS`",
                       package->path);
    int highest = -1;
    bool is_tied = false;
    for (size_t i = 0; i < ids.count; i++) {
        candidate next;
        if (options->runtime && strcmp(options->runtime, ids.items[i]) != 0)
            continue;
        WN_TRY(wn_build_read(arena, package, ids.items[i], &next.build));
        WN_TRY(wn_receipt_read(arena, &next.build, &next.receipt));
        int rank = rank_of(&next);
        if (rank >= highest)
            is_tied = rank == highest;
        if (rank > highest) {
            *out_chosen = next;
            highest = rank;
        }
    }
    if (highest < 0)
        return ask_for_runtime(
            wn_fail(WAVENN_INVALID, "it has no build for '%s'", options->runtime), ids);
    if (is_tied && out_chosen->receipt.qualified)
        return ask_for_runtime(wn_fail(WAVENN_USAGE, "it is qualified on several runtimes"), ids);
    if (ids.count > 1 && !options->runtime && out_chosen->receipt.qualified)
        wn_notice(options->reporter, "of %zu builds this is %s; --runtime chooses another",
                  ids.count, out_chosen->build.runtime_id);
    return WN_OK;
}

/* Names the first node that the CPU has to run after the first NBG, and best one that computes. */
static wn_status refuse_partitions(const wn_program *program, size_t nbg_count) {
    size_t gap = wn_first_npu_partition(program) + 1;
    const wn_placement *worst = NULL;
    for (size_t i = 0; i < program->placement_count; i++) {
        const wn_placement *at = &program->placements[i];
        if (at->reason && at->partition == gap && (!worst || at->arithmetic > worst->arithmetic))
            worst = at;
    }
    wn_status status =
        wn_fail(WAVENN_UNSUPPORTED, "it needs the CPU between its %zu NPU partitions", nbg_count);
    if (!worst)
        return status;
    wn_source source = wn_node_source(program->graph, worst->node);
    return wn_hint(status, "the first such node is '%s' (%s): %s", source.name, source.op,
                   worst->reason);
}

static wn_status check_form(const wn_package *package, const wn_build *build,
                            const wn_program *program) {
    if (package->model.graph->tail)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "its tail, from NonMaxSuppression or the like on, runs on the CPU; import "
                       "the model with --cut before that");
    if (!build->nbg_count)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "no node of it is on the NPU; `wavenn inspect` says why");
    return build->nbg_count > 1 ? refuse_partitions(program, build->nbg_count) : WN_OK;
}

static wn_status read_samples(wn_arena *arena, const candidate *chosen, const wn_program *program,
                              wn_samples *out_samples) {
    const wn_receipt *receipt = &chosen->receipt;
    if (!receipt->qualified)
        return wn_fail(WAVENN_INVALID, "it is not qualified%s",
                       receipt->document ? ": it failed its last qualification" : "");
    WN_TRY(wn_samples_read(arena, &chosen->build, program, receipt, out_samples));
    if (out_samples->count)
        return WN_OK;
    return wn_fail(WAVENN_INVALID, "the inputs of its qualification are not in this WAVENN_HOME");
}

static wn_status list_samples(const wn_receipt *receipt, size_t count, json_t *ports) {
    json_t *list = json_array(), *inputs = json_object_get(receipt->document, "inputs");
    WN_TRY(wn_json_set(ports, "samples", list));
    for (size_t i = 0; i < count; i++)
        WN_TRY(wn_json_append(list, json_pack("{so sO?}", "folder",
                                              json_sprintf(WN_EXPORT_SAMPLE, i), "from",
                                              json_object_get(json_array_get(inputs, i), "file"))));
    return WN_OK;
}

static wn_status describe(wn_arena *arena, const wn_package *package, const wn_build *build,
                          const wn_program *program, json_t **out_ports) {
    wn_nbg nbg;
    const wn_stored_nbg *file = build->nbgs;
    WN_TRY(wn_nbg_admit(file->bytes, program->target->product_id, &nbg));
    json_t *about = json_pack("{ss ss sI so ss so so ss}", "file", WN_EXPORT_NBG, "sha256",
                              file->sha256.hex, "bytes", (json_int_t)file->bytes.size, "version",
                              json_sprintf("%#x", nbg.version), "target", program->target->name,
                              "target_id", json_sprintf("%#x", nbg.target), "runtime",
                              wn_json_text(build->runtime_id), "qualified_on", build->runtime_kind);
    WN_NEED(*out_ports = wn_json_own(
                arena, json_pack("{ss si ss si so}", "format", WN_EXPORT_FORMAT, "version", 1,
                                 "wavenn", WN_VERSION, "opset", WN_OPSET, "nbg", about)));
    WN_TRY(wn_export_loaders(package, build, nbg.version, about));
    return wn_export_ports(package, program, &nbg, *out_ports);
}

static wn_status gather(wn_arena *arena, const wn_package *package,
                        const wn_export_options *options, wn_bytes *out_nbg, json_t **out_ports,
                        wn_samples *out_samples) {
    candidate chosen = {0};
    wn_program *program;
    WN_TRY(choose(arena, package, options, &chosen));
    WN_TRY(wn_build_program(arena, package, &chosen.build, false, &program));
    WN_TRY(check_form(package, &chosen.build, program));
    WN_TRY(describe(arena, package, &chosen.build, program, out_ports));
    wn_status lack = read_samples(arena, &chosen, program, out_samples);
    if (lack && !wn_is_mishap(lack))
        return package->source_path
                   ? qualify_again(lack, package, &chosen.build)
                   : wn_hint(lack, "it is stripped, so qualify the whole package here");
    WN_TRY(lack);
    *out_nbg = chosen.build.nbgs->bytes;
    return list_samples(&chosen.receipt, out_samples->count, *out_ports);
}

wn_status wn_export(wn_arena *arena, const char *package_path, const char *folder,
                    const wn_export_options *options, json_t **out_ports) {
    wn_package *package;
    wn_bytes nbg = {0};
    wn_samples samples = {0};
    WN_NEW(arena, package, 1);
    WN_TRY(wn_package_read(arena, package_path, NULL, package));
    WN_TRY(wn_context(gather(arena, package, options, &nbg, out_ports, &samples),
                      "cannot export %s", package_path));
    return wn_export_write(folder, nbg, *out_ports, samples, options->force);
}
