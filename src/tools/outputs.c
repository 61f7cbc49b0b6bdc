#include "tools/outputs.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "package/publish.h"
#include "tools/export/folder.h"
#include "tools/mask/package.h"

#define SPARE_INPUTS "not even --force replaces an input, so name another output"

typedef struct {
    dev_t device;
    ino_t inode;
} identity;

typedef struct {
    identity id; /* first, so that an identity finds its input */
    const char *path;
    const wn_use *use;
} input;

/* One that does not exist yet is known by its place alone. */
typedef struct output {
    wn_use *use;
    const char *place; /* absolute, with no link before its last name */
    bool exists;
    struct stat info; /* of what it leads to */
    const struct output *twin;
} output;

typedef struct {
    wn_arena arena;
    input *inputs;
    output *outputs;
    size_t input_count, output_count;
    wn_paths new_packages; /* their places */
} survey;

static identity identity_of(const struct stat *info) {
    return (identity){info->st_dev, info->st_ino};
}

static int by_identity(const void *left, const void *right) {
    const identity *a = left, *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static int by_file(const void *left, const void *right) {
    const output *a = *(output *const *)left, *b = *(output *const *)right;
    if (a->exists != b->exists)
        return a->exists - b->exists;
    identity first = identity_of(&a->info), second = identity_of(&b->info);
    return a->exists ? by_identity(&first, &second) : strcmp(a->place, b->place);
}

/* Resolves as much of the path as exists, its last name only if `follows`. */
static wn_status resolve(wn_arena *arena, const char *path, bool follows, char **out_path) {
    char resolved[PATH_MAX], *parent, *name;
    if ((follows || !wn_path_is_link(path)) && realpath(path, resolved)) {
        WN_NEED(*out_path = wn_arena_text(arena, resolved));
        return WN_OK;
    }
    WN_NEED((parent = wn_arena_text(arena, path)) && (name = wn_arena_text(arena, path)));
    parent = dirname(parent);
    if (!*path || strcmp(parent, path) == 0 || strlen(path) >= PATH_MAX)
        return wn_fail_errno("cannot write '%s'", path);
    WN_TRY(resolve(arena, parent, true, &parent));
    WN_NEED(*out_path = wn_arena_printf(arena, "%s/%s", parent[1] ? parent : "", basename(name)));
    return WN_OK;
}

static wn_status add_output(survey *all, wn_use *use) {
    output entry = {use};
    if (use->kind == WN_WRITES_STDOUT) {
        entry.exists = fstat(STDOUT_FILENO, &entry.info) == 0 && S_ISREG(entry.info.st_mode);
        if (!entry.exists)
            return WN_OK;
    } else {
        char *place;
        WN_TRY(resolve(&all->arena, use->path, false, &place));
        entry.place = place;
        if (use->kind != WN_WRITES_FILE)
            WN_APPEND(&all->arena, all->new_packages.items, all->new_packages.count, place);
        entry.exists = stat(use->path, &entry.info) == 0;
    }
    WN_APPEND(&all->arena, all->outputs, all->output_count, entry);
    return WN_OK;
}

/* A standard output that is empty has nothing to lose, and may be a new file among the inputs. */
static bool can_destroy(const output *entry) {
    return entry->exists && (entry->place || entry->info.st_size);
}

static wn_status add_input(survey *all, const wn_use *use) {
    wn_paths files;
    WN_TRY(wn_use_files(&all->arena, *use, &files));
    for (size_t i = 0; i < files.count; i++) {
        struct stat info;
        const char *path = files.items[i];
        bool is_standard = use->kind == WN_READS_AUDIO && strcmp(path, "-") == 0;
        if ((is_standard ? fstat(STDIN_FILENO, &info) : stat(path, &info)) == 0)
            WN_APPEND(&all->arena, all->inputs, all->input_count,
                      ((input){identity_of(&info), is_standard ? NULL : path, use}));
    }
    return WN_OK;
}

/* By sorting, since a batch may have many thousands. */
static wn_status find_twins(survey *all) {
    output **sorted;
    WN_NEW(&all->arena, sorted, all->output_count);
    for (size_t i = 0; i < all->output_count; i++)
        sorted[i] = &all->outputs[i];
    qsort(sorted, all->output_count, sizeof(output *), by_file);
    for (size_t i = 1; i < all->output_count; i++)
        if (by_file(&sorted[i - 1], &sorted[i]) == 0) {
            sorted[i - 1]->twin = sorted[i];
            sorted[i]->twin = sorted[i - 1];
        }
    return WN_OK;
}

static wn_status take_survey(survey *all, wn_uses uses) {
    bool needs_inputs = false;
    for (size_t i = 0; i < uses.count; i++)
        if (wn_use_writes(uses.items[i]))
            WN_TRY(add_output(all, &uses.items[i]));
    for (size_t i = 0; i < all->output_count; i++)
        needs_inputs |= can_destroy(&all->outputs[i]);
    for (size_t i = 0; needs_inputs && i < uses.count; i++)
        if (!wn_use_writes(uses.items[i]))
            WN_TRY(add_input(all, &uses.items[i]));
    if (all->inputs)
        qsort(all->inputs, all->input_count, sizeof *all->inputs, by_identity);
    return find_twins(all);
}

static wn_status check_is_no_input(const survey *all, const output *entry) {
    identity id = identity_of(&entry->info);
    const input *same = all->inputs && can_destroy(entry)
                            ? bsearch(&id, all->inputs, all->input_count, sizeof *same, by_identity)
                            : NULL;
    if (!same)
        return WN_OK;
    const char *path = entry->use->path, *given = same->use->path;
    const char *role = same->use->kind == WN_READS_MODEL ? "model" : "input";
    if (!same->path)
        return wn_fail(WAVENN_INVALID, "%s is standard input; " SPARE_INPUTS, path);
    if (same->path != given)
        return wn_fail(WAVENN_INVALID, "%s is part of the %s %s; " SPARE_INPUTS, path, role, given);
    if (strcmp(path, given) != 0)
        return wn_fail(WAVENN_INVALID, "%s is the %s %s; " SPARE_INPUTS, path, role, given);
    return wn_fail(WAVENN_INVALID, "%s is the %s; " SPARE_INPUTS, path, role);
}

static wn_status check_holds_no_input(const survey *all, const output *entry) {
    char folder[PATH_MAX], path[PATH_MAX];
    if (!realpath(entry->use->path, folder))
        return WN_OK;
    for (const input *next = all->inputs; next && next < all->inputs + all->input_count; next++)
        if (next->path && realpath(next->path, path) && wn_path_lies_in(path, folder))
            return wn_fail(WAVENN_INVALID, "%s holds the input %s; " SPARE_INPUTS, entry->use->path,
                           next->path);
    return WN_OK;
}

static wn_status inside(const output *entry, const char *package) {
    return wn_fail(WAVENN_INVALID, "%s is inside the package %s; write it somewhere else",
                   entry->use->path, package);
}

static wn_status check_ancestors(wn_arena *arena, const output *entry, bool follows) {
    char *path = NULL;
    WN_TRY(resolve(arena, entry->use->path, follows, &path));
    for (char *slash; path && (slash = strrchr(path, '/')) && slash > path;) {
        *slash = '\0';
        if (wn_is_package(path) || wn_is_mask_package(path))
            return inside(entry, path);
    }
    return WN_OK;
}

/* A package that the command is about to make counts too. */
static wn_status check_outside_packages(const survey *all, const output *entry) {
    WN_SCRATCH(scratch);
    WN_TRY(check_ancestors(&scratch, entry, false));
    if (wn_path_is_link(entry->use->path))
        WN_TRY(check_ancestors(&scratch, entry, true));
    for (size_t i = 0; i < all->new_packages.count; i++) {
        const char *package = all->new_packages.items[i];
        if (strcmp(entry->place, package) != 0 && wn_path_lies_in(entry->place, package))
            return inside(entry, package);
    }
    return WN_OK;
}

static wn_status check_folder_is_writable(const output *entry) {
    WN_SCRATCH(scratch);
    char *copy, *folder;
    WN_NEED(copy = wn_arena_text(&scratch, entry->use->path));
    WN_NEED(folder = wn_arena_printf(&scratch, "%s/.", dirname(copy)));
    return access(folder, W_OK) == 0 ? WN_OK : wn_fail_errno("cannot write %s", entry->use->path);
}

static bool is_stream(const output *entry, int stream) {
    struct stat info;
    return entry->exists && fstat(stream, &info) == 0 && info.st_dev == entry->info.st_dev &&
           info.st_ino == entry->info.st_ino;
}

static wn_status check_file(const survey *all, const output *entry, bool force) {
    const char *path = entry->use->path;
    bool is_folder = entry->exists ? S_ISDIR(entry->info.st_mode) : path[strlen(path) - 1] == '/';
    if (is_folder)
        return wn_fail(WAVENN_INVALID, "cannot write %s: it is a folder", path);
    WN_TRY(check_is_no_input(all, entry));
    /* Such as /dev/stderr, which would itself be replaced. */
    if (wn_path_is_link(path) && S_ISREG(entry->info.st_mode) &&
        (is_stream(entry, STDIN_FILENO) || is_stream(entry, STDERR_FILENO)))
        return wn_fail(WAVENN_INVALID, "%s is a standard stream; name a new file", path);
    return wn_output_check(path, force || entry->use->may_exist);
}

/* Replacing the package would move that folder, and every relative path with it. */
static wn_status check_spares_working_folder(const output *entry) {
    char here[PATH_MAX];
    if (!getcwd(here, sizeof here) || !wn_path_lies_in(here, entry->place))
        return WN_OK;
    return wn_fail(WAVENN_INVALID, "the working folder is in %s; replace that from outside",
                   entry->use->path);
}

static wn_status check_package(const survey *all, const output *entry, bool force) {
    const wn_use *use = entry->use;
    WN_TRY(use->kind == WN_WRITES_PACKAGE  ? wn_package_check_output(use->path, force)
           : use->kind == WN_WRITES_EXPORT ? wn_export_check_output(use->path, force)
                                           : wn_mask_package_check_output(use->path, force));
    WN_TRY(check_spares_working_folder(entry));
    WN_TRY(check_is_no_input(all, entry));
    return check_holds_no_input(all, entry);
}

static wn_status check_one(const survey *all, const output *entry, bool force) {
    if (entry->twin && strcmp(entry->use->path, entry->twin->use->path) == 0)
        return wn_fail(
            WAVENN_USAGE,
            "two outputs name the same file, %s; rename one, or run inputs of one name apart",
            entry->use->path);
    if (entry->twin)
        return wn_fail(WAVENN_USAGE, "the outputs %s and %s name the same file", entry->use->path,
                       entry->twin->use->path);
    if (entry->use->kind == WN_WRITES_STDOUT)
        return check_is_no_input(all, entry);
    WN_TRY(check_outside_packages(all, entry));
    WN_TRY(check_folder_is_writable(entry));
    return (entry->use->kind == WN_WRITES_FILE ? check_file : check_package)(all, entry, force);
}

static wn_status check_all(survey *all, wn_uses uses, bool force) {
    WN_TRY(take_survey(all, uses));
    wn_status first = WN_OK;
    for (size_t i = 0; i < all->output_count; i++) {
        wn_status status = check_one(all, &all->outputs[i], force);
        all->outputs[i].use->is_admitted = !status;
        first = wn_first_failure(first, status);
    }
    return first;
}

wn_status wn_outputs_check(wn_uses uses, bool force) {
    survey all = {0};
    wn_status status = check_all(&all, uses, force);
    wn_arena_release(&all.arena);
    return status;
}
