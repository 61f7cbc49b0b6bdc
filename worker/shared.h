/* Runs whose tensors lie partly in memory that the host shares. */
#ifndef WN_WORKER_SHARED_H
#define WN_WORKER_SHARED_H

#include "network.h"

/* Serves WN_REQUEST_RUN_SHARED. The answer lasts until the next call. */
wn_bytes shared_run(network *self, wn_bytes request, wn_reply *reply);

#endif
