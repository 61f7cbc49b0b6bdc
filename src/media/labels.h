/* Label files, which say where the speech is. */
#ifndef WN_MEDIA_LABELS_H
#define WN_MEDIA_LABELS_H

#include "base/json.h"
#include "tasks/vad/scores.h"

typedef struct {
    wn_spans speech;
    /* The file is empty, or an RTTM of other recordings. That is all that RTTM says of a silent
     * recording, and so it holds for no other. */
    bool is_mute;
} wn_labels;

/* What RTTM calls a recording. */
typedef struct {
    const char *bare;  /* its file's name without the ending */
    const char *own;   /* that, with the folders or the ending that tell it from others */
    const json_t *all; /* an object whose keys are the own names of all that are scored */
} wn_label_names;

/* Reads the speech of a table of start, end and an optional label, of Audacity labels, or of RTTM.
 * An RTTM line is about the recording with the longest own name that fits it. Those with one bare
 * name share the lines that have it, if no line tells them apart. */
wn_status wn_labels_read(wn_arena *arena, const char *path, wn_label_names names,
                         wn_labels *out_labels);

/* What RTTM calls standard input. It stands for any one recording. */
#define WN_LABELS_STDIN "stdin"

#endif
