/* The driver's jobs, and where it keeps the values between them. docs/tuning.md has the rules. */
#ifndef WN_DEVICE_SCHEDULE_H
#define WN_DEVICE_SCHEDULE_H

#include <stdint.h>

#include "base/arena.h"

typedef struct {
    int64_t width, height, channels;
} wn_volume;

/* One pass of an engine over a tensor, as the driver lists them in their order. A call of a plan
 * makes none, one or several. */
typedef struct {
    bool is_convolution; /* otherwise it is the TP engine's or the shader core's */
    wn_volume input, output, kernel;
    int64_t pool_height, pool_stride; /* 1 if it pools nothing */
    int64_t room, weight_bytes;    /* the first is that of the whole tensor that it writes into */
    int element_bytes;             /* of its input; 0 if the driver prices no operation of it */
    size_t *sources, source_count; /* the jobs that write what it reads */
} wn_job;

typedef enum {
    WN_REGION_DDR,   /* each job reads and writes the DDR */
    WN_REGION_WHOLE, /* the values between its jobs lie in the SRAM whole */
    WN_REGION_BANDS, /* its jobs take turns on bands of rows, which pass through the SRAM */
    WN_REGION_OWN    /* a mix of those two that the driver chooses */
} wn_region_kind;

/* A run of jobs. The kind is a request: what does not fit it, the driver sends through the DDR. */
typedef struct {
    size_t first, last;
    wn_region_kind kind;
} wn_npu_region;

/* In the order of the jobs. With no regions the driver chooses. The jobs' numbers hold for one
 * driver only, so a schedule is never given to another. */
typedef struct {
    wn_npu_region *regions;
    size_t count;
} wn_npu_schedule;

/* The slowest, which has no bands to go wrong. */
wn_status wn_schedule_in_ddr(wn_arena *arena, size_t job_count, wn_npu_schedule *out_schedule);

/* As the driver takes it, such as "[0,5,SWT],[6,9,AB]". NULL without memory. */
const char *wn_schedule_text(wn_arena *arena, wn_npu_schedule schedule);

#endif
