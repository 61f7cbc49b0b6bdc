/* A detector's outputs as places, each with four numbers for a box and a score for each class. */
#ifndef WN_TASKS_DETECT_PLACES_H
#define WN_TASKS_DETECT_PLACES_H

#include "signal/pixels.h"
#include "tasks/steps.h"
#include "tasks/tally.h"

enum { WN_BOX_FIELDS = 4, WN_MOST_LEVELS = 4 };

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
} wn_level;

typedef struct {
    wn_image_size input;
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

static inline bool wn_places_are_finished(const wn_places *places) {
    return places->levels->label.output != NULL;
}

#endif
