/* The search for the schedule that keeps the most of a plan's values out of the DDR. */
#ifndef WN_COMPILER_NPU_SCHEDULER_H
#define WN_COMPILER_NPU_SCHEDULER_H

#include "device/device.h"
#include "package/program.h"

typedef enum {
    WN_EFFORT_NONE, /* the driver's own schedule */
    WN_EFFORT_LEAST,
    WN_EFFORT_USUAL,
    WN_EFFORT_MOST
} wn_effort;

/* Gives the estimate of the best schedule, which is empty if that is the driver's own. It has no
 * log if there was nothing to search for. More effort tries the same schedules and then others.
 * Only the simulator is asked anything. If it refuses the plan as it is, so does this. */
wn_status wn_find_schedule(wn_arena *arena, wn_device *device, const wn_target *target,
                           const wn_partition *partition, wn_effort effort,
                           wn_compiled *out_estimate);

#endif
