#include "base/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hasher.h"

enum { HASHED_AT_ONCE = 8 << 20 };

static void unmap(void *object) {
    const wn_bytes *mapped = object;
    munmap((void *)mapped->data, mapped->size);
}

wn_status wn_file_map(wn_arena *arena, const char *path, size_t limit, wn_bytes *out_mapped) {
    int file;
    wn_bytes *mapped;
    WN_NEW(arena, mapped, 1);
    WN_TRY(wn_file_open(path, limit, &file, &mapped->size));
    mapped->data = mapped->size ? mmap(NULL, mapped->size, PROT_READ, MAP_PRIVATE, file, 0) : "";
    wn_status status = mapped->data == MAP_FAILED ? wn_fail_errno("cannot map %s", path) : WN_OK;
    close(file);
    *out_mapped = *mapped;
    return status || !mapped->size ? status : wn_arena_defer(arena, unmap, mapped);
}

wn_status wn_file_copy(const char *from, const char *to, bool force) {
    WN_SCRATCH(scratch);
    wn_bytes bytes = {0};
    WN_TRY(wn_file_map(&scratch, from, SIZE_MAX, &bytes));
    return wn_file_write(to, bytes.data, bytes.size, force);
}

void wn_mapping_evict(wn_bytes part) {
    size_t lead = (uintptr_t)part.data % (size_t)sysconf(_SC_PAGESIZE);
    if (part.size)
        madvise((void *)(part.data - lead), lead + part.size, MADV_DONTNEED);
}

wn_digest wn_mapping_hash(wn_bytes mapped) {
    wn_hasher hasher;
    sha256_init(&hasher);
    for (size_t done = 0; done < mapped.size; done += HASHED_AT_ONCE) {
        wn_bytes part = {mapped.data + done, WN_MIN(mapped.size - done, HASHED_AT_ONCE)};
        sha256_update(&hasher, part.size, part.data);
        if (mapped.size > HASHED_AT_ONCE)
            wn_mapping_evict(part);
    }
    return wn_hasher_finish(&hasher);
}
