/* Nearly all of a detector's places show nothing. This finds the others without decoding any. */
#ifndef WN_TASKS_DETECT_SIEVE_H
#define WN_TASKS_DETECT_SIEVE_H

#include "tasks/detect/places.h"

enum { WN_SIEVE_PLACES = 2048 };

/* Lists those of `count` places from `first` on, at most WN_SIEVE_PLACES, where one of `fields`
 * numbers may reach `floor`, and returns how many they are. It may list more than do. */
size_t wn_sieve(const wn_fields *scores, size_t fields, double floor, size_t first, size_t count,
                uint32_t *out_places);

#endif
