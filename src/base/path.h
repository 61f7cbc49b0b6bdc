/* The parts of a path, and the files below a folder. */
#ifndef WN_BASE_PATH_H
#define WN_BASE_PATH_H

#include "base/file.h"

/* These point into `path`: what follows its last slash, and that from its last dot on, or "". */
const char *wn_path_name(const char *path);
const char *wn_path_ending(const char *path);

/* The name without its ending. NULL without memory. */
char *wn_path_stem(wn_arena *arena, const char *path);

/* Whether its ending is one of `endings`, as in ".jpg .png", in capitals or not. */
bool wn_path_ends_in(const char *path, const char *endings);

/* Appends the files at any depth that `takes` takes, in the order of wn_folder_list. */
wn_status wn_folder_walk(wn_arena *arena, const char *folder, bool (*takes)(const char *path),
                         wn_paths *paths);

#endif
