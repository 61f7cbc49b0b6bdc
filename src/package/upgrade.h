/* Packages of format 1 hold a recipe and no graph. The program wavenn-upgrade-1, which is the
 * compiler of that time, replays it, demands the sealed hashes, and writes the files that format 2
 * adds, with a new manifest. Builds, NBGs and receipts stay as they are. */
#ifndef WN_PACKAGE_UPGRADE_H
#define WN_PACKAGE_UPGRADE_H

#include "package/package.h"

/* Where an upgraded package keeps its manifest of format 1. */
#define WN_FIRST_MANIFEST "manifest-1.json"

/* Leaves the package alone, and gives a scratch folder with the new files. */
wn_status wn_package_convert(wn_arena *arena, const char *path, const char **out_folder);

/* As wn_is_package_file, for a package of format 1. */
bool wn_is_first_format_file(const char *name);

/* Stores the new files of a package that was converted, all or none, and does nothing to others. */
wn_status wn_package_upgrade(const wn_package *package);

/* Frees the scratch folder of a converted package, of which nothing more can be loaded then. */
wn_status wn_package_drop_conversion(const wn_package *package);

#endif
