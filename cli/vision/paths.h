/* The photos and videos that operands stand for, and the file that each of them is to give. */
#ifndef WN_CLI_VISION_PATHS_H
#define WN_CLI_VISION_PATHS_H

#include "cli.h"

/* A folder gives its photos at any depth, and its videos if `takes_videos`. What lies in one of the
 * `spared` folders below it is left out; those may be NULL. Each file becomes a use of the call. */
wn_status vision_list_inputs(cli_call *call, wn_words operands, bool takes_videos, wn_words spared,
                             wn_paths *out_inputs);

/* A flag that gives a picture for each photo, and a video for each video. */
typedef struct {
    const char *flag, *given;
    bool of_masks;
    const char **paths; /* for each input, once it is planned; NULL if the flag was not given */
} vision_output;

/* Each path becomes a use of the call. A folder that is missing is made, and is removed again at
 * the call's end if it has stayed empty. */
wn_status vision_plan_output(cli_call *call, wn_paths inputs, vision_output *output);

#endif
