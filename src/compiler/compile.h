/* Giving a package its NBGs for one runtime. */
#ifndef WN_COMPILER_COMPILE_H
#define WN_COMPILER_COMPILE_H

#include <wavenn/session.h>

#include "compiler/import.h"

typedef struct {
    const char *model_path;           /* NULL if the package exists */
    wn_import_options import;         /* its dump is that of the compilation too */
    wavenn_session_options execution; /* strict mode refuses what a strict session would */
    bool tune, no_optimise, force;
    double tune_seconds;
} wn_compile_options;

/* Whatever it makes appears whole or not at all. It adds the device's part to `evidence`, unless
 * that is NULL. */
wn_status wn_compile(const char *package_path, const wn_compile_options *options, json_t *evidence);

#endif
