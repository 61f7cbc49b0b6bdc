/* Workers on this machine, for the simulator and a local board. */
#ifndef WN_DEVICE_RESIDENT_H
#define WN_DEVICE_RESIDENT_H

#include "device/backend.h"

wn_status wn_resident_batch(wn_device *device, wn_arena *arena, wn_message_batch *batch);

/* Asks the worker that holds the device's networks, which starts when it is first needed. */
wn_status wn_resident_ask(wn_device *device, wn_message *message, wn_limits limits);
wn_status wn_resident_close(wn_device *device);

#endif
