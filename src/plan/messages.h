/* What the host and the worker say to each other.
 *
 * The host sends requests, over a socket or in a file, and the worker answers each one that
 * succeeds. It ends at the first that fails, or after WN_REQUEST_CLOSE. Either way it prints one
 * result line, and its exit status repeats the line's code:
 *
 *     wavenn-result code=15 cleanup=0 stage=graph-setup vxGenerateNBG returned status -1 */
#ifndef WN_PLAN_MESSAGES_H
#define WN_PLAN_MESSAGES_H

#include <stdint.h>

#define WN_WORKER_NAME "wavenn-worker"
#define WN_RESULT_PREFIX "wavenn-result "

/* Names the driver's file. Without it the loader looks for libOpenVX.so. */
#define WN_OPENVX_VARIABLE "WAVENN_OPENVX"

#include "base/descriptors.h"

enum {
    WN_MESSAGE_MAGIC = 0x33574e57, /* "WNW3"; it changes with anything in this file */
    WN_LARGEST_MESSAGE = 1 << 30,

    /* Outputs are primed with these bytes. Floats made of the second are NaN. */
    WN_CANARY = 0xa5,
    WN_FLOAT_CANARY = 0xff
};

typedef enum {
    WN_REQUEST_IDENTIFY,   /* answers the product id, then a line for each of the driver's files */
    WN_REQUEST_COMPILE,    /* a plan; answers its NBG */
    WN_REQUEST_ESTIMATE,   /* a plan, which is only verified; the log has the answer */
    WN_REQUEST_LOAD,       /* an NBG, which becomes the next network */
    WN_REQUEST_LOAD_NNSDK, /* the same, through Amlogic's libnnsdk */
    WN_REQUEST_LOAD_ORT,   /* wn_ort_header, wn_ort_port records, then an ONNX model */
    WN_REQUEST_RUN,        /* all of a network's inputs, end to end; answers its outputs likewise */
    WN_REQUEST_REPEAT,     /* runs its last inputs again, and fails unless the outputs repeat */
    WN_REQUEST_CLOSE,

    /* A run with some of its tensors in a System V shared memory segment. These words come first:
     * the segment's id, then for each input and each output its offset there, or WN_IN_MESSAGE.
     * Only the latter follow, and only they are answered. */
    WN_REQUEST_RUN_SHARED,

    WN_REQUEST_COMPILE_UNRESTRAINED /* with what the driver gets wrong left on, to show its faults
                                     */
} wn_request_kind;

#define WN_IN_MESSAGE UINT32_MAX

typedef struct {
    uint32_t magic, kind, size; /* `size` bytes follow */
    uint32_t network;           /* of a run: networks count from 0 in the order of loading */
    uint32_t product_id;        /* that the chip must have; 0 accepts any */
    uint32_t watchdog_ms;       /* arms the watchdog afresh; 0 leaves it running */
} wn_request;

typedef struct {
    uint32_t magic, size;
    double run_seconds, total_seconds; /* of a run: bare, and with its copies in and out */
    double thread_seconds;             /* the CPU time of the second */
} wn_reply;

typedef struct {
    char library[256]; /* the path of the board's ONNX Runtime */
    uint32_t input_count, output_count;
} wn_ort_header;

typedef struct {
    char name[256];
    uint32_t type, rank;
    int64_t dims[8];
    uint64_t size;
} wn_ort_port;

#endif
