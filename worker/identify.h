/* Which chip the driver has, and which files the loader mapped for it. */
#ifndef WN_WORKER_IDENTIFY_H
#define WN_WORKER_IDENTIFY_H

#include <stdint.h>

#include "base/bytes.h"

/* The answer to WN_REQUEST_IDENTIFY, which the caller frees. Nothing may have opened the driver. */
wn_bytes identify_driver(uint32_t product_id);

#endif
