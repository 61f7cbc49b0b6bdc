#include "tools/mask/contents.h"

#include "oracle/oracle.h"

const char *const wn_mask_file_names[WN_MASK_FILES] = {
    "affine-config.json",  "affine-model.onnx",  "affine-vectors.bin",
    "affine-vectors.json", "affine-weights.npz", "erf-u8-lut.bin",
    "evaluation.json",     "source-model.json",  "model-manifest.json"};

/* Takes `json`. */
static wn_status json_content(wn_arena *arena, json_t *json, wn_mask_content *out_content) {
    *out_content = (wn_mask_content){wn_json_own(arena, json)};
    WN_NEED(out_content->json);
    return WN_OK;
}

static json_t *port_json(wn_type type, double scale, int zero) {
    return json_pack("{ss sf si}", "type", wn_type_name(type), "scale", scale, "zero_point", zero);
}

static json_t *config_json(const wn_mask *mask, const char *candidate) {
    return json_pack("{si ss si si so so so ss ss sf ss}", "schema", WN_MASK_SCHEMA, "candidate",
                     candidate, "width", WN_BINS, "frames", WN_MASK_CALL_FRAMES, "feature",
                     port_json(mask->input_type, WN_MASK_FEATURE_SCALE, wn_mask_input_zero(mask)),
                     "logit", port_json(WAVENN_U8, WN_MASK_LOGIT_SCALE, WN_MASK_ZERO), "erf",
                     port_json(WAVENN_U8, WN_MASK_ERF_SCALE, WN_MASK_ZERO), "granularity",
                     mask->per_channel ? "per-channel" : "per-tensor", "rounding", "ties-to-even",
                     "least_gain", (double)WN_MASK_LEAST_GAIN, "contract_sha256",
                     wn_mask_contract(mask).hex);
}

void wn_mask_arrays(wn_mask *mask, wn_tensor out_arrays[WN_MASK_ARRAYS]) {
    wn_shape bins = WN_SHAPE(WN_BINS);
    out_arrays[0] = (wn_tensor){"weights", WAVENN_I8, bins, mask->weights};
    out_arrays[1] = (wn_tensor){"weight_scales", WAVENN_F32, bins, mask->scales};
    out_arrays[2] = (wn_tensor){"biases", WAVENN_I32, bins, mask->biases};
    out_arrays[3] = (wn_tensor){"accumulator_scales", WAVENN_F32, bins, mask->accumulator_scales};
}

static wn_status weights_content(wn_arena *arena, wn_mask *mask, wn_mask_content *out_content) {
    wn_tensor *arrays;
    float *multipliers;
    WN_NEW(arena, arrays, WN_MASK_ARRAYS + 1);
    WN_NEW(arena, multipliers, WN_BINS);
    for (int bin = 0; bin < WN_BINS; bin++)
        multipliers[bin] = wn_mask_multiplier(mask, bin);
    wn_mask_arrays(mask, arrays);
    arrays[WN_MASK_ARRAYS] = (wn_tensor){"multipliers", WAVENN_F32, WN_SHAPE(WN_BINS), multipliers};
    *out_content = (wn_mask_content){.arrays = {arrays, WN_MASK_ARRAYS + 1}};
    return WN_OK;
}

static wn_status run_vectors(wn_arena *arena, const wn_mask_package *package,
                             wn_mask_vector_rows *out_vectors) {
    wn_graph *graph;
    wn_tensor input;
    wn_tensors outputs;
    WN_TRY(wn_mask_graph(arena, &package->mask, WN_MASK_VECTORS, &graph));
    WN_TRY(wn_mask_vector_input(arena, package, WN_MASK_VECTORS, &input));
    WN_TRY(wn_oracle_run(arena, graph, (wn_tensors){&input, 1}, &outputs));
    const uint8_t *columns[WN_MASK_ROWS] = {input.data, outputs.items[0].data,
                                            outputs.items[1].data};
    for (int vector = 0; vector < WN_MASK_VECTORS; vector++)
        for (int row = 0; row < WN_MASK_ROWS; row++)
            for (int bin = 0; bin < WN_BINS; bin++)
                out_vectors->rows[vector][row][bin] = columns[row][bin * WN_MASK_VECTORS + vector];
    return WN_OK;
}

static json_t *row_json(const wn_mask_vector_rows *vectors, int vector, int row) {
    return json_pack("{si ss}", "offset", (vector * WN_MASK_ROWS + row) * WN_BINS, "sha256",
                     wn_hash(vectors->rows[vector][row], WN_BINS).hex);
}

static wn_status vector_index_content(wn_arena *arena, const wn_mask_vector_rows *vectors,
                                      wn_mask_content *out_content) {
    json_t *list = wn_json_own(arena, json_array());
    WN_NEED(list);
    for (int k = 0; k < WN_MASK_VECTORS; k++)
        WN_TRY(wn_json_append(list, json_pack("{ss so so so}", "name", wn_mask_vector_name(k),
                                              "feature", row_json(vectors, k, WN_MASK_FEATURE_ROW),
                                              "logit", row_json(vectors, k, WN_MASK_LOGIT_ROW),
                                              "erf", row_json(vectors, k, WN_MASK_ERF_ROW))));
    return json_content(
        arena, json_pack("{si si sO}", "schema", WN_MASK_SCHEMA, "width", WN_BINS, "vectors", list),
        out_content);
}

wn_status wn_mask_contents(wn_arena *arena, const wn_mask_training *training,
                           wn_mask_content out_contents[WN_MASK_MANIFEST]) {
    const char *candidate = wn_mask_candidate_name(wn_mask_choose(training->validation));
    wn_mask_package *package;
    wn_mask_vector_rows *vectors;
    wn_erf_table *table;
    wn_graph *graph;
    WN_NEW(arena, package, 1);
    WN_NEW(arena, vectors, 1);
    WN_NEW(arena, table, 1);
    *package = wn_mask_package_of(training);
    *table = wn_mask_erf_table();
    WN_TRY(wn_mask_graph(arena, &package->mask, WN_MASK_CALL_FRAMES, &graph));
    WN_TRY(run_vectors(arena, package, vectors));
    out_contents[WN_MASK_MODEL] = (wn_mask_content){.graph = graph};
    out_contents[WN_MASK_TABLE] = (wn_mask_content){.bytes = {table->bytes, sizeof *table}};
    out_contents[WN_MASK_VECTOR_ROWS] =
        (wn_mask_content){.bytes = {(const uint8_t *)vectors, sizeof *vectors}};
    WN_TRY(
        json_content(arena, config_json(&package->mask, candidate), &out_contents[WN_MASK_CONFIG]));
    WN_TRY(vector_index_content(arena, vectors, &out_contents[WN_MASK_VECTOR_INDEX]));
    WN_TRY(weights_content(arena, &package->mask, &out_contents[WN_MASK_WEIGHTS]));
    WN_TRY(
        json_content(arena, wn_mask_evaluation_json(training), &out_contents[WN_MASK_EVALUATION]));
    return json_content(arena, wn_mask_source_json(&training->source),
                        &out_contents[WN_MASK_SOURCE]);
}

wn_status wn_mask_manifest(wn_arena *arena, const wn_bytes files[WN_MASK_MANIFEST],
                           wn_mask_content *out_content) {
    json_t *listed = wn_json_own(arena, json_object());
    WN_NEED(listed);
    for (int i = 0; i < WN_MASK_MANIFEST; i++)
        WN_TRY(wn_json_set(listed, wn_mask_file_names[i],
                           json_pack("{sI ss}", "bytes", (json_int_t)files[i].size, "sha256",
                                     wn_hash(files[i].data, files[i].size).hex)));
    return json_content(
        arena,
        json_pack("{si sO sb ss}", "schema", WN_MASK_SCHEMA, "files", listed, "compiler_qualified",
                  false, "note",
                  "Not compiler-qualified: quality on the host is no evidence about "
                  "an NPU. Compile and qualify affine-model.onnx for that."),
        out_content);
}
