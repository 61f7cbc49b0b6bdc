/* `wavenn doctor --report`: what a driver does with the controls, a few layers and its known
 * faults, as one object that holds nothing private. docs/report.md has its fields. */
#ifndef WN_TOOLS_REPORT_REPORT_H
#define WN_TOOLS_REPORT_REPORT_H

#include "base/json.h"
#include "device/target.h"
#include "tools/doctor.h"

typedef struct {
    const char *device;
    const wn_target *target; /* that the simulator becomes, or that a board must be; may be NULL */
    const wavenn_reporter *reporter;
} wn_report_options;

/* No case is run if one of the doctor's `findings` is a problem, and none after the device has
 * stopped. The report is whole all the same, and belongs to `arena`. Then that failure is returned,
 * or that of a control or layer. The report is NULL only after a failure of wavenn itself. */
wn_status wn_driver_report(wn_arena *arena, const wn_report_options *options, wn_findings findings,
                           json_t **out_report);

#endif
