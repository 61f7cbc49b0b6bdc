/* The files of an export. */
#ifndef WN_TOOLS_EXPORT_FOLDER_H
#define WN_TOOLS_EXPORT_FOLDER_H

#include "tools/export/samples.h"

#define WN_EXPORT_FORMAT "wavenn-export"
#define WN_EXPORT_NBG "model.nb"
#define WN_EXPORT_PORTS "ports.json"
#define WN_EXPORT_SAMPLE "sample-%zu"

/* With `force` too, it refuses a folder that holds anything but an export and hidden files. */
wn_status wn_export_check_output(const char *folder, bool force);

/* It appears whole or not at all. */
wn_status wn_export_write(const char *folder, wn_bytes nbg, const json_t *ports, wn_samples samples,
                          bool force);

#endif
