/* What a batch has finished. Each output has a record in a hidden folder beside it: the hashes of
 * its files, of the recording and of the options, and the recording's result. Outputs are made in
 * that hidden folder too, and appear only after their record. */
#ifndef WN_CLI_BATCH_RECORDS_H
#define WN_CLI_BATCH_RECORDS_H

#include "batch/batch.h"

#define BATCH_RECORDS ".wavenn-batch"

/* Adds an output to the call's uses. With --resume it may exist, and its record decides. */
wn_status batch_use_output(batch *all, const batch_item *item, const char *path);

/* Before any work: hashes the options and the model, and removes what a killed run has left. */
wn_status batch_records_open(batch *all);

/* Does an item that is not direct, and fills the "entry" of `result`. Or else it takes all of
 * `result` from the records, and adds "resumed" to the entry. */
wn_status batch_records_work(batch *all, const batch_item *item, json_t *result);

#endif
