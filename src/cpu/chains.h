/* Chains: neighbouring steps that take turns, a band of rows at a time, so that the large values
 * between them never exist whole. Each lives in a window of rows that slides down it, and stays in
 * the cache. Long recordings and large images then cost as much for each row as small ones. */
#ifndef WN_CPU_CHAINS_H
#define WN_CPU_CHAINS_H

#include "cpu/schedule.h"

enum { WN_LONGEST_CHAIN = 24 };

/* Replaces runs of prepared tasks with one task each, where that pays. */
wn_status wn_cpu_form_chains(wn_arena *arena, wn_schedule *schedule);

/* The task that does `count` others in `bands` turns, a multiple of the threads. `inner` says, by
 * value id, which of the values that own memory are used by these tasks alone. */
wn_status wn_cpu_chain_task(wn_arena *arena, const wn_schedule *schedule, const wn_cpu_task *tasks,
                            size_t count, const bool *inner, size_t bands, wn_cpu_task *out_task);

#endif
