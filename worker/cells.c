#include "cells.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

enum { CELL_COUNT = 1 << 19 };

typedef union cell {
    union cell *next_free;
    _Alignas(16) char bytes[CELL_BYTES];
} cell;

static cell *cells, *first_free;
static size_t used;
static atomic_flag is_locked = ATOMIC_FLAG_INIT;

static void lock(void) {
    while (atomic_flag_test_and_set_explicit(&is_locked, memory_order_acquire))
        continue;
}

static void unlock(void) {
    atomic_flag_clear_explicit(&is_locked, memory_order_release);
}

void cells_open(void) {
    if (!cells)
        cells = malloc(CELL_COUNT * sizeof *cells);
}

void *cells_take(size_t size) {
    if (!cells || size != CELL_BYTES)
        return NULL;
    lock();
    cell *taken = first_free;
    if (taken)
        first_free = taken->next_free;
    else if (used < CELL_COUNT)
        taken = &cells[used++];
    unlock();
    return taken;
}

bool cells_hold(const void *memory) {
    return cells && (uintptr_t)memory - (uintptr_t)cells < CELL_COUNT * sizeof *cells;
}

void cells_give_back(void *memory) {
    cell *freed = memory;
    lock();
    freed->next_free = first_free;
    first_free = freed;
    unlock();
}
