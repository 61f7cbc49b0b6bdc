/* One recording or many, each with its outputs. Many are shared among processes, are shown in their
 * order, and leave records beside their outputs, from which --resume goes on. */
#ifndef WN_CLI_BATCH_BATCH_H
#define WN_CLI_BATCH_BATCH_H

#include "cli.h"

enum { BATCH_MOST_OUTPUTS = 4, BATCH_MOST_JOBS = 256 };

/* A flag or an operand that gives a file for each recording, or a numbered series of them. */
typedef struct {
    const char *flag, *given; /* `given` is NULL if it is not wanted */
    const char *ending;       /* NULL keeps the recording's */
    bool is_series;           /* one output at most */
    bool holds_paths;         /* so that it is stale once they are spelled otherwise */
} batch_output;

typedef struct {
    const char *path;
    const char *relative; /* below its operand, as its outputs lie below their folders */
    const char *name;     /* that without its ending, unless another differs only in that */
    const char *id;       /* its bare name, or with what tells it from others of that name */
    double bytes;
    wn_digest audio; /* empty until batch_hash_audio */
    bool is_direct;  /* alone or live: it is shown as it goes, and leaves no record */

    const char *outputs[BATCH_MOST_OUTPUTS]; /* of a series, what its names start with */
    wn_paths older;                          /* the files of its series that exist already */
    const char *companion;                   /* the command's to set: another file that it reads */
} batch_item;

typedef struct batch {
    cli_call *call;
    wn_execution_flags *execution;
    batch_output outputs[BATCH_MOST_OUTPUTS];

    /* `work` does a recording, perhaps in another process, and fills its `entry` of the result. It
     * writes to `outputs` and prints nothing, unless the item is direct. `show` gets the entry of
     * each that succeeded, in their order. `close` ends the sessions of the process that calls it,
     * and gives their evidence. */
    wn_status (*work)(void *context, const batch_item *item, const char *const *outputs,
                      json_t *entry);
    wn_status (*show)(void *context, const batch_item *item, json_t *entry);
    wn_status (*close)(void *context, json_t **out_evidence);
    void *context;
    bool model_failed; /* for `work` to set, as no other recording would fare better */

    int64_t jobs;
    bool resume;
    wn_flag flags[3];

    batch_item *items;
    size_t count;
    bool is_many;
    wn_digest recipe; /* of the options and the model */
} batch;

/* Returns the entry to put in the command's own table. */
wn_flag batch_flags(batch *all);

/* Lists the recordings of `operands`, which are files or folders, and places their outputs. */
wn_status batch_plan(batch *all, wn_words operands);

/* Once all paths are known, in place of cli_execution_check. */
wn_status batch_check(batch *all);

/* Fills the result's "recordings". `out_evidence` is given after a failure too, or is NULL. */
wn_status batch_run(batch *all, json_t **out_evidence);

/* Removes the files that an earlier run left for an output. */
wn_status batch_remove_older(wn_paths older);

/* The hash of an item's file, which is read for that only once. */
wn_status batch_hash_audio(const batch *all, const batch_item *item, wn_digest *out_digest);

/* The file of a series with that number, from 1. NULL without memory. */
const char *batch_series_path(wn_arena *arena, const char *start, size_t number);

#endif
