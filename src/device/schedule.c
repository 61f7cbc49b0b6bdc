#include "device/schedule.h"

#include <stdio.h>

wn_status wn_schedule_in_ddr(wn_arena *arena, size_t job_count, wn_npu_schedule *out_schedule) {
    *out_schedule = (wn_npu_schedule){0};
    if (job_count)
        WN_APPEND(arena, out_schedule->regions, out_schedule->count,
                  ((wn_npu_region){0, job_count - 1, WN_REGION_DDR}));
    return WN_OK;
}

const char *wn_schedule_text(wn_arena *arena, wn_npu_schedule schedule) {
    static const char *const kinds[] = {[WN_REGION_DDR] = "OFF",
                                        [WN_REGION_WHOLE] = "AB",
                                        [WN_REGION_BANDS] = "SWT",
                                        [WN_REGION_OWN] = "AUTO"};
    enum { LONGEST_REGION = 64 };
    char *text = wn_arena_alloc(arena, schedule.count + 1, LONGEST_REGION), *end = text;
    for (size_t i = 0; text && i < schedule.count; i++) {
        const wn_npu_region *region = &schedule.regions[i];
        end += snprintf(end, LONGEST_REGION, "%s[%zu,%zu,%s]", i ? "," : "", region->first,
                        region->last, kinds[region->kind]);
    }
    return text;
}
