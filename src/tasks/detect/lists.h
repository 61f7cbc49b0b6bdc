/* The heads whose places lie on no grid: the SSDs, and lists of finished boxes. These are the
 * functions of their rows in heads.c. */
#ifndef WN_TASKS_DETECT_LISTS_H
#define WN_TASKS_DETECT_LISTS_H

#include "tasks/detect/heads.h"

bool wn_lay_out_ssd(wn_outputs outputs, wn_places *places);
wn_likeness wn_like_ssd(wn_outputs outputs, const wn_places *places);
wn_box wn_decode_ssd(wn_box raw, const wn_places *places, const wn_level *level, size_t place);

bool wn_lay_out_rows(wn_outputs outputs, wn_places *places);
wn_likeness wn_like_rows(wn_outputs outputs, const wn_places *places);
wn_box wn_decode_rows(wn_box raw, const wn_places *places, const wn_level *level, size_t place);

/* Whether the places' scores only fall, or end in padding. Such a list may by chance have as many
 * rows as a grid has cells. */
bool wn_is_ranked(const wn_level *level);

#endif
