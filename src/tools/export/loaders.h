/* Which drivers load an NBG, as far as their sources and their users tell. */
#ifndef WN_TOOLS_EXPORT_LOADERS_H
#define WN_TOOLS_EXPORT_LOADERS_H

#include "package/build.h"

/* Sets "known_to_load", a list of drivers; "outlook", what is known short of that; and "advice",
 * the way to a file that does load. The last two may be null. */
wn_status wn_export_loaders(const wn_package *package, const wn_build *build, uint32_t nbg_version,
                            json_t *object);

#endif
