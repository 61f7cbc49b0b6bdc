/* Cross-layer equalisation: moves a factor for each channel from the convolutions that write a
 * region (compiler/passes/regions.h) to those that read it, so that one scale suits all channels.
 */
#include "compiler/passes/regions.h"
#include "compiler/passes/rewrite.h"

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    WN_SCRATCH(scratch);
    wn_regions regions;
    WN_TRY(wn_regions_find(&scratch, graph, &regions));
    if (regions.count != parameters->equalisation.count)
        return wn_fail(WAVENN_INTERNAL, "its factors are those of another graph");
    for (size_t i = 0; i < regions.count; i++)
        wn_region_divide(graph, &regions.items[i], parameters->equalisation.regions[i].factors);
    return WN_OK;
}

static wn_status record(const wn_graph *graph, const wn_parameters *parameters, json_t *object) {
    json_t *list = json_array(), *item;
    WN_TRY(wn_json_set(object, "regions", list));
    for (size_t i = 0; i < parameters->equalisation.count; i++) {
        const wn_region_factors *region = &parameters->equalisation.regions[i];
        WN_TRY(wn_record_value(list, graph->values[region->value], &item));
        WN_TRY(wn_record_numbers(item, "factors", region->factors, region->channels));
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_equalise = {"equalise", .apply_to_all = apply, .record = record};
