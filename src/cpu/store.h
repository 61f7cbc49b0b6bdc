/* Packed weights: made once for all the steps and engines of a model, while the originals are given
 * back. */
#ifndef WN_CPU_STORE_H
#define WN_CPU_STORE_H

#include "base/bytes.h"
#include "base/hash.h"
#include "cpu/machine.h"
#include "cpu/schedule.h"

/* Counts the readers of each constant, before the steps are prepared. */
wn_status wn_cpu_store_survey(wn_arena *arena, const wn_schedule *schedule,
                              wn_cpu_machine *machine);

/* A constant that one step packs, from its first byte to its last, and then reads no more. */
typedef struct {
    const wn_cpu_machine *machine;
    wn_bytes bytes;
    bool last;         /* nothing else will read it */
    size_t given_back; /* so far */
} wn_cpu_original;

/* Call it once for each input of the step, at most. */
wn_cpu_original wn_cpu_store_take(const wn_cpu_machine *machine, const wn_value *constant);

/* Says that what lies before `end` is packed. */
void wn_cpu_store_reach(wn_cpu_original *original, const void *end);
void wn_cpu_store_finish(wn_cpu_original *original);

/* Memory for a packed form of the original; `key` tells the forms apart. Unless an earlier step
 * has made this one, `out_fresh` is set, and the caller must fill it without fail. */
wn_status wn_cpu_store_room(const wn_cpu_original *original, wn_digest key, size_t floats,
                            float **out_room, bool *out_fresh);

#endif
