/* The programs that are installed with the library. */
#ifndef WN_BASE_LIBEXEC_H
#define WN_BASE_LIBEXEC_H

#include "base/arena.h"

/* Looks beside the library or program that this code is in, in libexec/wavenn from there, and under
 * the prefix that wavenn was built for. Gives NULL if it is in none of them. */
wn_status wn_libexec_find(wn_arena *arena, const char *name, const char **out_path);

#endif
