#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/ending.h"
#include "base/heap.h"
#include "base/mapping.h"

/* Flags of renameat2, which glibc 2.17 does not wrap. */
enum { NO_REPLACE = 1, EXCHANGE = 2 };

bool wn_path_exists(const char *path) {
    struct stat info;
    return lstat(path, &info) == 0;
}

bool wn_path_is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool wn_path_is_link(const char *path) {
    struct stat info;
    return lstat(path, &info) == 0 && S_ISLNK(info.st_mode);
}

bool wn_folder_has(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX && wn_path_exists(path);
}

bool wn_path_lies_in(const char *path, const char *folder) {
    size_t length = folder[1] ? strlen(folder) : 0;
    return strncmp(folder, path, length) == 0 && (!path[length] || path[length] == '/');
}

static wn_status measure(int file, const char *path, size_t limit, size_t *out_size) {
    struct stat info;
    if (fstat(file, &info) != 0)
        return wn_fail_errno("cannot read %s", path);
    if (!S_ISREG(info.st_mode))
        return wn_fail(WAVENN_INVALID, "%s is %s", path,
                       S_ISDIR(info.st_mode) ? "a folder, not a file" : "not a regular file");
    *out_size = (size_t)info.st_size;
    if (*out_size > limit)
        return wn_fail(WAVENN_UNSUPPORTED, "%s has %zu bytes, past the limit of %zu", path,
                       *out_size, limit);
    return WN_OK;
}

wn_status wn_file_open(const char *path, size_t limit, int *out_file, size_t *out_size) {
    if ((*out_file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return wn_fail_errno("cannot open %s", path);
    wn_status status = measure(*out_file, path, limit, out_size);
    if (status)
        close(*out_file);
    return status;
}

static wn_status read_all(wn_arena *arena, int file, const char *path, size_t size,
                          wn_bytes *out_bytes) {
    uint8_t *data;
    WN_NEED(data = size < WN_MAPPING_STRIDE ? wn_arena_alloc(arena, size + 1, 1)
                                            : wn_heap_alloc(&(wn_heap){arena}, size + 1, 1));
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(file, data + done, size - done));
        if (got < 0)
            return wn_fail_errno("cannot read %s", path);
        if (got == 0)
            return wn_fail(WAVENN_IO, "%s shrank while it was being read", path);
        done += (size_t)got;
    }
    *out_bytes = (wn_bytes){data, size};
    return WN_OK;
}

wn_status wn_file_read(wn_arena *arena, const char *path, size_t limit, wn_bytes *out_bytes) {
    int file;
    size_t size = 0;
    WN_TRY(wn_file_open(path, limit, &file, &size));
    wn_status status = read_all(arena, file, path, size, out_bytes);
    close(file);
    return status;
}

bool wn_write_all(int file, const uint8_t *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t put = TEMP_FAILURE_RETRY(write(file, data + done, size - done));
        if (put < 0)
            return false;
        done += (size_t)put;
    }
    return true;
}

size_t wn_byte_order_mark(const char *text) {
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

wn_status wn_file_write(const char *path, const void *data, size_t size, bool force) {
    return wn_file_write_parts(path, &(wn_bytes){data, size}, 1, force);
}

wn_status wn_file_write_parts(const char *path, const wn_bytes *parts, size_t count, bool force) {
    if (wn_path_is_folder(path))
        return wn_fail(WAVENN_INVALID, "cannot write %s: it is a folder", path);
    WN_SCOPED(wn_draft_discard) wn_draft draft = {0};
    WN_TRY(wn_draft_begin(&draft, path, force));
    int file = open(draft.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return wn_fail_errno("cannot write %s", path);
    size_t done = 0;
    while (done < count && wn_write_all(file, parts[done].data, parts[done].size))
        done++;
    wn_status status =
        done == count && fsync(file) == 0 ? WN_OK : wn_fail_errno("cannot write %s", path);
    if (close(file) != 0 && !status)
        status = wn_fail_errno("cannot write %s", path);
    return status ? status : wn_draft_publish(&draft);
}

wn_status wn_output_check(const char *path, bool force) {
    struct stat info;
    if (!wn_path_exists(path))
        return WN_OK;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))
        return wn_fail(WAVENN_INVALID, "%s is a device or a pipe; name a new file", path);
    if (!force)
        return wn_fail(WAVENN_INVALID, "%s already exists; choose a new name or pass --force",
                       path);
    return WN_OK;
}

/* Completes the name, whose text must last until remove_temporary. */
static bool make_temporary(char *path) {
    wn_ending_hold(WN_HOLD_STEP);
    bool is_made = mkdtemp(path);
    if (is_made && !(is_made = wn_ending_add_folder(path))) {
        rmdir(path);
        errno = ENOMEM;
    }
    wn_ending_allow(WN_HOLD_STEP);
    return is_made;
}

static void remove_temporary(void *path) {
    wn_path_erase(path);
    wn_ending_forget_folder(path);
}

wn_status wn_draft_begin(wn_draft *draft, const char *final_path, bool force) {
    WN_TRY(wn_output_check(final_path, force));
    wn_arena *arena = &draft->arena;
    char *parent, *holder;
    WN_NEED(draft->final_path = wn_arena_text(arena, final_path));
    WN_NEED(parent = wn_arena_text(arena, final_path));
    WN_NEED(holder = wn_arena_printf(arena, "%s/.wavenn-XXXXXX", dirname(parent)));
    if (!make_temporary(holder))
        return wn_fail_errno("cannot write %s", final_path);
    draft->holder = holder;
    draft->force = force;
    WN_NEED(draft->path = wn_arena_printf(arena, "%s/draft", holder));
    return WN_OK;
}

static bool rename_with(const char *from, const char *to, unsigned flags) {
    return syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, flags) == 0;
}

/* For file systems without renameat2's flags: the old folder steps aside first. */
static bool replace_folder_in_two_steps(wn_draft *draft) {
    const char *old = wn_arena_printf(&draft->arena, "%s/old", draft->holder);
    wn_ending_hold(WN_HOLD_STEP);
    bool is_done = old && rename(draft->final_path, old) == 0;
    if (is_done && !(is_done = rename(draft->path, draft->final_path) == 0))
        rename(old, draft->final_path);
    wn_ending_allow(WN_HOLD_STEP);
    return is_done;
}

wn_status wn_draft_publish(wn_draft *draft) {
    const char *from = draft->path, *to = draft->final_path;
    bool folder = wn_path_is_folder(from), done = false;
    if (!folder && wn_path_is_folder(to))
        return wn_fail(WAVENN_INVALID, "cannot write %s: it is a folder", to);
    if (draft->force && folder && wn_path_exists(to)) {
        done = rename_with(from, to, EXCHANGE) || replace_folder_in_two_steps(draft);
    } else if (draft->force || !(done = rename_with(from, to, NO_REPLACE))) {
        WN_TRY(wn_output_check(to, draft->force));
        done = rename(from, to) == 0;
    }
    return done ? WN_OK : wn_fail_errno("cannot write %s", to);
}

typedef struct {
    char *from, *to;
} move;

static wn_status plan_move(wn_draft *draft, const char *name, move *out_move) {
    char *parent;
    WN_NEED(out_move->from = wn_arena_printf(&draft->arena, "%s/%s", draft->final_path, name));
    WN_NEED(out_move->to = wn_arena_printf(&draft->arena, "%s/%s", draft->path, name));
    WN_NEED(parent = wn_arena_text(&draft->arena, out_move->to));
    return wn_folder_make(dirname(parent));
}

/* After a failure everything goes back. What cannot do so keeps the draft from being removed. */
static wn_status move_and_publish(wn_draft *draft, const move *moves, size_t count) {
    size_t done = 0;
    while (done < count && rename(moves[done].from, moves[done].to) == 0)
        done++;
    wn_status status =
        done < count ? wn_fail_errno("cannot keep %s", moves[done].from) : wn_draft_publish(draft);
    while (status && done--)
        if (rename(moves[done].to, moves[done].from) != 0) {
            status = wn_hint(status, "%s is now %s", moves[done].from, moves[done].to);
            wn_ending_forget_folder(draft->holder);
            draft->holder = NULL;
        }
    return status;
}

wn_status wn_draft_publish_keeping(wn_draft *draft, wn_paths kept) {
    move *moves;
    WN_NEW(&draft->arena, moves, kept.count);
    size_t count = 0;
    for (size_t i = 0; i < kept.count; i++) /* The draft of FOLDER/. lies inside that folder. */
        if (strcmp(kept.items[i], strrchr(draft->holder, '/') + 1) != 0)
            WN_TRY(plan_move(draft, kept.items[i], &moves[count++]));
    wn_ending_hold(WN_HOLD_STEP);
    wn_status status = move_and_publish(draft, moves, count);
    wn_ending_allow(WN_HOLD_STEP);
    return status;
}

void wn_draft_discard(wn_draft *draft) {
    if (draft->holder)
        remove_temporary(draft->holder);
    wn_arena_release(&draft->arena);
    *draft = (wn_draft){0};
}

wn_status wn_folder_make(const char *path) {
    if (mkdir(path, 0777) == 0 || (errno == EEXIST && wn_path_is_folder(path)))
        return WN_OK;
    if (errno != ENOENT || !*path)
        return wn_fail_errno("cannot create the folder %s", path);
    WN_SCRATCH(scratch);
    char *parent;
    WN_NEED(parent = wn_arena_text(&scratch, path));
    WN_TRY(wn_folder_make(dirname(parent)));
    if (mkdir(path, 0777) != 0 && !(errno == EEXIST && wn_path_is_folder(path)))
        return wn_fail_errno("cannot create the folder %s", path);
    return WN_OK;
}

static void close_lock(void *lock) {
    close(*(int *)lock);
}

wn_status wn_folder_lock(wn_arena *arena, const char *path) {
    int *lock;
    WN_NEW(arena, lock, 1);
    if ((*lock = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return wn_fail_errno("cannot lock %s", path);
    WN_TRY(wn_arena_defer(arena, close_lock, lock));
    return TEMP_FAILURE_RETRY(flock(*lock, LOCK_EX)) ? wn_fail_errno("cannot lock %s", path)
                                                     : WN_OK;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool is_self_or_parent(const char *name) {
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

static void close_folder(DIR **folder) {
    if (*folder)
        closedir(*folder);
}

static wn_status list_names(wn_arena *arena, const char *path, bool (*skips)(const char *name),
                            wn_paths *out_names) {
    WN_SCOPED(close_folder) DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOMEM ? wn_no_memory() : wn_fail_errno("cannot read the folder %s", path);
    wn_paths names = {0};
    for (struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (is_self_or_parent(name) || (skips && skips(name)))
            continue;
        WN_NEED(name = wn_arena_text(arena, name));
        WN_APPEND(arena, names.items, names.count, name);
    }
    if (names.items)
        qsort(names.items, names.count, sizeof *names.items, compare_paths);
    *out_names = names;
    return WN_OK;
}

static bool is_hidden(const char *name) {
    return name[0] == '.';
}

wn_status wn_folder_list(wn_arena *arena, const char *path, const char ***out_paths,
                         size_t *out_count) {
    wn_paths names = {0};
    WN_TRY(list_names(arena, path, is_hidden, &names));
    for (size_t i = 0; i < names.count; i++)
        WN_NEED(names.items[i] = wn_arena_printf(arena, "%s/%s", path, names.items[i]));
    *out_paths = names.items;
    *out_count = names.count;
    return WN_OK;
}

wn_status wn_folder_others(wn_arena *arena, const char *path, bool (*is_own)(const char *name),
                           wn_paths *out_names) {
    *out_names = (wn_paths){0};
    if (!wn_path_exists(path) || wn_path_is_link(path))
        return WN_OK;
    return list_names(arena, path, is_own, out_names);
}

wn_status wn_folder_scratch(wn_arena *arena, const char **out_path) {
    const char *root = getenv("TMPDIR");
    char *path;
    WN_NEED(path = wn_arena_printf(arena, "%s/wavenn-XXXXXX", root && *root ? root : "/tmp"));
    if (!make_temporary(path))
        return wn_fail_errno("cannot create the scratch folder %s", path);
    *out_path = path;
    return wn_arena_defer(arena, remove_temporary, path);
}

static bool erase_at(int parent, const char *name);

/* By the system call, because readdir allocates. */
static bool erase_entries(int folder) {
    _Alignas(struct dirent64) char buffer[1024];
    bool is_empty = true;
    for (long size; (size = syscall(SYS_getdents64, folder, buffer, sizeof buffer)) > 0;)
        for (long at = 0; at < size; at += ((struct dirent64 *)(buffer + at))->d_reclen) {
            const char *name = buffer + at + offsetof(struct dirent64, d_name);
            if (!is_self_or_parent(name))
                is_empty &= erase_at(folder, name);
        }
    return is_empty;
}

static bool erase_at(int parent, const char *name) {
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return unlinkat(parent, name, AT_REMOVEDIR) == 0;
    bool is_empty = erase_entries(folder);
    close(folder);
    return is_empty && unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool wn_path_erase(const char *path) {
    return erase_at(AT_FDCWD, path);
}

wn_status wn_path_remove(const char *path) {
    return wn_path_erase(path) ? WN_OK : wn_fail_errno("cannot remove %s", path);
}

wn_status wn_home_path(wn_arena *arena, const char *name, const char **out_path) {
    static const struct {
        const char *variable, *below;
    } homes[] = {{"WAVENN_HOME", ""}, {"XDG_CACHE_HOME", "/wavenn"}, {"HOME", "/.cache/wavenn"}};
    for (size_t i = 0; i < WN_COUNT(homes); i++) {
        const char *root = getenv(homes[i].variable);
        if (root && *root) {
            WN_NEED(*out_path = wn_arena_printf(arena, "%s%s/%s", root, homes[i].below, name));
            return WN_OK;
        }
    }
    /* A system's service is given no HOME. */
    struct passwd entry, *user = NULL;
    char texts[4096];
    if (getpwuid_r(geteuid(), &entry, texts, sizeof texts, &user) != 0 || !user)
        return wn_fail(WAVENN_USAGE, "there is no home folder; set WAVENN_HOME");
    WN_NEED(*out_path = wn_arena_printf(arena, "%s/.cache/wavenn/%s", user->pw_dir, name));
    return WN_OK;
}
