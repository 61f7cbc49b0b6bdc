/* A host that watches the plugin's callback: bench_plugin PLUGIN RATE BLOCK < FLOATS
 *
 * It stands in for the C library's allocator and mutex, so it sees their calls from any library. */
#include <dlfcn.h>
#include <ladspa.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"

enum { LARGEST_BLOCK = 1 << 16, SLOTS = 100000 }; /* of a microsecond each */

static bool watching;
static long heap_calls, locks;

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
#define WATCH(type, name, original, parameters, arguments)                                         \
    type original parameters;                                                                      \
    type name parameters {                                                                         \
        heap_calls += watching;                                                                    \
        return original arguments;                                                                 \
    }
WATCH(void *, malloc, __libc_malloc, (size_t size), (size))
WATCH(void *, calloc, __libc_calloc, (size_t count, size_t size), (count, size))
WATCH(void *, realloc, __libc_realloc, (void *old, size_t size), (old, size))
WATCH(void *, aligned_alloc, __libc_memalign, (size_t alignment, size_t size), (alignment, size))
WATCH(void, free, __libc_free, (void *old), (old))

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    locks += watching;
    return ((int (*)(pthread_mutex_t *))dlsym(RTLD_NEXT, "pthread_mutex_lock"))(mutex);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)

static struct {
    long counts[SLOTS], calls, waits, faults;
    double worst, worst_wall;
} seen;

static void call(const LADSPA_Descriptor *plugin, LADSPA_Handle handle, size_t count) {
    struct rusage before, after;
    getrusage(RUSAGE_THREAD, &before);
    double start = wn_clock_thread(), wall_start = wn_clock_wall();
    watching = true;
    plugin->run(handle, count);
    watching = false;
    double wall = wn_clock_wall() - wall_start, seconds = wn_clock_thread() - start;
    getrusage(RUSAGE_THREAD, &after);
    seen.counts[(size_t)fmin(1e6 * seconds, SLOTS - 1)]++;
    seen.calls++;
    seen.waits += after.ru_nvcsw - before.ru_nvcsw;
    seen.faults += after.ru_minflt + after.ru_majflt - before.ru_minflt - before.ru_majflt;
    seen.worst = fmax(seen.worst, seconds);
    seen.worst_wall = fmax(seen.worst_wall, wall);
}

static double quantile_ms(double share) {
    long slot = 0;
    for (long below = 0; slot < SLOTS && (double)below < share * (double)seen.calls;)
        below += seen.counts[slot++];
    return (double)slot / 1e3;
}

static long resident_kilobytes(void) {
    char line[128] = "", *second;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        exit(1);
    fclose(file);
    strtol(line, &second, 10);
    return 4 * strtol(second, NULL, 10);
}

int main(int count, char **words) {
    static float samples[LARGEST_BLOCK], limit = 100, latency;
    size_t rate = count == 4 ? strtoul(words[2], NULL, 10) : 0;
    size_t block = count == 4 ? strtoul(words[3], NULL, 10) : 0, total = 0;
    void *library = block && block <= LARGEST_BLOCK ? dlopen(words[1], RTLD_NOW) : NULL;
    if (!library)
        return fprintf(stderr, "Usage: bench_plugin PLUGIN RATE BLOCK < FLOATS\n"), 2;
    const LADSPA_Descriptor *plugin =
        ((LADSPA_Descriptor_Function)dlsym(library, "ladspa_descriptor"))(0);
    watching = true;
    LADSPA_Handle handle = plugin->instantiate(plugin, rate);
    watching = false;
    if (!handle)
        return 1;
    long opening_calls = heap_calls, resident = 0;
    heap_calls = locks = 0;
    float *ports[] = {samples, samples, &limit, &latency};
    for (size_t i = 0; i < plugin->PortCount; i++)
        plugin->connect_port(handle, i, ports[i]);
    plugin->activate(handle);
    for (size_t i = 0; i < SLOTS; i++)
        ((volatile long *)seen.counts)[i] = 0;
    for (size_t fresh; (fresh = fread(samples, sizeof *samples, block, stdin)); total += fresh) {
        call(plugin, handle, fresh);
        resident = resident ? resident : (resident_kilobytes(), resident_kilobytes());
    }
    long growth = resident_kilobytes() - resident;
    printf("{\"seconds\": %.1f, \"latency\": %.0f, \"heap_calls_to_open\": %ld,\n"
           " \"heap_calls\": %ld, \"locks\": %ld, \"waits\": %ld, \"page_faults\": %ld, "
           "\"growth_kb\": %ld,\n"
           " \"median_ms\": %.3f, \"p99_ms\": %.3f, \"worst_ms\": %.3f, \"worst_wall_ms\": %.3f}\n",
           (double)total / (double)rate, latency, opening_calls, heap_calls, locks, seen.waits,
           seen.faults, growth, quantile_ms(0.5), quantile_ms(0.99), 1e3 * seen.worst,
           1e3 * seen.worst_wall);
    plugin->cleanup(handle);
    return 0;
}
