/* Putting a new package or build in its place, whole or not at all, and what that may replace. */
#ifndef WN_PACKAGE_PUBLISH_H
#define WN_PACKAGE_PUBLISH_H

#include "package/build.h"

/* Refuses a `path` that exists, unless `force` is given and it is a package. */
wn_status wn_package_check_output(const char *path, bool force);

/* The hidden entries of a package of any kind, such as .git, which its successor keeps. Refuses any
 * other that `is_own` does not claim: the folder is then more than a package. */
wn_status wn_package_hidden_files(wn_arena *arena, const char *path,
                                  bool (*is_own)(const char *name), wn_paths *out_kept);

/* What `package` keeps of the one that it replaces: the hidden entries, and the builds that fit it,
 * but for those of the `remade` ids. Refuses to lose a board's build or a user's file. */
wn_status wn_package_survivors(wn_arena *arena, const wn_package *package, wn_paths remade,
                               wn_paths *out_kept);

/* Publishes the draft that `package` was read from, with a first build unless that is NULL (see
 * wn_build_write). If the package that it replaces has the same build, that stays, with its
 * receipt.
 */
wn_status wn_package_publish(wn_arena *arena, const wn_package *package, wn_draft *draft,
                             const wn_program *program, wn_build *build);

/* Adds a build to a package, which is upgraded if need be. The same build, if it is there, stays
 * with its receipt. To replace another takes `force`, and keeps what others have put in its folder.
 */
wn_status wn_build_publish(wn_arena *arena, const wn_package *package, const wn_program *program,
                           wn_build *build, bool force);

#endif
