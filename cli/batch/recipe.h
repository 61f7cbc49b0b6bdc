/* Hashes of all that a result depends on. */
#ifndef WN_CLI_BATCH_RECIPE_H
#define WN_CLI_BATCH_RECIPE_H

#include "batch/batch.h"

/* The release, the command, its flags and the bytes of its models. */
wn_status batch_recipe(const batch *all, wn_digest *out_recipe);

/* The batch's, and the bytes of the item's own files. */
wn_status batch_item_recipe(const batch *all, const batch_item *item, wn_digest *out_recipe);

#endif
