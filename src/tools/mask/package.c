/* Building the nine files, and verifying them by building them again. */
#include "tools/mask/package.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "import/model.h"
#include "media/npz.h"
#include "oracle/oracle.h"
#include "package/publish.h"

enum { CONFIG, MODEL, VECTORS, VECTOR_INDEX, WEIGHTS, TABLE, EVALUATION, SOURCE, MANIFEST, FILES };
enum { FEATURE, LOGIT, ERF, ROWS };
enum { SCHEMA = 1, MOST_FILE_BYTES = 1 << 20 };

static const char *const names[FILES] = {
    "affine-config.json",  "affine-model.onnx",  "affine-vectors.bin",
    "affine-vectors.json", "affine-weights.npz", "erf-u8-lut.bin",
    "evaluation.json",     "source-model.json",  "model-manifest.json"};

/* The layout of affine-vectors.bin. */
typedef struct {
    uint8_t rows[WN_MASK_VECTORS][ROWS][WN_BINS];
} vector_file;

/* Takes `json`. */
static wn_status json_file(wn_arena *arena, json_t *json, wn_bytes *out_file) {
    const char *text;
    WN_NEED(wn_json_own(arena, json));
    WN_TRY(wn_json_dump(arena, json, &text));
    *out_file = (wn_bytes){(const uint8_t *)text, strlen(text)};
    return WN_OK;
}

static json_t *port_json(wn_type type, double scale, int zero) {
    return json_pack("{ss sf si}", "type", wn_type_name(type), "scale", scale, "zero_point", zero);
}

static json_t *config_json(const wn_mask *mask, const char *candidate) {
    return json_pack("{si ss si si so so so ss ss sf ss}", "schema", SCHEMA, "candidate", candidate,
                     "width", WN_BINS, "frames", WN_MASK_CALL_FRAMES, "feature",
                     port_json(mask->input_type, WN_MASK_FEATURE_SCALE, wn_mask_input_zero(mask)),
                     "logit", port_json(WAVENN_U8, WN_MASK_LOGIT_SCALE, WN_MASK_ZERO), "erf",
                     port_json(WAVENN_U8, WN_MASK_ERF_SCALE, WN_MASK_ZERO), "granularity",
                     mask->per_channel ? "per-channel" : "per-tensor", "rounding", "ties-to-even",
                     "least_gain", (double)WN_MASK_LEAST_GAIN, "contract_sha256",
                     wn_mask_contract(mask).hex);
}

static wn_status weights_file(wn_arena *arena, wn_mask *mask, wn_bytes *out_file) {
    float multipliers[WN_BINS];
    for (int bin = 0; bin < WN_BINS; bin++)
        multipliers[bin] = wn_mask_multiplier(mask, bin);
    wn_tensor arrays[] = {
        {"weights", WAVENN_I8, WN_SHAPE(WN_BINS), mask->weights},
        {"weight_scales", WAVENN_F32, WN_SHAPE(WN_BINS), mask->scales},
        {"biases", WAVENN_I32, WN_SHAPE(WN_BINS), mask->biases},
        {"accumulator_scales", WAVENN_F32, WN_SHAPE(WN_BINS), mask->accumulator_scales},
        {"multipliers", WAVENN_F32, WN_SHAPE(WN_BINS), multipliers}};
    return wn_npz_encode(arena, (wn_tensors){arrays, WN_COUNT(arrays)}, out_file);
}

static wn_status run_vectors(wn_arena *arena, const wn_mask_training *training, const wn_mask *mask,
                             vector_file *out_vectors) {
    wn_graph *graph;
    wn_tensor input;
    wn_tensors outputs;
    WN_TRY(wn_mask_graph(arena, mask, WN_MASK_VECTORS, &graph));
    WN_TRY(wn_mask_vector_input(arena, training, WN_MASK_VECTORS, &input));
    WN_TRY(wn_oracle_run(arena, graph, (wn_tensors){&input, 1}, &outputs));
    const uint8_t *columns[ROWS] = {input.data, outputs.items[0].data, outputs.items[1].data};
    for (int vector = 0; vector < WN_MASK_VECTORS; vector++)
        for (int row = 0; row < ROWS; row++)
            for (int bin = 0; bin < WN_BINS; bin++)
                out_vectors->rows[vector][row][bin] = columns[row][bin * WN_MASK_VECTORS + vector];
    return WN_OK;
}

static json_t *row_json(const vector_file *vectors, int vector, int row) {
    return json_pack("{si ss}", "offset", (vector * ROWS + row) * WN_BINS, "sha256",
                     wn_hash(vectors->rows[vector][row], WN_BINS).hex);
}

static wn_status vector_index_file(wn_arena *arena, const vector_file *vectors,
                                   wn_bytes *out_file) {
    json_t *list = wn_json_own(arena, json_array());
    WN_NEED(list);
    for (int k = 0; k < WN_MASK_VECTORS; k++)
        WN_TRY(wn_json_append(list, json_pack("{ss so so so}", "name", wn_mask_vector_name(k),
                                              "feature", row_json(vectors, k, FEATURE), "logit",
                                              row_json(vectors, k, LOGIT), "erf",
                                              row_json(vectors, k, ERF))));
    return json_file(arena,
                     json_pack("{si si sO}", "schema", SCHEMA, "width", WN_BINS, "vectors", list),
                     out_file);
}

static wn_status manifest_file(wn_arena *arena, wn_bytes files[FILES]) {
    json_t *listed = wn_json_own(arena, json_object());
    WN_NEED(listed);
    for (int i = 0; i < MANIFEST; i++)
        WN_TRY(wn_json_set(listed, names[i],
                           json_pack("{sI ss}", "bytes", (json_int_t)files[i].size, "sha256",
                                     wn_hash(files[i].data, files[i].size).hex)));
    return json_file(arena,
                     json_pack("{si sO sb ss}", "schema", SCHEMA, "files", listed,
                               "compiler_qualified", false, "note",
                               "Not compiler-qualified: quality on the host is no evidence about "
                               "an NPU. Compile and qualify affine-model.onnx for that."),
                     &files[MANIFEST]);
}

static wn_status build(wn_arena *arena, const wn_mask_training *training, wn_bytes files[FILES]) {
    wn_mask mask = wn_mask_chosen(training);
    const char *candidate = wn_mask_candidate_name(wn_mask_choose(training->validation));
    wn_graph *graph;
    vector_file *vectors;
    wn_erf_table *table;
    WN_NEW(arena, vectors, 1);
    WN_NEW(arena, table, 1);
    *table = wn_mask_erf_table();
    files[TABLE] = (wn_bytes){table->bytes, sizeof *table};
    files[VECTORS] = (wn_bytes){(const uint8_t *)vectors, sizeof *vectors};
    WN_TRY(json_file(arena, config_json(&mask, candidate), &files[CONFIG]));
    WN_TRY(wn_mask_graph(arena, &mask, WN_MASK_CALL_FRAMES, &graph));
    WN_TRY(wn_onnx_encode(arena, graph, &files[MODEL]));
    WN_TRY(run_vectors(arena, training, &mask, vectors));
    WN_TRY(vector_index_file(arena, vectors, &files[VECTOR_INDEX]));
    WN_TRY(weights_file(arena, &mask, &files[WEIGHTS]));
    WN_TRY(json_file(arena, wn_mask_evaluation_json(training), &files[EVALUATION]));
    WN_TRY(json_file(arena, wn_mask_source_json(&training->source), &files[SOURCE]));
    return manifest_file(arena, files);
}

static wn_status file_path(wn_arena *arena, const char *folder, int file, const char **out_path) {
    WN_NEED(*out_path = wn_arena_printf(arena, "%s/%s", folder, names[file]));
    return WN_OK;
}

bool wn_is_mask_package(const char *path) {
    return wn_folder_has(path, names[MANIFEST]) &&
           (wn_folder_has(path, names[CONFIG]) || wn_folder_has(path, names[MODEL]));
}

static bool is_own(const char *name) {
    for (int i = 0; i < FILES; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static wn_status find_survivors(wn_arena *arena, const char *folder, bool force,
                                wn_paths *out_kept) {
    WN_TRY(wn_output_check(folder, force));
    if (wn_path_exists(folder) && !wn_is_mask_package(folder))
        return wn_fail(WAVENN_INVALID, "%s is not a mask package, so --force does not replace it",
                       folder);
    return wn_package_hidden_files(arena, folder, is_own, out_kept);
}

wn_status wn_mask_package_check_output(const char *folder, bool force) {
    WN_SCRATCH(scratch);
    wn_paths kept;
    return find_survivors(&scratch, folder, force, &kept);
}

wn_status wn_mask_package_write(const char *folder, const wn_mask_training *training, bool force) {
    WN_SCRATCH(scratch);
    WN_SCOPED(wn_draft_discard) wn_draft draft = {0};
    wn_bytes files[FILES] = {0};
    wn_paths kept = {0};
    WN_TRY(find_survivors(&scratch, folder, force, &kept));
    WN_TRY(build(&scratch, training, files));
    WN_TRY(wn_draft_begin(&draft, folder, force));
    WN_TRY(wn_folder_make(draft.path));
    for (int i = 0; i < FILES; i++) {
        const char *path;
        WN_TRY(file_path(&scratch, draft.path, i, &path));
        WN_TRY(wn_file_write(path, files[i].data, files[i].size, false));
    }
    return wn_draft_publish_keeping(&draft, kept);
}

static wn_status read_files(wn_arena *arena, const char *folder, wn_bytes files[FILES]) {
    const char **entries;
    size_t count = 0;
    WN_TRY(wn_folder_list(arena, folder, &entries, &count));
    for (int i = FILES - 1; i >= 0; i--) {
        const char *path;
        WN_TRY(file_path(arena, folder, i, &path));
        WN_TRY(wn_file_read(arena, path, MOST_FILE_BYTES, &files[i]));
    }
    if (count != FILES)
        return wn_fail(WAVENN_INVALID, "it holds %zu files, and a mask package has only its %d",
                       count, FILES);
    return WN_OK;
}

static wn_status parse(wn_arena *arena, const wn_bytes files[FILES], int file, json_t **out_json) {
    json_error_t error;
    *out_json = wn_json_own(arena, json_loadb((const char *)files[file].data, files[file].size,
                                              JSON_REJECT_DUPLICATES, &error));
    if (!*out_json)
        return wn_fail(WAVENN_INVALID, "%s, line %d: %s", names[file], error.line, error.text);
    return WN_OK;
}

/* Comes first, so that plain damage is blamed on the file that has it. */
static wn_status check_hashes(wn_arena *arena, const wn_bytes files[FILES]) {
    json_t *manifest;
    WN_TRY(parse(arena, files, MANIFEST, &manifest));
    if (json_integer_value(json_object_get(manifest, "schema")) != SCHEMA)
        return wn_fail(WAVENN_UNSUPPORTED, "%s is not of schema %d", names[MANIFEST], SCHEMA);
    for (int i = 0; i < MANIFEST; i++) {
        const char *listed = "";
        json_unpack(manifest, "{s{s{ss}}}", "files", names[i], "sha256", &listed);
        if (strcmp(listed, wn_hash(files[i].data, files[i].size).hex) != 0)
            return wn_fail(WAVENN_INVALID, "%s does not have the SHA-256 that %s lists", names[i],
                           names[MANIFEST]);
    }
    return WN_OK;
}

static wn_status recover(wn_arena *arena, const wn_bytes files[FILES], wn_mask_training *training) {
    json_t *source, *evaluation;
    WN_TRY(parse(arena, files, SOURCE, &source));
    WN_TRY(parse(arena, files, EVALUATION, &evaluation));
    WN_TRY(wn_context(wn_mask_source_from_json(source, &training->source), "%s", names[SOURCE]));
    WN_TRY(wn_context(wn_mask_evaluation_from_json(evaluation, training), "%s", names[EVALUATION]));
    if (files[VECTORS].size != sizeof(vector_file))
        return wn_fail(WAVENN_INVALID, "%s has the wrong size", names[VECTORS]);
    const vector_file *vectors = (const vector_file *)files[VECTORS].data;
    wn_mask mask = wn_mask_chosen(training);
    for (int bin = 0; bin < WN_BINS; bin++)
        training->validation_frame[bin] =
            (uint8_t)(vectors->rows[WN_MASK_VECTORS - 1][FEATURE][bin] + WN_MASK_ZERO -
                      wn_mask_input_zero(&mask));
    return WN_OK;
}

static wn_status verify(const char *folder, wn_mask_training *out_training) {
    WN_SCRATCH(scratch);
    wn_bytes found[FILES] = {0}, canonical[FILES] = {0};
    WN_TRY(read_files(&scratch, folder, found));
    WN_TRY(check_hashes(&scratch, found));
    WN_TRY(recover(&scratch, found, out_training));
    WN_TRY(build(&scratch, out_training, canonical));
    for (int i = 0; i < FILES; i++)
        if (found[i].size != canonical[i].size ||
            memcmp(found[i].data, canonical[i].data, found[i].size) != 0)
            return wn_fail(WAVENN_INVALID, "%s is not the canonical file for this model", names[i]);
    return WN_OK;
}

wn_status wn_mask_package_read(const char *folder, wn_mask_training *out_training) {
    return wn_hint(wn_context(verify(folder, out_training), "mask package %s", folder),
                   "`wavenn mask train` makes one");
}
