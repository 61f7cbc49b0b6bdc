#include "import/tflite/notes.h"

#include <string.h>

#include "import/metadata.h"
#include "import/yaml.h"
#include "media/archive.h"

enum { ENTRY_NAME, ENTRY_BUFFER };
enum { GRAPHS = 3, INPUTS = 2, OUTPUTS = 3, STEPS = 4, FILES = 6 };
enum { STEP_KIND, STEP_OPTIONS, NORMALISATION = 1, MEANS = 0, DEVIATIONS = 1 };
enum { FILE_NAME, FILE_KIND = 2, AXIS_LABELS = 2, VALUE_LABELS = 3 };
enum { MOST_ENTRIES = 64, LARGEST_ZIP = 16 << 20, LARGEST_YAML = 1 << 20 };

/* An absent one if there is none. */
static wn_flat table_at(wn_flat parent, int slot, size_t index) {
    wn_flat_list list = wn_flat_tables(parent, slot);
    return index < WN_MIN(list.count, MOST_ENTRIES) ? wn_flat_table_at(list, index)
                                                    : (wn_flat){parent.buffer};
}

/* One number stands for all three. */
static bool read_colours(wn_flat options, int slot, float *out_colours) {
    wn_flat_list given = wn_flat_numbers(options, slot, sizeof(float));
    for (size_t i = 0; given.count && i < 3; i++)
        out_colours[i] = wn_flat_float_at(given, i % given.count);
    return given.count == 1 || given.count == 3;
}

static wn_status attach_range(wn_graph *graph, wn_flat input) {
    wn_flat step;
    for (size_t i = 0; (step = table_at(input, STEPS, i)).at; i++) {
        wn_flat options = wn_flat_table(step, STEP_OPTIONS);
        float mean[3], spread[3];
        if (wn_flat_byte(step, STEP_KIND) == NORMALISATION && read_colours(options, MEANS, mean) &&
            read_colours(options, DEVIATIONS, spread) && !input.buffer->is_damaged)
            return wn_attach_pixel_range(graph, mean,
                                         (float[]){1 / spread[0], 1 / spread[1], 1 / spread[2]});
    }
    return WN_OK;
}

static const wn_bytes *labels_of(wn_flat described, wn_members files) {
    wn_flat output, file;
    for (size_t i = 0; (output = table_at(described, OUTPUTS, i)).at; i++)
        for (size_t j = 0; (file = table_at(output, FILES, j)).at; j++)
            if (wn_flat_byte(file, FILE_KIND) == AXIS_LABELS ||
                wn_flat_byte(file, FILE_KIND) == VALUE_LABELS)
                return wn_member_named(files, wn_flat_text(file, FILE_NAME));
    return NULL;
}

static bool is_map(wn_bytes text) {
    return text.size && text.data[0] == '{';
}

/* Ultralytics writes a Python dictionary or JSON, and each is YAML too. */
static wn_status attach_maps(wn_graph *graph, wn_arena *arena, wn_members files) {
    for (size_t i = 0; i < WN_MIN(files.count, MOST_ENTRIES); i++) {
        json_t *fields = NULL;
        if (is_map(files.items[i].bytes) && files.items[i].bytes.size <= LARGEST_YAML)
            WN_TRY(wn_dismiss(wn_yaml_decode(arena, files.items[i].bytes, &fields)));
        WN_TRY(wn_attach_yolo_notes(graph, fields));
    }
    return WN_OK;
}

static wn_status find_metadata(wn_lite_store *store, wn_flat_list entries, wn_bytes *out_bytes) {
    for (size_t i = 0; i < WN_MIN(entries.count, MOST_ENTRIES); i++) {
        wn_flat entry = wn_flat_table_at(entries, i);
        if (strcmp(wn_flat_text(entry, ENTRY_NAME), "TFLITE_METADATA") == 0)
            WN_TRY(wn_lite_buffer(store, (uint32_t)wn_flat_int(entry, ENTRY_BUFFER, 0), out_bytes));
    }
    if (out_bytes->size)
        WN_NEED(out_bytes->data = wn_arena_copy(store->arena, out_bytes->data, out_bytes->size));
    return WN_OK;
}

wn_status wn_lite_attach_notes(wn_graph *graph, wn_lite_store *store, wn_flat_list entries) {
    wn_members files = {0};
    wn_flat_buffer metadata = {0};
    WN_TRY(wn_dismiss(wn_archive_unpack(store->arena, entries.buffer->bytes, LARGEST_ZIP, &files)));
    WN_TRY(attach_maps(graph, store->arena, files));
    WN_TRY(find_metadata(store, entries, &metadata.bytes));
    wn_flat described = table_at(wn_flat_root(&metadata), GRAPHS, 0);
    WN_TRY(attach_range(graph, table_at(described, INPUTS, 0)));
    const wn_bytes *labels = labels_of(described, files);
    return labels && !is_map(*labels) ? wn_attach_class_names(graph, *labels) : WN_OK;
}
