#include "package/build.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "package/program_file.h"
#include "package/upgrade.h"

static const wn_format BUILD_FORMAT = {"wavenn-build", 1}, RECEIPT_FORMAT = {"wavenn-receipt", 1};

#define BUILD_FOLDER "%s/" WN_RUNTIMES "/%s"

wn_status wn_build_list(wn_arena *arena, const wn_package *package, wn_paths *out_ids) {
    const char *folder;
    wn_paths entries = {0};
    WN_NEED(folder = wn_arena_printf(arena, "%s/" WN_RUNTIMES, package->path));
    if (wn_path_exists(folder))
        WN_TRY(wn_folder_list(arena, folder, &entries.items, &entries.count));
    *out_ids = (wn_paths){entries.items};
    for (size_t i = 0; i < entries.count; i++)
        if (wn_path_is_folder(entries.items[i]))
            out_ids->items[out_ids->count++] = strrchr(entries.items[i], '/') + 1;
    return WN_OK;
}

bool wn_build_exists(const wn_package *package, const char *runtime_id) {
    char folder[PATH_MAX];
    return snprintf(folder, sizeof folder, BUILD_FOLDER, package->path, runtime_id) < PATH_MAX &&
           wn_path_exists(folder);
}

bool wn_is_simulator_build(const char *runtime_id) {
    return fnmatch("simulator-*", runtime_id, 0) == 0;
}

bool wn_is_build_file(const char *name) {
    static const char *const patterns[] = {WN_BUILD,
                                           WN_RECEIPT,
                                           WN_PROGRAM ".pb",
                                           WN_PROGRAM ".bin",
                                           "partition-[0-9]*.nb",
                                           "partition-[0-9]*.plan"};
    for (size_t i = 0; i < WN_COUNT(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

/* The paths in the record are for people. Files are found by their number, never through those. */
static wn_status read_nbgs(wn_arena *arena, const json_t *list, wn_build *build) {
    WN_NEW(arena, build->nbgs, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *path;
        wn_stored_nbg *nbg = &build->nbgs[i];
        WN_NEED(path = wn_arena_printf(arena, "%s/" WN_NBG_FILE, build->folder, i));
        WN_TRY(wn_file_read(arena, path, WN_LARGEST_PACKAGE_FILE, &nbg->bytes));
        nbg->sha256 = wn_hash(nbg->bytes.data, nbg->bytes.size);
        WN_TRY(wn_check_digest(path, nbg->sha256, wn_field(json_array_get(list, i), "sha256")));
        build->nbg_count++;
    }
    return WN_OK;
}

static wn_status read_build(wn_arena *arena, const wn_package *package, wn_build *build) {
    const char *path, *package_seal, *id;
    json_t *document, *nbgs;
    json_error_t error;
    WN_NEED(path = wn_arena_printf(arena, "%s/" WN_BUILD, build->folder));
    WN_TRY(wn_sealed_read(arena, path, BUILD_FORMAT, &document));
    if (json_unpack_ex(document, &error, 0, "{ss ss s{ss} so so so so}", "seal", &build->seal,
                       "package_seal", &package_seal, "program", "graph_sha256",
                       &build->program_sha256, "runtime", &build->runtime, "recipe", &build->recipe,
                       "report", &build->report, "nbg", &nbgs) != 0 ||
        json_unpack_ex(build->runtime, &error, 0, "{ss ss}", "id", &id, "kind",
                       &build->runtime_kind) != 0)
        return wn_context(wn_unpack_failure(&error), "%s", path);
    if (strcmp(package_seal, package->manifest.seal) != 0)
        return wn_seal_broken("%s belongs to another package", path);
    if (strcmp(id, build->runtime_id) != 0)
        return wn_seal_broken("%s belongs to another runtime", path);
    const char *upgraded =
        json_string_value(json_object_get(package->manifest.upgraded_programs, build->seal));
    if ((build->is_upgraded = upgraded && *upgraded))
        build->program_sha256 = upgraded;
    return read_nbgs(arena, nbgs, build);
}

static wn_status with_cure(wn_status status, const wn_package *package) {
    return wn_hint(status, "compile it again with `wavenn compile %s --force`", package->path);
}

wn_status wn_build_read(wn_arena *arena, const wn_package *package, const char *runtime_id,
                        wn_build *out_build) {
    *out_build = (wn_build){0};
    WN_NEED(out_build->runtime_id = wn_arena_text(arena, runtime_id));
    WN_NEED(out_build->folder = wn_arena_printf(arena, BUILD_FOLDER, package->path, runtime_id));
    return with_cure(read_build(arena, package, out_build), package);
}

const wn_sdk *wn_build_sdk(const wn_build *build) {
    const json_t *libraries =
        json_object_get(json_object_get(build->runtime, "facts"), "libraries");
    for (size_t i = 0; wn_is_simulator_build(build->runtime_id) && i < WN_SDKS; i++)
        if (strcmp(wn_field(libraries, wn_sdk_libraries[0]), wn_sdks[i].driver_sha256) == 0)
            return &wn_sdks[i];
    return NULL;
}

wn_status wn_build_program_folder(wn_arena *arena, const wn_package *package, const wn_build *build,
                                  const char **out_folder) {
    const char *root =
        package->is_converted && !build->is_upgraded ? package->path : package->graphs;
    WN_NEED(*out_folder = wn_arena_printf(arena, BUILD_FOLDER, root, build->runtime_id));
    return WN_OK;
}

/* A build of format 1 has a program only if the converter has seen it, and found it right. */
static wn_status check_converted(const wn_package *package, const wn_build *build) {
    const json_t *seen = package->manifest.upgraded_programs;
    if (!seen || build->is_upgraded || wn_folder_has(build->folder, WN_PROGRAM ".pb"))
        return WN_OK;
    if (json_object_get(seen, build->seal))
        return wn_seal_broken("the NBGs in %s were not compiled from this package's model",
                              build->folder);
    return wn_fail(WAVENN_INVALID,
                   "%s has no " WN_PROGRAM ".pb; if it is of format 1 and came after the upgrade, "
                   "put " WN_FIRST_MANIFEST " back as " WN_MANIFEST " and upgrade again",
                   build->folder);
}

static wn_status load_program(wn_arena *arena, const wn_package *package, const wn_build *build,
                              bool with_plans, wn_program **out_program) {
    const char *folder;
    size_t nbg_count = 0;
    WN_TRY(check_converted(package, build));
    WN_TRY(wn_build_program_folder(arena, package, build, &folder));
    WN_TRY(wn_program_load(arena, folder, build->program_sha256, &package->model,
                           package->manifest.target, out_program));
    for (size_t i = 0; i < (*out_program)->partition_count; i++)
        nbg_count += (*out_program)->partitions[i].on_npu;
    if (nbg_count != build->nbg_count)
        return wn_seal_broken("%s has %zu NBGs, and its program %zu", build->folder,
                              build->nbg_count, nbg_count);
    return with_plans ? wn_program_load_plans(arena, folder, *out_program) : WN_OK;
}

wn_status wn_build_program(wn_arena *arena, const wn_package *package, const wn_build *build,
                           bool with_plans, wn_program **out_program) {
    return with_cure(load_program(arena, package, build, with_plans, out_program), package);
}

static wn_status write_nbgs(wn_arena *arena, const char *folder, const wn_build *build,
                            json_t *list) {
    for (size_t i = 0; i < build->nbg_count; i++) {
        wn_stored_nbg *nbg = &build->nbgs[i];
        const char *path;
        nbg->sha256 = wn_hash(nbg->bytes.data, nbg->bytes.size);
        WN_NEED(path = wn_arena_printf(arena, "%s/" WN_NBG_FILE, folder, i));
        WN_TRY(wn_file_write(path, nbg->bytes.data, nbg->bytes.size, false));
        path = wn_arena_printf(arena, WN_RUNTIMES "/%s/" WN_NBG_FILE, build->runtime_id, i);
        WN_TRY(wn_json_append(list, json_pack("{ss ss sI}", "path", path, "sha256", nbg->sha256.hex,
                                              "bytes", (json_int_t)nbg->bytes.size)));
    }
    return WN_OK;
}

wn_status wn_build_write(wn_arena *arena, const wn_package *package, const wn_program *program,
                         const char *folder, wn_build *build) {
    wn_digest digest;
    json_t *document, *plans, *nbgs;
    const char *path;
    WN_TRY(wn_folder_make(folder));
    WN_TRY(wn_program_store(program, &package->model, folder, &digest));
    WN_NEED(build->program_sha256 = wn_arena_text(arena, digest.hex));
    WN_NEED((plans = wn_json_own(arena, json_array())) &&
            (nbgs = wn_json_own(arena, json_array())));
    for (size_t i = 0; i < program->partition_count; i++)
        if (program->partitions[i].on_npu)
            WN_TRY(wn_json_append(plans, json_string(program->partitions[i].plan_sha256.hex)));
    WN_TRY(write_nbgs(arena, folder, build, nbgs));
    WN_NEED(document = wn_json_own(
                arena, json_pack("{ss s{ss sO} sO sO sO sO}", "package_seal",
                                 package->manifest.seal, "program", "graph_sha256", digest.hex,
                                 "plan_sha256", plans, "runtime", build->runtime, "recipe",
                                 build->recipe, "report", build->report, "nbg", nbgs)));
    WN_TRY(wn_seal(document, BUILD_FORMAT));
    build->seal = wn_field(document, "seal");
    WN_NEED(path = wn_arena_printf(arena, "%s/" WN_BUILD, folder));
    return wn_json_write(path, document, false);
}

static wn_receipt receipt_of(json_t *document) {
    return (wn_receipt){document, wn_field(document, "seal"),
                        json_is_true(json_object_get(document, "qualified")),
                        wn_number(document, "min_snr_db"), wn_number(document, "gates") < WN_GATES};
}

wn_status wn_receipt_read(wn_arena *arena, const wn_build *build, wn_receipt *out_receipt) {
    const char *path;
    json_t *document;
    *out_receipt = (wn_receipt){0};
    WN_NEED(path = wn_arena_printf(arena, "%s/" WN_RECEIPT, build->folder));
    if (!wn_path_exists(path))
        return WN_OK;
    WN_TRY(wn_sealed_read(arena, path, RECEIPT_FORMAT, &document));
    if (strcmp(wn_field(document, "build_seal"), build->seal) != 0)
        return wn_seal_broken("the receipt %s belongs to another package or build", path);
    *out_receipt = receipt_of(document);
    return WN_OK;
}

wn_status wn_package_has_failed(const wn_package *package, bool *out_has_failed) {
    WN_SCRATCH(scratch);
    wn_paths ids = {0};
    wn_status damage = wn_build_list(&scratch, package, &ids);
    *out_has_failed = false;
    for (size_t i = 0; !damage && i < ids.count; i++) {
        const char *path;
        json_t *document;
        WN_NEED(path = wn_arena_printf(&scratch, BUILD_FOLDER "/" WN_RECEIPT, package->path,
                                       ids.items[i]));
        if (wn_path_exists(path) &&
            !(damage = wn_sealed_read(&scratch, path, RECEIPT_FORMAT, &document)))
            *out_has_failed |= !receipt_of(document).qualified;
    }
    *out_has_failed |= damage != WN_OK;
    return wn_dismiss(damage);
}

wn_status wn_receipt_write(const wn_build *build, json_t *document, wn_receipt *out_receipt) {
    WN_SCRATCH(scratch);
    const char *path;
    WN_NEED(path = wn_arena_printf(&scratch, "%s/" WN_RECEIPT, build->folder));
    WN_TRY(wn_json_set(document, "build_seal", json_string(build->seal)));
    WN_TRY(wn_seal(document, RECEIPT_FORMAT));
    WN_TRY(wn_json_write(path, document, true));
    *out_receipt = receipt_of(document);
    return WN_OK;
}

/* Damage is for those to report who use the build, so its SDK is wanted even then. */
static wn_status rank_build(const wn_package *package, const char *id, bool to_run,
                            const wn_sdk **out_sdk, int *out_rank) {
    WN_SCRATCH(scratch);
    wn_build build;
    wn_receipt receipt = {0};
    bool is_fetched;
    wn_status damage = wn_build_read(&scratch, package, id, &build);
    if (!damage && to_run)
        damage = wn_receipt_read(&scratch, &build, &receipt);
    WN_TRY(wn_dismiss(damage));
    if (!(*out_sdk = wn_build_sdk(&build)))
        return WN_OK;
    WN_TRY(wn_sdk_is_fetched(*out_sdk, &is_fetched));
    *out_rank =
        1 + 4 * receipt.qualified + 2 * is_fetched + (*out_sdk == package->manifest.target->sdk);
    return WN_OK;
}

wn_status wn_package_sdk(const wn_package *package, bool to_run, const wn_sdk **out_sdk) {
    WN_SCRATCH(scratch);
    wn_paths ids = {0};
    int highest = 0;
    *out_sdk = package->manifest.target->sdk;
    if (!package->manifest.target->has_one_sdk)
        WN_TRY(wn_build_list(&scratch, package, &ids));
    for (size_t i = 0; i < ids.count; i++) {
        const wn_sdk *sdk = NULL;
        int rank = 0;
        if (wn_is_simulator_build(ids.items[i]))
            WN_TRY(rank_build(package, ids.items[i], to_run, &sdk, &rank));
        *out_sdk = rank > highest ? sdk : *out_sdk;
        highest = WN_MAX(highest, rank);
    }
    return WN_OK;
}
