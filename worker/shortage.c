/* The driver answers a failed allocation as it answers a graph that it cannot take: with a status,
 * a crash, or another way to compile it. So the simulator's allocations pass through here, and the
 * first that fails ends the worker. A board's driver is left alone, for it needs its teardown. */
#include "shortage.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "cells.h"
#include "outcome.h"

/* More than any library or stack that the driver maps without the allocator. */
enum { HEADROOM = 32 << 20 };

static bool is_watching;
static uint64_t allowance = UINT64_MAX;

static void spare_the_machine(void) {
    struct sysinfo machine;
    struct rlimit data;
    if (sysinfo(&machine) != 0 || getrlimit(RLIMIT_DATA, &data) != 0)
        return;
    uint64_t most = ((uint64_t)machine.totalram + machine.totalswap) * machine.mem_unit / 4 * 3;
    if (most < data.rlim_cur)
        setrlimit(RLIMIT_DATA, &(struct rlimit){most, data.rlim_max});
}

void shortage_watch(void) {
    is_watching = getenv("VSIMULATOR_CONFIG") != NULL;
    if (is_watching)
        spare_the_machine();
}

void shortage_allow(uint64_t bytes) {
    allowance = bytes;
}

void shortage_pack_small_blocks(void) {
    if (is_watching)
        cells_open();
}

bool shortage_is_near(void) {
    if (!is_watching)
        return false;
    void *room = mmap(NULL, HEADROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room == MAP_FAILED || munmap(room, HEADROOM) != 0;
}

#ifdef __x86_64__ /* The simulator exists for no other processor. */

#define EXPORTED __attribute__((visibility("default")))
#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

/* The chip's addresses have 32 bits. A request far past them is the driver's own mistake. */
#define LARGEST_SANE_REQUEST (UINT64_C(1) << 33)

static __typeof__(&malloc) next_malloc;
static __typeof__(&calloc) next_calloc;
static __typeof__(&realloc) next_realloc;
static __typeof__(&free) next_free;

/* It runs before there is a second thread. An older dlsym allocates, and bears a failure. */
static bool find_allocator(void) {
    static volatile bool has_begun;
    if (!has_begun) {
        has_begun = true;
        next_malloc = NEXT(malloc);
        next_calloc = NEXT(calloc);
        next_free = NEXT(free);
        next_realloc = NEXT(realloc);
    }
    return next_realloc != NULL;
}

/* What counts against RLIMIT_DATA, and the stack; 0 without /proc. It allocates nothing. */
static uint64_t data_size(void) {
    char text[160] = "", *rest = text;
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    bool is_read = read(file, text, sizeof text - 1) > 0;
    close(file);
    uint64_t pages = 0;
    for (int field = 0; is_read && field < 6; field++)
        pages = strtoull(rest, &rest, 10);
    return pages * (uint64_t)getpagesize();
}

static void check_allowance(uint64_t more) {
    if (data_size() + more <= allowance)
        return;
    char text[128];
    snprintf(text, sizeof text, "the driver wants over %llu MiB, far more than this graph can need",
             (unsigned long long)(allowance >> 20));
    outcome_break_off(text);
}

/* Most of what is asked for is soon freed, so the kernel is asked now and then what is held. */
static bool is_time_to_look(size_t size) {
    enum { BYTES_BETWEEN_LOOKS = 16 << 20 };
    static _Atomic uint64_t asked;
    uint64_t before = atomic_fetch_add_explicit(&asked, size, memory_order_relaxed);
    return before / BYTES_BETWEEN_LOOKS != (before + size) / BYTES_BETWEEN_LOOKS;
}

static void *checked(void *memory, size_t count, size_t size) {
    if (!is_watching || !count || !size)
        return memory;
    if (memory && allowance != UINT64_MAX && is_time_to_look(count * size))
        check_allowance(0);
    if (!memory && count <= LARGEST_SANE_REQUEST / size) {
        check_allowance(count * size);
        outcome_abandon(SHORTAGE_OF_MEMORY);
    }
    return memory;
}

EXPORTED void *malloc(size_t size) {
    void *cell = cells_take(size);
    return cell || !find_allocator() ? cell : checked(next_malloc(size), 1, size);
}

EXPORTED void free(void *ptr) {
    if (cells_hold(ptr))
        cells_give_back(ptr);
    else if (ptr && find_allocator())
        next_free(ptr);
}

EXPORTED void *calloc(size_t nmemb, size_t size) {
    return find_allocator() ? checked(next_calloc(nmemb, size), nmemb, size) : NULL;
}

EXPORTED void *realloc(void *ptr, size_t size) {
    if (!cells_hold(ptr))
        return find_allocator() ? checked(next_realloc(ptr, size), 1, size) : NULL;
    void *moved = malloc(size);
    if (moved) {
        memcpy(moved, ptr, size < CELL_BYTES ? size : CELL_BYTES);
        cells_give_back(ptr);
    }
    return moved;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*routine)(void *),
                            void *arg) {
    int error = NEXT(pthread_create)(thread, attr, routine, arg);
    if (error == EAGAIN && is_watching)
        outcome_abandon("the worker has no memory for another thread, or may not start one");
    return error;
}

#endif
