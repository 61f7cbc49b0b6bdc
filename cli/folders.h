/* Folders of inputs and of outputs, where the second may lie in the first. */
#ifndef WN_CLI_FOLDERS_H
#define WN_CLI_FOLDERS_H

#include "cli.h"

/* Whether the file is in that folder, at any depth and however the two are spelled. */
bool cli_is_below(const char *path, const char *folder);

/* Whether a file of `folder` is in one of the `spared` folders below it. Those may be NULL. */
bool cli_is_spared(const char *path, const char *folder, wn_words spared);

/* When the arena is released. The second asks that for each folder that it makes. */
wn_status cli_remove_if_empty(wn_arena *arena, const char *folder);
wn_status cli_make_folder(wn_arena *arena, const char *path);

#endif
