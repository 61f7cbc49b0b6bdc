/* Making sure that a failed compilation is the driver's verdict on the plan, and not bad luck. */
#ifndef WN_DEVICE_REFUSAL_H
#define WN_DEVICE_REFUSAL_H

#include "device/backend.h"

/* wn_message_batch, for one message. A refusal stands only if a fresh worker repeats it and nothing
 * around it explains it. */
wn_status wn_device_insist(wn_device *device, wn_arena *arena, wn_message_batch *batch);

#endif
