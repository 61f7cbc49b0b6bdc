/* What a report says of a device and of its failures.
 *
 * A report is sent to strangers, so no text from outside is copied into it, and none need be
 * cleaned: these take numbers, versions, hashes and the names of the driver's parts out of such
 * text, or say which of wavenn's own phrases it holds. */
#ifndef WN_TOOLS_REPORT_FACTS_H
#define WN_TOOLS_REPORT_FACTS_H

#include "device/device.h"
#include "tools/doctor.h"

/* Adds "checks", and what they found of the driver and of a halt. */
wn_status wn_facts_of_findings(wn_findings findings, json_t *report);

/* Adds the chip and the driver's identity, and a board's kernel and parameters. */
wn_status wn_facts_of_device(const wn_device *device, json_t *report);

/* Adds "failure". */
wn_status wn_facts_of_failure(const wavenn_error *failure, json_t *object);

#endif
