/* Files that are read whole, and outputs that appear whole or not at all. */
#ifndef WN_BASE_FILE_H
#define WN_BASE_FILE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/bytes.h"

typedef struct {
    const char **items;
    size_t count;
} wn_paths;

bool wn_path_exists(const char *path);
bool wn_path_is_folder(const char *path);
bool wn_path_is_link(const char *path);
bool wn_folder_has(const char *folder, const char *name);

/* Whether `path` is `folder` or lies below it. Both are resolved. */
bool wn_path_lies_in(const char *path, const char *folder);

/* Opens a regular file of at most `limit` bytes for reading. The caller closes it. */
wn_status wn_file_open(const char *path, size_t limit, int *out_file, size_t *out_size);

/* Reads a regular file of at most `limit` bytes. A zero byte follows the data. A large one lies in
 * the arena's mappings. */
wn_status wn_file_read(wn_arena *arena, const char *path, size_t limit, wn_bytes *out_bytes);

/* How many bytes of a byte order mark start the text of a file: 3 or 0. */
size_t wn_byte_order_mark(const char *text);

/* If it fails, errno says why. */
bool wn_write_all(int file, const uint8_t *data, size_t size);

/* Writes a whole file atomically. Without `force` an existing one is refused. */
wn_status wn_file_write(const char *path, const void *data, size_t size, bool force);
wn_status wn_file_write_parts(const char *path, const wn_bytes *parts, size_t count, bool force);

/* Refuses an output that exists, unless `force`; for failing before the work is done. */
wn_status wn_output_check(const char *path, bool force);

/* A file or folder under construction, hidden beside its final place. Declare it as
 * `WN_SCOPED(wn_draft_discard) wn_draft draft = {0};`, create `draft.path`, then publish. */
typedef struct {
    const char *path;
    const char *final_path;
    char *holder;
    bool force;
    wn_arena arena;
} wn_draft;

wn_status wn_draft_begin(wn_draft *draft, const char *final_path, bool force);
wn_status wn_draft_publish(wn_draft *draft);
void wn_draft_discard(wn_draft *draft);

/* Publishes a folder, which takes over the `kept` paths inside the one that it replaces. */
wn_status wn_draft_publish_keeping(wn_draft *draft, wn_paths kept);

/* Creates a folder and its missing parents. */
wn_status wn_folder_make(const char *path);

/* Waits until no other process holds this lock on the folder, and holds it with the arena. */
wn_status wn_folder_lock(wn_arena *arena, const char *path);

/* The paths of a folder's entries that are not hidden, sorted by their bytes. */
wn_status wn_folder_list(wn_arena *arena, const char *path, const char ***out_paths,
                         size_t *out_count);

/* What replacing `path` would delete besides the entries that `is_own` claims, if that is given:
 * the others' sorted names, hidden ones too. A link or a missing folder has none. */
wn_status wn_folder_others(wn_arena *arena, const char *path, bool (*is_own)(const char *name),
                           wn_paths *out_names);

/* A new private folder under TMPDIR, which is removed with its contents when the arena is. */
wn_status wn_folder_scratch(wn_arena *arena, const char **out_path);

/* Removes a file or a whole folder, following no link. A missing one is no error. */
wn_status wn_path_remove(const char *path);

/* The same for a signal handler: it allocates nothing, and says whether the path is gone. */
bool wn_path_erase(const char *path);

/* `name` inside WAVENN_HOME, which defaults to wavenn's folder in the XDG cache. */
wn_status wn_home_path(wn_arena *arena, const char *name, const char **out_path);

#endif
