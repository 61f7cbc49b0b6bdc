#include "tools/flags/import.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "device/target.h"

wn_flag wn_shape_group(wn_shape_flags *shapes) {
    const wn_flag flags[WN_COUNT(shapes->flags)] = {
        {"shape", WN_FLAG_REPEATED, &shapes->shapes, "NAME=1x80x400",
         "fix an input's open dimensions"},
        {"fix", WN_FLAG_REPEATED, &shapes->fixed, "NAME=A,B",
         "fix the elements of an input that decides a shape or a branch"},
    };
    memcpy(shapes->flags, flags, sizeof flags);
    return (wn_flag){"", WN_FLAG_GROUP, shapes->flags};
}

/* A name may hold equals signs of its own. Gives NULL for the value if there is no name. */
static wn_status split(wn_arena *arena, const char *text, wn_tensor *out_tensor,
                       const char **out_value) {
    const char *equals = strrchr(text, '=');
    *out_tensor = (wn_tensor){0};
    *out_value = equals && equals != text ? equals + 1 : NULL;
    if (*out_value)
        WN_NEED(out_tensor->name = wn_arena_printf(arena, "%.*s", (int)(equals - text), text));
    return WN_OK;
}

/* No text at all is a scalar. */
static bool parse_dimensions(const char *text, wn_shape *shape) {
    while (*text) {
        char *end = NULL;
        if (shape->rank == WAVENN_MAX_RANK || !isdigit((unsigned char)*text))
            return false;
        int64_t size = shape->dims[shape->rank++] = strtoll(text, &end, 10);
        if (size == 0 || (*end && (!strchr("xX,", *end) || !end[1])))
            return false;
        text = *end ? end + 1 : end;
    }
    return true;
}

static wn_status parse_shape(wn_arena *arena, const char *text, wn_tensor *out_tensor) {
    const char *value;
    WN_TRY(split(arena, text, out_tensor, &value));
    if (!value || !parse_dimensions(value, &out_tensor->shape))
        return wn_fail(WAVENN_USAGE,
                       "--shape takes a name and up to %d positive sizes, as in audio=1x80x400, "
                       "not '%s'",
                       WAVENN_MAX_RANK, text);
    return WN_OK;
}

static wn_status parse_elements(wn_arena *arena, const char *text, wn_tensor *out_tensor) {
    const char *value;
    WN_TRY(split(arena, text, out_tensor, &value));
    double *elements = NULL;
    size_t count = 0;
    for (char *end = NULL; value; value = end + 1) {
        double element = wn_flag_number(value, &end);
        if (end == value || !isfinite(element) || (*end && *end != ','))
            break;
        WN_APPEND(arena, elements, count, element);
        if (!*end) {
            wn_shape shape = {count > 1, {(int64_t)count}};
            *out_tensor = (wn_tensor){out_tensor->name, WAVENN_F64, shape, elements};
            return WN_OK;
        }
    }
    return wn_fail(WAVENN_USAGE, "--fix takes a name and numbers, as in sr=16000, not '%s'", text);
}

wn_status wn_shape_flags_resolve(wn_arena *arena, const wn_shape_flags *shapes,
                                 wn_tensors *out_shapes) {
    out_shapes->count = shapes->tensors.count + shapes->shapes.count + shapes->fixed.count;
    WN_NEW(arena, out_shapes->items, out_shapes->count);
    wn_tensor *next = out_shapes->items;
    for (size_t i = 0; i < shapes->tensors.count; i++)
        *next++ = shapes->tensors.items[i];
    for (size_t i = 0; i < shapes->shapes.count; i++)
        WN_TRY(parse_shape(arena, shapes->shapes.items[i], next++));
    for (size_t i = 0; i < shapes->fixed.count; i++)
        WN_TRY(parse_elements(arena, shapes->fixed.items[i], next++));
    return WN_OK;
}

wn_flag wn_import_group(wn_import_flags *import) {
    const wn_flag flags[WN_COUNT(import->flags)] = {
        {"output", WN_FLAG_TEXT, &import->output, "PKG", "the package folder to make", 'o',
         .use = WN_WRITES_PACKAGE},
        {"target", WN_FLAG_TEXT, &import->options.target, "CHIP",
         "the chip (default " WN_DEFAULT_TARGET ")", .choices = wn_target_name_at},
        wn_shape_group(&import->shapes),
        {"cut", WN_FLAG_REPEATED, &import->cut, "NAME,...", "end the model at these tensors"},
        {"precision", WN_FLAG_TEXT, &import->options.quantise.precision, "TYPE",
         "fp16, u8, i8, i16 or mixed (default: fp16, and mixed on 8-bit chips)"},
        {"calibrate", WN_FLAG_MANY, &import->calibration, "PATH",
         "inputs, or folders of them, that show the values' ranges", .use = WN_READS_INPUTS},
        {"ranges", WN_FLAG_TEXT, &import->options.quantise.ranges, "METHOD",
         "minmax, percentile or mse (default: the best for each value)"},
        {"equalise", WN_FLAG_TEXT, &import->options.quantise.equalise, "BY",
         "none, weights or activations (default: the best of them)"},
        {"budget", WN_FLAG_NUMBER, &import->options.quantise.budget, "DB",
         "the signal-to-noise ratio that mixed precision aims at (default: the task decides)"},
        wn_task_group(&import->task),
        {"dump-after", WN_FLAG_TEXT, &import->dump.after, "PASS",
         "print the graph after that pass, on standard error"},
    };
    memcpy(import->flags, flags, sizeof flags);
    return (wn_flag){"", WN_FLAG_GROUP, import->flags};
}

wn_status wn_import_flags_resolve(wn_arena *arena, wn_import_flags *import,
                                  const wavenn_reporter *reporter) {
    wn_import_options *options = &import->options;
    options->calibration = import->calibration.items;
    options->calibration_count = import->calibration.count;
    options->cut = (wn_cut){import->cut.items, import->cut.count};
    options->reporter = reporter;
    WN_TRY(wn_shape_flags_resolve(arena, &import->shapes, &options->shapes));
    return wn_task_flags_resolve(arena, &import->task, NULL, &options->task);
}

wn_status wn_import_dump_begin(wn_import_flags *import) {
    import->options.dump = &import->dump;
    return wn_dump_check(&import->dump);
}

void wn_import_dump_end(const wn_import_flags *import, const wavenn_reporter *reporter) {
    if (import->dump.after && !import->dump.is_done)
        wn_notice(reporter, "no graph is shown, as the pass %s did not run in this command",
                  import->dump.after);
}

bool wn_import_flags_given(const wn_import_flags *import) {
    const wn_quantise_options *quantise = &import->options.quantise;
    return import->options.target || quantise->precision || quantise->ranges ||
           quantise->equalise || quantise->budget || import->calibration.count ||
           import->cut.count || import->shapes.shapes.count || import->shapes.fixed.count ||
           import->shapes.tensors.count || wn_task_flags_given(&import->task);
}
