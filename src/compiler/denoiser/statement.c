/* What is stated of a denoiser: by its folder, by a description in YAML, or by metadata. */
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "base/path.h"
#include "compiler/denoiser/stages.h"
#include "import/dfn/dfn.h"
#include "import/metadata.h"
#include "import/model.h"
#include "import/yaml.h"

enum { MOST_STAGES = 4, LARGEST_DESCRIPTION = 1 << 20 };

static const struct {
    const char *key;
    size_t offset;
} fields[] = {
#define FIELD(name)                                                                                \
    { #name, offsetof(wn_description, name) }
    FIELD(sample_rate),   FIELD(n_fft),       FIELD(hop_length),
    FIELD(window_length), FIELD(window_type), FIELD(lookahead),
#undef FIELD
};

static int64_t *field_at(wn_description *description, size_t index) {
    return (int64_t *)((char *)description + fields[index].offset);
}

static const char *top_key(size_t index) {
    return index < WN_COUNT(fields) ? fields[index].key
                                    : (index == WN_COUNT(fields) ? "models" : NULL);
}

static const char *stage_key(size_t index) {
    static const char *const keys[] = {"file", "takes", "gives", "input", "output", "states"};
    return index < WN_COUNT(keys) ? keys[index] : NULL;
}

static const char *taken_form(size_t index) {
    return index < WN_FORM_GAINS ? wn_form_name(index) : NULL;
}

static const char *given_form(size_t index) {
    return wn_form_name(index < WN_FORM_MAGNITUDE ? index : index + 1);
}

static int64_t place_among(wn_namer names, const char *name) {
    for (size_t i = 0; name && names(i); i++)
        if (strcasecmp(names(i), name) == 0)
            return (int64_t)i;
    return WN_UNSTATED;
}

static wn_status check_keys(json_t *mapping, wn_namer keys) {
    if (!json_is_object(mapping))
        return wn_fail(WAVENN_INVALID, "it must have lines such as `%s: ...`", keys(0));
    for (void *at = json_object_iter(mapping); at; at = json_object_iter_next(mapping, at)) {
        const char *key = json_object_iter_key(at);
        int64_t place = place_among(keys, key);
        if (place == WN_UNSTATED || strcmp(keys((size_t)place), key) != 0)
            return wn_fail(WAVENN_INVALID, "a key is %s, and not '%s'", wn_names(keys).text, key);
    }
    return WN_OK;
}

/* YAML reads 16000, or a name such as 53, as a number. NULL stays NULL. */
static wn_status as_text(wn_arena *arena, const json_t *value, const char *key,
                         const char **out_text) {
    *out_text = json_string_value(value);
    if (json_is_number(value))
        WN_NEED(*out_text = wn_arena_printf(arena, "%.15g", json_number_value(value)));
    if (value && !(*out_text && **out_text))
        return wn_fail(WAVENN_INVALID, "%s must have one word or number", key);
    return WN_OK;
}

static wn_status check_choice(const char *key, const char *text, wn_namer choices) {
    if (place_among(choices, text) != WN_UNSTATED)
        return WN_OK;
    return wn_fail(WAVENN_INVALID, "%s is %s, and not '%s'", key, wn_names(choices).text, text);
}

static wn_status read_field(size_t index, const char *text, wn_description *description) {
    int64_t *field = field_at(description, index);
    if (!text || *field != WN_UNSTATED)
        return WN_OK;
    if (field == &description->window_type) {
        *field = place_among(wn_window_name, text);
        return check_choice(fields[index].key, text, wn_window_name);
    }
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > 9 || (text[digits] && strcmp(text + digits, ".0") != 0))
        return wn_fail(WAVENN_INVALID, "%s is a whole number%s, and not '%s'", fields[index].key,
                       field == &description->sample_rate ? " of hertz" : "", text);
    *field = strtol(text, NULL, 10);
    return WN_OK;
}

wn_status wn_stages_heed(const wn_graph *model, wn_description *description) {
    for (size_t i = 0; i < WN_COUNT(fields); i++)
        WN_TRY(wn_context(read_field(i, wn_framing_note(model, fields[i].key), description),
                          "its metadata"));
    return WN_OK;
}

static wn_status read_form(wn_arena *arena, const json_t *entry, const char *key, wn_namer choices,
                           wn_frame_form *out_form) {
    const char *text;
    WN_TRY(as_text(arena, json_object_get(entry, key), key, &text));
    *out_form = text ? (wn_frame_form)place_among(wn_form_name, text) : WN_FORMS;
    return text ? check_choice(key, text, choices) : WN_OK;
}

static wn_status read_states(wn_arena *arena, json_t *states, wn_denoiser_stage *stage) {
    if (states && !json_is_object(states))
        return wn_fail(WAVENN_INVALID, "states must have lines such as `input: output`");
    for (void *at = json_object_iter(states); at; at = json_object_iter_next(states, at)) {
        const char *name;
        WN_TRY(as_text(arena, json_object_iter_value(at), json_object_iter_key(at), &name));
        WN_NEED(json_object_iter_set_new(states, at, json_string(name)) == 0);
    }
    stage->state_names = states;
    return WN_OK;
}

static wn_status add_stage(wn_arena *arena, const char *path, wn_denoiser_stages *all) {
    if (all->count == MOST_STAGES)
        return wn_fail(WAVENN_INVALID, "it has more than the %d models that may follow each other",
                       MOST_STAGES);
    WN_APPEND(arena, all->stages, all->count,
              ((wn_denoiser_stage){path, .takes = WN_FORMS, .gives = WN_FORMS}));
    return WN_OK;
}

/* An entry is a file's name, or a mapping. */
static wn_status read_stage(wn_arena *arena, const char *folder, json_t *entry,
                            wn_denoiser_stages *all) {
    const char *file = json_string_value(entry);
    if (!file) {
        WN_TRY(check_keys(entry, stage_key));
        WN_TRY(as_text(arena, json_object_get(entry, "file"), "file", &file));
    }
    if (!file)
        return wn_fail(WAVENN_INVALID, "it names no file");
    WN_NEED(file[0] == '/' || (file = wn_arena_printf(arena, "%s/%s", folder, file)));
    WN_TRY(add_stage(arena, file, all));
    wn_denoiser_stage *stage = &all->stages[all->count - 1];
    WN_TRY(read_form(arena, entry, "takes", taken_form, &stage->takes));
    WN_TRY(read_form(arena, entry, "gives", given_form, &stage->gives));
    WN_TRY(as_text(arena, json_object_get(entry, "input"), "input", &stage->input_name));
    WN_TRY(as_text(arena, json_object_get(entry, "output"), "output", &stage->output_name));
    return read_states(arena, json_object_get(entry, "states"), stage);
}

static wn_status read_description(wn_arena *arena, const char *path, wn_denoiser_stages *all) {
    wn_bytes text;
    json_t *top;
    char *folder;
    WN_TRY(wn_file_read(arena, path, LARGEST_DESCRIPTION, &text));
    WN_TRY(wn_yaml_decode_strictly(arena, text, &top));
    WN_TRY(check_keys(top, top_key));
    for (size_t i = 0; i < WN_COUNT(fields); i++) {
        const char *value;
        WN_TRY(as_text(arena, json_object_get(top, fields[i].key), fields[i].key, &value));
        WN_TRY(read_field(i, value, &all->description));
    }
    WN_NEED(folder = wn_arena_text(arena, path));
    folder = dirname(folder);
    json_t *models = json_object_get(top, "models");
    if (models && !json_is_array(models))
        WN_TRY(wn_context(read_stage(arena, folder, models, all), "models"));
    for (size_t i = 0; i < json_array_size(models); i++)
        WN_TRY(wn_context(read_stage(arena, folder, json_array_get(models, i), all), "model %zu",
                          i + 1));
    all->has_file = true;
    return all->count ? WN_OK : wn_fail(WAVENN_INVALID, "it has no `models: FILE`");
}

/* Makers publish one pair in several formats, side by side. */
static wn_status read_folder(wn_arena *arena, const char *folder, wn_denoiser_stages *all) {
    static const char *const endings[] = {".onnx", ".tflite"};
    wn_paths entries, models = {0};
    if (wn_dfn_is_in(folder))
        return WN_OK;
    WN_TRY(wn_folder_list(arena, folder, &entries.items, &entries.count));
    for (size_t format = 0; format < WN_COUNT(endings) && !models.count; format++)
        for (size_t i = 0; i < entries.count; i++)
            if (wn_path_ends_in(entries.items[i], endings[format]))
                WN_APPEND(arena, models.items, models.count, entries.items[i]);
    if (!models.count)
        return wn_fail(WAVENN_INVALID, "it holds no ONNX or TensorFlow Lite file");
    if (models.count > 2)
        return wn_fail(WAVENN_INVALID,
                       "it holds %zu models, and not one or a pair; name one, or list those that "
                       "follow each other in a description (denoise.md)",
                       models.count);
    for (size_t i = 0; i < models.count; i++)
        WN_TRY(add_stage(arena, models.items[i], all));
    return WN_OK;
}

wn_status wn_stages_list(wn_arena *arena, const char *path, wn_denoiser_stages *out_stages) {
    *out_stages = (wn_denoiser_stages){0};
    for (size_t i = 0; i < WN_COUNT(fields); i++)
        *field_at(&out_stages->description, i) = WN_UNSTATED;
    if (wn_path_is_folder(path))
        return wn_context(read_folder(arena, path, out_stages), "%s", path);
    if (wn_path_ends_in(path, ".yaml .yml .json"))
        return wn_context(read_description(arena, path, out_stages), "%s", path);
    bool is_archive = false;
    WN_TRY(wn_model_is_archive(path, &is_archive));
    return is_archive ? WN_OK : add_stage(arena, path, out_stages);
}
