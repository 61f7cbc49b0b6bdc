/* The driver answers a failed allocation as it answers a graph that it cannot take: with a status,
 * a crash, or another way to compile it. So the simulator's allocations pass through here, and the
 * first that fails ends the worker. A board's driver is left alone, for it needs its teardown. */
#include "shortage.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "outcome.h"

/* More than any library or stack that the driver maps without the allocator. */
enum { HEADROOM = 32 << 20 };

static bool is_watching;

void shortage_watch(void) {
    is_watching = getenv("VSIMULATOR_CONFIG") != NULL;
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

/* It runs before there is a second thread. An older dlsym allocates, and bears a failure. */
static bool find_allocator(void) {
    static volatile bool has_begun;
    if (!has_begun) {
        has_begun = true;
        next_malloc = NEXT(malloc);
        next_calloc = NEXT(calloc);
        next_realloc = NEXT(realloc);
    }
    return next_realloc != NULL;
}

static void *checked(void *memory, size_t count, size_t size) {
    if (!memory && is_watching && count && size && count <= LARGEST_SANE_REQUEST / size)
        outcome_abandon(SHORTAGE_OF_MEMORY);
    return memory;
}

EXPORTED void *malloc(size_t size) {
    return find_allocator() ? checked(next_malloc(size), 1, size) : NULL;
}

EXPORTED void *calloc(size_t nmemb, size_t size) {
    return find_allocator() ? checked(next_calloc(nmemb, size), nmemb, size) : NULL;
}

EXPORTED void *realloc(void *ptr, size_t size) {
    return find_allocator() ? checked(next_realloc(ptr, size), 1, size) : NULL;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*routine)(void *),
                            void *arg) {
    int error = NEXT(pthread_create)(thread, attr, routine, arg);
    if (error == EAGAIN && is_watching)
        outcome_abandon("the worker has no memory for another thread, or may not start one");
    return error;
}

#endif
