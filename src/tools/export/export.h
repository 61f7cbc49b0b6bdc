/* A package's NBG for a program that only loads files, with all that is needed to feed it. */
#ifndef WN_TOOLS_EXPORT_EXPORT_H
#define WN_TOOLS_EXPORT_EXPORT_H

#include "base/json.h"

typedef struct {
    const char *runtime; /* the id of a build; NULL takes the one that is likeliest to load */
    bool force;
    const wavenn_reporter *reporter;
} wn_export_options;

/* Needs neither a device nor an SDK. Gives the content of ports.json. */
wn_status wn_export(wn_arena *arena, const char *package_path, const char *folder,
                    const wn_export_options *options, json_t **out_ports);

#endif
