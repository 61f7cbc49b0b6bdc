/* Finished boxes whose corners, scores and classes are separate outputs. */
#ifndef WN_TASKS_DETECT_SEPARATE_H
#define WN_TASKS_DETECT_SEPARATE_H

#include "tasks/detect/places.h"

/* Nothing in a box's numbers tells whether it starts with x or with y. Its exporter's habits do. */
typedef enum { WN_EITHER_FIRST, WN_X_FIRST, WN_Y_FIRST } wn_corner_order;

/* False if the outputs hold no such lists. */
bool wn_lay_out_separate(wn_outputs outputs, wn_places *places);

/* Of outputs that were laid out so. WN_EITHER_FIRST also where they may be more than finished
 * boxes, or less. */
wn_corner_order wn_separate_order(wn_outputs outputs, const wn_places *places);

#endif
