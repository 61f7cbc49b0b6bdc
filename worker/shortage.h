/* Telling a want of memory in the simulator from its refusal of a graph. */
#ifndef WN_WORKER_SHORTAGE_H
#define WN_WORKER_SHORTAGE_H

#include <stdbool.h>

#define SHORTAGE_OF_MEMORY "the worker ran out of memory"

/* From here on, if the driver is the simulator, an allocation that fails ends the worker. */
void shortage_watch(void);

/* Whether the simulator has so little memory left that a failure may be due to that. Safe inside a
 * signal handler. */
bool shortage_is_near(void);

#endif
