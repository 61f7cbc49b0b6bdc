/* The one check of a command's outputs, before any work is done. */
#ifndef WN_TOOLS_OUTPUTS_H
#define WN_TOOLS_OUTPUTS_H

#include "tools/uses.h"

/* Refuses an output that exists, unless `force`. Even then it refuses one that is or holds an input
 * or another output, lies inside a package, cannot be written, or is not of its own kind. Files are
 * compared by what they are, and not by their names. Marks each output that passes, and returns the
 * first refusal. */
wn_status wn_outputs_check(wn_uses uses, bool force);

#endif
