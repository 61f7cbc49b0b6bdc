/* Cross-layer equalisation: moves a factor for each channel from the convolutions that write a
 * region (compiler/passes/regions.h) to those that read it, so that one scale suits all channels.
 *
 *     {"regions": [{"value": ID, "factors": [...]}, ...]} */
#include "compiler/passes/by_value.h"
#include "compiler/passes/regions.h"
#include "compiler/passes/rewrite.h"

static wn_status divide(wn_graph *graph, const wn_regions *regions, const json_t *item) {
    WN_SCRATCH(scratch);
    wn_value *value;
    WN_TRY(wn_parameter_value(graph, item, &value));
    for (size_t i = 0; i < regions->count; i++) {
        const wn_region *region = &regions->items[i];
        if (region->values[0] != value)
            continue;
        double *factors;
        WN_TRY(wn_parameter_numbers(&scratch, json_object_get(item, "factors"), region->channels,
                                    &factors));
        for (size_t c = 0; c < region->channels; c++)
            if (factors[c] <= 0)
                return wn_fail(WAVENN_INVALID, "the factors of '%s' must be positive", value->name);
        wn_region_divide(graph, region, factors);
        return WN_OK;
    }
    return wn_fail(WAVENN_INVALID, "the channels of '%s' cannot be scaled", value->name);
}

static wn_status apply(wn_graph *graph, const json_t *parameters) {
    WN_SCRATCH(scratch);
    wn_regions regions;
    WN_TRY(wn_regions_find(&scratch, graph, &regions));
    const json_t *list = json_object_get(parameters, "regions");
    for (size_t i = 0; i < json_array_size(list); i++)
        WN_TRY(divide(graph, &regions, json_array_get(list, i)));
    return WN_OK;
}

const wn_rewrite wn_rewrite_equalise = {"equalise", 1, apply};
