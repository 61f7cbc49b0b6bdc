/* What device.c shares with the simulator and the boards. */
#ifndef WN_DEVICE_BACKEND_H
#define WN_DEVICE_BACKEND_H

#include "device/device.h"
#include "device/worker.h"

/* The worker's own limit for a piece of work, and the host's. */
typedef struct {
    uint32_t watchdog_ms;
    double deadline_seconds;
} wn_limits;

/* The messages that one fresh worker serves before it is closed. */
typedef struct {
    wn_message *messages;
    size_t count;
    double deadline_seconds; /* for all of them */
    bool wants_estimates;
    const char *schedule; /* as text, for the simulator; or NULL */
    bool skips_teardown;  /* for the simulator, where it is slow and leaves nothing behind */

    const char *log; /* set on failure too */
    bool is_clean;   /* whether the worker tore down in order */
} wn_message_batch;

struct wn_device {
    wn_arena arena;
    wn_device_options options;
    wn_runtime runtime;
    struct wn_board *board; /* NULL for the simulator */
    bool is_remote, has_stopped;

    /* Where the driver is: its SDK, its folders with colons between, and on a board its file. */
    const char *sdk, *libraries, *openvx;
    bool ended_cleanly; /* the last batch */

    /* Unless it is remote: where the worker runs, and the one that holds the networks. */
    const char *folder, *chip_setting;
    wn_process worker;
    uint32_t network_count;

    json_t *report; /* see wn_device_report */
};

struct wn_network {
    wn_device *device;
    wn_limits limits;
    wn_bytes nbg;    /* empty once a resident worker has it */
    uint32_t number; /* in the resident worker */
    size_t input_count, output_count, *sizes, input_size, output_size;
    uint8_t *inputs,
        *outputs; /* one run's, end to end; `inputs` has room for a shared run's words */
};

/* For one inference, and for compiling a plan. */
wn_limits wn_device_limits(const wn_device *device, uint64_t macs);
wn_limits wn_device_compile_limits(const wn_device *device, wn_bytes plan, uint64_t macs);

/* All of a worker's environment, as NAME=VALUE, with a NULL after the last. `batch` may be NULL. */
wn_status wn_device_environment(const wn_device *device, wn_arena *arena,
                                const wn_message_batch *batch, wn_texts *out_settings);

/* wn_device_ask_chip, and the paths of the files that the loader mapped for the driver. */
wn_status wn_device_ask_driver(wn_device *device, wn_arena *arena, uint32_t *out_product_id,
                               wn_texts *out_mapped);

wn_status wn_device_check_usable(const wn_device *device);

/* Puts an ended worker's log in the device's report, and returns `outcome`. */
wn_status wn_device_keep_log(wn_device *device, const wn_message_batch *batch, wn_status outcome);

/* Answers and the log belong to `arena`. */
wn_status wn_device_batch(wn_device *device, wn_arena *arena, wn_message_batch *batch);

/* Sets the runtime from the hashes of the driver's libraries, an object by file name. */
wn_status wn_device_identify(wn_device *device, const char *kind, uint32_t product_id,
                             json_t *libraries);

/* A network that no worker has loaded yet. It borrows `nbg`. */
wn_status wn_network_describe(wn_device *device, wn_bytes nbg, uint64_t macs,
                              wn_network **out_network);

/* The batch that loads a network and runs it: the answer to run `i` is that of message 1 + i. */
wn_status wn_network_batch(wn_network *network, wn_arena *arena, size_t run_count,
                           const void *const *inputs, wn_message_batch *out_batch);

/* Deals one run's answer out to its outputs. */
void wn_network_unpack(const wn_network *network, const uint8_t *packed, void *const *outputs);

wn_status wn_simulator_open(wn_device *device);

/* Reads the engines and estimates from the log of the plan's compilation. */
wn_status wn_operations_parse(wn_arena *arena, wn_bytes plan, wn_compiled *compiled);

/* Finds the calls of those operations for which the driver has named none. */
wn_status wn_operations_attribute(wn_bytes plan, wn_compiled *compiled);

#endif
