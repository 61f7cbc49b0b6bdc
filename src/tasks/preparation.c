#include "tasks/preparation.h"

#include <math.h>
#include <string.h>

#include "tasks/steps.h"

enum { WHITE = WN_LEVELS - 1 };

/* A pixel becomes (pixel - mean) * scale. */
typedef struct {
    double mean[WN_COLOURS], scale[WN_COLOURS];
} mapping;

typedef struct {
    double least, most;
} range;

static mapping uniform(double mean, double scale) {
    return (mapping){{mean, mean, mean}, {scale, scale, scale}};
}

static range range_of(const mapping *map) {
    range all = {INFINITY, -INFINITY};
    for (int c = 0; c < WN_COLOURS; c++) {
        double black = -map->mean[c] * map->scale[c], white = black + WHITE * map->scale[c];
        all = (range){fmin(all.least, fmin(black, white)), fmax(all.most, fmax(black, white))};
    }
    return all;
}

static mapping onto(range all) {
    double scale = (all.most - all.least) / WHITE;
    return uniform(0 - all.least / scale, scale);
}

static range stored_range(wn_type type) {
    return (range){wn_type_lowest(type), wn_type_highest(type)};
}

/* Intersection over union. */
static double likeness(range a, range b) {
    return (fmin(a.most, b.most) - fmax(a.least, b.least)) /
           (fmax(a.most, b.most) - fmin(a.least, b.least));
}

/* For an integer input, a mapping may give the stored numbers or the real ones. What is meant is
 * what uses the integers' range the better. */
static mapping as_stored(mapping given, wn_steps steps) {
    mapping quantised;
    for (int c = 0; c < WN_COLOURS; c++) {
        quantised.scale[c] = given.scale[c] / steps.scale;
        quantised.mean[c] = given.mean[c] - steps.zero / quantised.scale[c];
        if (!isfinite(quantised.mean[c]))
            return given;
    }
    range whole = stored_range(steps.type);
    return likeness(range_of(&quantised), whole) > likeness(range_of(&given), whole) ? quantised
                                                                                     : given;
}

/* Whether no pixel would be more than a step and a half from where `other` puts it. */
static bool is_nearly(const mapping *map, const mapping *other) {
    for (int c = 0; c < WN_COLOURS; c++)
        for (int pixel = 0; pixel <= WHITE; pixel += WHITE)
            if (fabs((pixel - map->mean[c]) * map->scale[c] -
                     (pixel - other->mean[c]) * other->scale[c]) > 1.5)
                return false;
    return true;
}

static const wn_tensor *attached(const wn_graph *graph, const char *name) {
    return graph ? wn_tensors_find(graph->attachments, name) : NULL;
}

static bool read_colours(const wn_tensor *attachment, double *out_colours) {
    if (!attachment || attachment->type != WAVENN_F32 ||
        wn_shape_count(&attachment->shape) != WN_COLOURS ||
        wn_tensor_first_non_finite(attachment) >= 0)
        return false;
    for (size_t c = 0; c < WN_COLOURS; c++)
        out_colours[c] = wn_element_load(attachment->type, attachment->data, c);
    return true;
}

static bool from_metadata(const wn_graph *graph, mapping *out_map) {
    *out_map = uniform(0, 1);
    bool has_mean = read_colours(attached(graph, "pixel_mean"), out_map->mean);
    return read_colours(attached(graph, "pixel_scale"), out_map->scale) || has_mean;
}

/* Steps that are symmetric about 0 tell only the greatest magnitude. */
static bool was_calibrated_with(const mapping *map, range real, bool is_symmetric) {
    range own = range_of(map);
    double most = fmax(own.most, -own.least);
    return likeness(is_symmetric ? (range){-most, most} : own, real) > 0.9;
}

/* A quantised input was calibrated on photos, so its steps span their range. */
static mapping from_steps(wn_steps steps, const wn_training *training) {
    const mapping usual[] = {training ? uniform(training->mean, training->scale) : uniform(0, 0),
                             uniform(0, 1),
                             uniform(WHITE / 2.0, 2.0 / WHITE),
                             uniform(0, 1.0 / WHITE),
                             {{123.675, 116.28, 103.53}, {1 / 58.395, 1 / 57.12, 1 / 57.375}}};
    range stored = stored_range(steps.type);
    range real = {wn_steps_real(steps, stored.least), wn_steps_real(steps, stored.most)};
    for (size_t i = 0; i < WN_COUNT(usual); i++)
        if (was_calibrated_with(&usual[i], real, stored.least < 0 && !steps.zero))
            return usual[i];
    return onto(real);
}

/* Whether the model begins by dividing its input by something like 255. */
static bool scales_itself(const wn_value *value) {
    for (const wn_node *node; (node = value->consumer); value = node->outputs[0]) {
        if (node->op == WN_OP_Mul || node->op == WN_OP_Div) {
            const wn_value *other = node->inputs[node->inputs[0] == value];
            bool is_small = other->data && wn_shape_count(&other->shape) - 1 < WN_COLOURS;
            double factor = is_small ? fabs(wn_element_load(other->type, other->data, 0)) : 1;
            return (node->op == WN_OP_Mul ? 1 / factor : factor) > 32;
        }
        if (node->op != WN_OP_Transpose && node->op != WN_OP_Cast && node->op != WN_OP_Sub &&
            node->op != WN_OP_Add)
            break;
    }
    return false;
}

static mapping for_floats(const wn_graph *graph, wn_steps steps, const wn_training *training) {
    mapping map;
    if (from_metadata(graph, &map))
        return map;
    if (steps.scale)
        return from_steps(steps, training);
    if (training && training->scale && !(graph && scales_itself(graph->inputs[0])))
        return uniform(training->mean, training->scale);
    return uniform(0, 1);
}

/* Bytes go in as they are, unless the model is known to want something else. */
static mapping for_integers(const wn_graph *graph, wn_type type, wn_steps steps,
                            const wn_training *training) {
    if (!steps.scale)
        return uniform(type == WAVENN_I8 ? -INT8_MIN : 0, 1);
    mapping whole = onto(stored_range(type)), map;
    if (!from_metadata(graph, &map)) {
        bool is_symmetric = type != WAVENN_U8 && !steps.zero;
        if (!is_symmetric || !training || !training->scale)
            return whole;
        map = from_steps(steps, training);
    }
    map = as_stored(map, steps);
    return is_nearly(&map, &whole) ? whole : map;
}

/* The flags that would say what was chosen. */
typedef struct {
    wn_arena *arena;
    const char *text; /* NULL once memory has run out */
} choices;

static void add_choice(choices *chosen, const char *flag, const double *colours) {
    if (!chosen->text)
        return;
    if (!colours)
        chosen->text = wn_arena_printf(chosen->arena, "%s --%s", chosen->text, flag);
    else if (colours[0] == colours[1] && colours[0] == colours[2])
        chosen->text = wn_arena_printf(chosen->arena, "%s --%s %g", chosen->text, flag, *colours);
    else
        chosen->text = wn_arena_printf(chosen->arena, "%s --%s %g,%g,%g", chosen->text, flag,
                                       colours[0], colours[1], colours[2]);
}

/* For a model whose sides are open, --crop only gives their size. */
static void settle_size(wn_photo_options *options, const wn_graph *graph, const wn_tensor *port,
                        const wn_training *training, choices *chosen) {
    bool has_open_sides = port->shape.dims[port->shape.rank - 2] < 0;
    if (options->width || options->resize || options->letterbox || options->stretch ||
        (options->crop && !has_open_sides))
        return;
    options->letterbox = attached(graph, "letterbox") || (training && training->letterbox);
    options->stretch = training && !options->letterbox;
    if (options->letterbox || options->stretch)
        add_choice(chosen, options->letterbox ? "letterbox" : "stretch", NULL);
}

static bool any(const double *colours, double other_than) {
    return colours[0] != other_than || colours[1] != other_than || colours[2] != other_than;
}

static mapping choose_colours(wn_photo_options *options, const wn_graph *graph, wn_type type,
                              wn_steps steps, const wn_training *training, choices *chosen) {
    bool is_float = wn_type_is_float(type);
    mapping map =
        is_float ? for_floats(graph, steps, training) : for_integers(graph, type, steps, training);
    if (training && training->bgr && !options->bgr) {
        options->bgr = true;
        add_choice(chosen, "bgr", NULL);
    }
    if (any(map.mean, 0))
        add_choice(chosen, "mean", map.mean);
    if (any(map.scale, 1) || is_float)
        add_choice(chosen, "scale", map.scale);
    return map;
}

static void settle_colours(wn_photo_options *options, const wn_graph *graph, wn_type type,
                           const wn_training *training, choices *chosen) {
    wn_steps steps = graph ? wn_input_steps(graph->inputs[0]) : (wn_steps){0};
    mapping map = uniform(0, 1);
    if (any(options->mean, 0) || any(options->scale, 0)) {
        memcpy(map.mean, options->mean, sizeof map.mean);
        if (any(options->scale, 0))
            memcpy(map.scale, options->scale, sizeof map.scale);
        if (steps.scale && !wn_type_is_float(type))
            map = as_stored(map, steps);
    } else {
        map = choose_colours(options, graph, type, steps, training, chosen);
    }
    memcpy(options->mean, map.mean, sizeof map.mean);
    memcpy(options->scale, map.scale, sizeof map.scale);
}

wn_status wn_preparation_settle(wn_photo_options *options, const wn_graph *graph, wn_tensors ports,
                                const wn_training *training, const wavenn_reporter *reporter) {
    WN_SCRATCH(scratch);
    choices chosen = {&scratch, ""};
    wn_canvas form;
    WN_TRY(wn_photo_lay_out(options, ports, &form));
    settle_size(options, graph, ports.items, training, &chosen);
    settle_colours(options, graph, ports.items->type, training, &chosen);
    options->width = form.size.width;
    options->height = form.size.height;
    WN_NEED(chosen.text);
    if (*chosen.text)
        wn_notice(reporter, "photos are prepared with%s, as no option says otherwise", chosen.text);
    return WN_OK;
}
