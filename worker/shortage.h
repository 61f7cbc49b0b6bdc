/* Capping the simulator's memory, and telling a want of memory from its refusal of a graph. */
#ifndef WN_WORKER_SHORTAGE_H
#define WN_WORKER_SHORTAGE_H

#include <stdbool.h>
#include <stdint.h>

#define SHORTAGE_OF_MEMORY "the worker ran out of memory"

/* From here on, if the driver is the simulator, the worker gets three quarters of the machine's
 * memory at most, and an allocation that fails ends it. */
void shortage_watch(void);

/* What the work in hand can possibly need. That depends on no machine, so a simulator that takes
 * more has failed at this work, as if it had crashed. */
void shortage_allow(uint64_t bytes);

/* From here on the simulator's allocations use cells.h. */
void shortage_pack_small_blocks(void);

/* Whether the simulator has so little memory left that a failure may be due to that. Safe inside a
 * signal handler. */
bool shortage_is_near(void);

#endif
