/* Hashes of all that a result depends on. */
#ifndef WN_CLI_BATCH_RECIPE_H
#define WN_CLI_BATCH_RECIPE_H

#include "batch/batch.h"

/* The release, the command, its flags and the bytes of its models. */
wn_status batch_recipe(const batch *all, wn_digest *out_recipe);

typedef struct {
    wn_digest recipe;       /* the batch's, and the bytes of the item's own files */
    wn_digest audio, place; /* the recording's bytes, and its resolved path */
} batch_origin;

wn_status batch_origin_of(const batch *all, const batch_item *item, batch_origin *out_origin);

#endif
