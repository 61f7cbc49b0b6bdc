#include "base/mapping.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hasher.h"

#ifndef O_TMPFILE /* glibc 2.17 lacks the name */
#define O_TMPFILE (020000000 | O_DIRECTORY)
#endif

enum {
    LINE = 64,
    HUGE_PAGE = 2 << 20,
    LEAST_PRIVATE = 16 << 20,
    MOST_SPARE = 64 << 20,
    WORTH_SETTING_ASIDE = 32 << 20
};

typedef struct wn_mapping {
    struct wn_mapping *next;
    uint8_t *start;
    size_t size;
    size_t first, end; /* of the bytes in use */
    bool is_file;
} mapping;

static void unmap(void *object) {
    const mapping *own = object;
    munmap(own->start, own->size);
}

static wn_status adopt(wn_arena *arena, mapping *own) {
    WN_TRY(wn_arena_defer(arena, unmap, own));
    own->next = arena->mappings;
    arena->mappings = own;
    return WN_OK;
}

wn_status wn_file_map(wn_arena *arena, const char *path, size_t limit, wn_bytes *out_mapped) {
    int file;
    size_t size = 0;
    mapping *own;
    WN_NEW(arena, own, 1);
    WN_TRY(wn_file_open(path, limit, &file, &size));
    void *start = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : "";
    wn_status status = start == MAP_FAILED ? wn_fail_errno("cannot map %s", path) : WN_OK;
    close(file);
    *own = (mapping){.start = start, .size = size, .end = size, .is_file = true};
    *out_mapped = (wn_bytes){start, size};
    return status || !size ? status : adopt(arena, own);
}

wn_status wn_file_copy(const char *from, const char *to, bool force) {
    WN_SCRATCH(scratch);
    wn_bytes bytes = {0};
    WN_TRY(wn_file_map(&scratch, from, SIZE_MAX, &bytes));
    return wn_file_write(to, bytes.data, bytes.size, force);
}

/* Pages that are never touched cost nothing, but the last huge page of each mapping is partly
 * wasted. So each mapping is twice as large as the one before, up to a size that a limit on the
 * address space still bears. */
static wn_status grow(wn_arena *arena, size_t bytes) {
    mapping *own;
    WN_NEW(arena, own, 1);
    size_t spare = arena->mappings ? WN_MIN(2 * arena->mappings->size, MOST_SPARE) : 0;
    own->size = WN_MAX(bytes, WN_MAX(spare, LEAST_PRIVATE)) + 2 * (size_t)HUGE_PAGE;
    own->start = mmap(NULL, own->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    WN_NEED(own->start != MAP_FAILED);
    /* Huge pages gain a small model nothing, and a fresh one can take milliseconds to get. */
    if (WN_MAX(bytes, spare) > LEAST_PRIVATE)
        (void)madvise(own->start, own->size, MADV_HUGEPAGE); /* small pages work too */
    own->first = own->end = -(uintptr_t)own->start & (HUGE_PAGE - 1);
    return adopt(arena, own);
}

void *wn_mapping_alloc(wn_arena *arena, size_t size) {
    if (size > PTRDIFF_MAX / 2)
        return NULL;
    size += -size & (LINE - 1);
    mapping *own = arena->mappings;
    wn_status status =
        !own || own->is_file || size > own->size - own->end ? grow(arena, size) : WN_OK;
    if (status) {
        wavenn_error_free(status);
        return NULL;
    }
    own = arena->mappings;
    own->end += size;
    return own->start + own->end - size;
}

static const mapping *find(const wn_arena *arena, wn_bytes part) {
    for (const mapping *own = arena ? arena->mappings : NULL; own; own = own->next) {
        size_t offset = (uintptr_t)part.data - (uintptr_t)own->start;
        if (offset < own->end && part.size <= own->end - offset)
            return own;
    }
    return NULL;
}

bool wn_mapping_holds(const wn_arena *arena, const void *address) {
    return find(arena, (wn_bytes){address, 0}) != NULL;
}

/* A page that the part shares with its neighbours goes only if it can come back. */
static void give_back(const mapping *own, wn_bytes part) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), from = (size_t)(part.data - own->start);
    size_t first = (from + (own->is_file ? 0 : page - 1)) / page * page;
    size_t end = (from + part.size + (own->is_file ? page - 1 : 0)) / page * page;
    if (first < end)
        (void)madvise(own->start + first, end - first, MADV_DONTNEED);
}

void wn_mapping_evict(const wn_arena *arena, wn_bytes part) {
    const mapping *own = find(arena, part);
    if (own && own->is_file)
        give_back(own, part);
}

void wn_mapping_discard(const wn_arena *arena, wn_bytes part) {
    const mapping *own = find(arena, part);
    if (own)
        give_back(own, part);
}

wn_digest wn_mapping_hash(const wn_arena *arena, wn_bytes bytes) {
    wn_hasher hasher;
    sha256_init(&hasher);
    for (size_t done = 0; done < bytes.size; done += WN_MAPPING_STRIDE) {
        wn_bytes part = {bytes.data + done, WN_MIN(bytes.size - done, WN_MAPPING_STRIDE)};
        sha256_update(&hasher, part.size, part.data);
        if (bytes.size > WN_MAPPING_STRIDE)
            wn_mapping_evict(arena, part);
    }
    return wn_hasher_finish(&hasher);
}

/* A new unnamed file with these bytes, or -1. A file system in memory would only hide them, and one
 * that is nearly full has better uses. */
static int write_to_disk(const char *folder, wn_bytes bytes) {
    struct statfs disk;
    if (!folder || statfs(folder, &disk) != 0 || disk.f_type == TMPFS_MAGIC ||
        (uint32_t)disk.f_type == RAMFS_MAGIC ||
        disk.f_bavail * (uint64_t)disk.f_bsize / 2 < bytes.size)
        return -1;
    int file = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (file < 0 || wn_write_all(file, bytes.data, bytes.size))
        return file;
    close(file);
    return -1;
}

static wn_status set_aside(mapping *own) {
    wn_bytes used = {own->start + own->first, own->end - own->first};
    struct rlimit largest; /* Writing past it would raise a signal. */
    if (!used.size || getrlimit(RLIMIT_FSIZE, &largest) != 0 || largest.rlim_cur < used.size)
        return WN_OK;
    int file = write_to_disk(getenv("TMPDIR"), used);
    if (file < 0 && (file = write_to_disk("/var/tmp", used)) < 0)
        return WN_OK;
    own->is_file = mmap((void *)used.data, used.size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file,
                        0) != MAP_FAILED;
    close(file);
    return own->is_file ? WN_OK : wn_no_memory();
}

wn_status wn_mapping_set_aside(wn_arena *arena) {
    size_t bytes = 0;
    for (const mapping *own = arena->mappings; own; own = own->next)
        bytes += own->is_file ? 0 : own->end - own->first;
    for (mapping *own = arena->mappings; own && bytes >= WORTH_SETTING_ASIDE; own = own->next)
        if (!own->is_file)
            WN_TRY(set_aside(own));
    return WN_OK;
}
