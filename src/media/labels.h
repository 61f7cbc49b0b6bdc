/* Label files, which say where the speech is. */
#ifndef WN_MEDIA_LABELS_H
#define WN_MEDIA_LABELS_H

#include "tasks/vad/scores.h"

typedef struct {
    wn_spans speech;
    /* The file is empty, or an RTTM of other recordings. That is all that RTTM says of a silent
     * recording, and so it holds for no other. */
    bool is_mute;
} wn_labels;

/* Reads the speech of a table of start, end and an optional label, of Audacity labels, or of RTTM.
 * Of RTTM it takes the lines about `recording`, a file's name without its ending, and with as
 * many of its folders as tell it from others. */
wn_status wn_labels_read(wn_arena *arena, const char *path, const char *recording,
                         wn_labels *out_labels);

/* What RTTM calls standard input. It stands for any one recording. */
#define WN_LABELS_STDIN "stdin"

#endif
