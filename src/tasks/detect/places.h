/* A detector's outputs as places, each with four numbers for a box and a score for each class. */
#ifndef WN_TASKS_DETECT_PLACES_H
#define WN_TASKS_DETECT_PLACES_H

#include "signal/pixels.h"
#include "tasks/steps.h"
#include "tasks/tally.h"

enum { WN_BOX_FIELDS = 4, WN_MOST_LEVELS = 4 };

/* A longer list is rather of places than of finished boxes. */
enum { WN_LONGEST_LIST = 1000 };

/* Some numbers of each place, by their steps in an output's elements. */
typedef struct {
    const wn_tensor *output; /* NULL if the head has no such numbers */
    size_t first, place_step, field_step;
    wn_steps steps;
} wn_fields;

/* The places of one grid, row by row, and again for each further anchor. */
typedef struct {
    size_t count;
    size_t columns, rows; /* 0 if the grid is not known */
    double stride;        /* in the input's pixels */
    wn_fields box, object, classes;
    wn_fields anchor; /* the box that a place's own numbers move */
    wn_fields label;  /* in a list of finished boxes: the class's number, in place of `classes` */
    int first_label;  /* the number that stands for class 0 */
} wn_level;

typedef struct {
    wn_image_size input;
    bool channels_last; /* of the input; known only while a head is recognised */
    wn_level levels[WN_MOST_LEVELS];
    size_t level_count;
    size_t class_count; /* 0 for finished boxes */
} wn_places;

static inline wn_fields wn_fields_of(wn_outputs outputs, size_t index, size_t place_step,
                                     size_t field_step) {
    return (wn_fields){&outputs.items[index], 0, place_step, field_step, outputs.steps[index]};
}

static inline wn_fields wn_fields_from(wn_fields fields, size_t field) {
    fields.first += field * fields.field_step;
    return fields;
}

static inline double wn_field_at(const wn_fields *fields, size_t place, size_t field) {
    size_t index = fields->first + place * fields->place_step + field * fields->field_step;
    return wn_steps_real(fields->steps, wn_score_at(fields->output, index));
}

/* Floats, or quantised; as absent ones count too. */
static inline bool wn_fields_are_real(const wn_fields *fields) {
    return !fields->output || wn_type_is_float(fields->output->type) || fields->steps.scale;
}

/* Whether the output is [1,N,fields] or [N,fields]. */
static inline bool wn_is_table(const wn_tensor *output, int64_t fields) {
    const wn_shape *shape = &output->shape;
    bool has_batch = shape->rank == 3 && (shape->dims[0] == 1 || shape->dims[0] < 0);
    return (shape->rank == 2 || has_batch) && shape->dims[shape->rank - 1] == fields;
}

/* An open N counts as 0. */
static inline size_t wn_table_rows(const wn_tensor *table) {
    return (size_t)WN_MAX(table->shape.dims[table->shape.rank - 2], 0);
}

static inline bool wn_places_are_finished(const wn_places *places) {
    return places->levels->label.output != NULL;
}

static inline bool wn_places_are_separate(const wn_places *places) {
    return wn_places_are_finished(places) &&
           places->levels->label.output != places->levels->box.output;
}

#endif
