/* The ways in which detectors give their boxes, as rows of a table. */
#ifndef WN_TASKS_DETECT_HEADS_H
#define WN_TASKS_DETECT_HEADS_H

#include "tasks/detect/places.h"
#include "tasks/preparation.h"

/* In the input's pixels; or from 0 to 1, if a head gives them so. */
typedef struct {
    double x, y; /* the centre */
    double width, height;
} wn_box;

typedef enum { WN_UNLIKE, WN_POSSIBLE, WN_CERTAIN } wn_likeness;

typedef struct {
    const char *name;

    /* Goes by the shapes, and is false if they are not this head's. `places->input` is given. */
    bool (*lay_out)(wn_outputs outputs, wn_places *places);

    /* Goes by the values too. */
    wn_likeness (*likeness)(wn_outputs outputs, const wn_places *places);

    /* From the four numbers of a place. NULL if they are the box already. */
    wn_box (*decode)(wn_box raw, const wn_places *places, const wn_level *level, size_t place);

    /* A box's score is the product of the object's and the class's, each to its power. */
    double object_power, class_power;

    /* As its makers run it: the least score, and the overlap past which a box is suppressed. */
    double min_score, max_overlap;

    wn_training training;
    bool has_background; /* a class before the first, which lists of names may have too */
} wn_head;

/* The heads' names in turn, and NULL after the last. */
const char *wn_head_name_at(size_t index);

/* NULL for any other name, and for NULL. */
const wn_head *wn_head_named(const char *name);

/* False if the outputs' types and shapes are not the head's. The places point into `outputs`. */
bool wn_head_places(const wn_head *head, wn_outputs outputs, wn_image_size input,
                    wn_places *out_places);

/* Whether a model that gave these outputs for an image of noise has the head. */
wn_likeness wn_head_likeness(const wn_head *head, wn_outputs outputs, const wn_canvas *input);

/* The head that it certainly has, or NULL. */
const wn_head *wn_head_recognise(wn_outputs outputs, const wn_canvas *input);

#endif
