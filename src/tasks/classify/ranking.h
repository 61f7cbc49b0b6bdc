/* A classifier's scores. */
#ifndef WN_TASKS_CLASSIFY_RANKING_H
#define WN_TASKS_CLASSIFY_RANKING_H

#include "base/tensor.h"

/* 0 for a shape that is no list of scores. */
size_t wn_class_count(const wn_shape *scores);

#endif
