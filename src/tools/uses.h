/* What a command does with each path that it is given, and the files that it thereby reads. */
#ifndef WN_TOOLS_USES_H
#define WN_TOOLS_USES_H

#include "base/file.h"

typedef enum {
    WN_NO_PATH,
    WN_READS_FILE,
    WN_READS_AUDIO,      /* a file, or "-" for standard input */
    WN_READS_MODEL,      /* with its external data; or a package or a folder of weights */
    WN_READS_INPUTS,     /* a file or a folder, as wn_task_inputs takes it */
    WN_READS_RECORDINGS, /* a folder, as wn_recordings_list takes it */
    WN_WRITES_FILE,
    WN_WRITES_PACKAGE,
    WN_WRITES_MASK_PACKAGE,
    WN_WRITES_EXPORT,
    WN_WRITES_STDOUT /* the path is only its name in messages */
} wn_use_kind;

typedef struct {
    const char *path;
    wn_use_kind kind;
    bool may_exist;   /* an output of which the command itself decides whether to replace it */
    bool is_admitted; /* an output that wn_outputs_check has passed */
} wn_use;

typedef struct {
    wn_use *items;
    size_t count;
} wn_uses;

/* A NULL path adds nothing. */
wn_status wn_uses_add(wn_arena *arena, wn_uses *uses, wn_use_kind kind, const char *path);

bool wn_use_writes(wn_use use);

/* The path of an input, and then the files that are read through it. What cannot be read is left
 * out, for the command itself to report. */
wn_status wn_use_files(wn_arena *arena, wn_use use, wn_paths *out_files);

#endif
