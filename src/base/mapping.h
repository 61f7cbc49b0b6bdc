/* Memory that an arena has straight from the kernel, and so can give back page by page: mapped
 * files, and private pages for what is large. */
#ifndef WN_BASE_MAPPING_H
#define WN_BASE_MAPPING_H

#include "base/bytes.h"
#include "base/hash.h"

/* Whoever works through a large mapping gives back what is done after so many bytes. */
enum { WN_MAPPING_STRIDE = 2 << 20 };

/* Maps a regular file of at most `limit` bytes until the arena is released. The file may be removed
 * or replaced by another meanwhile, but not written to. */
wn_status wn_file_map(wn_arena *arena, const char *path, size_t limit, wn_bytes *out_mapped);

/* Writes a copy as wn_file_write does. */
wn_status wn_file_copy(const char *from, const char *to, bool force);

/* Zeroed private memory, aligned to 64 bytes and on huge pages. NULL if memory runs out. */
void *wn_mapping_alloc(wn_arena *arena, size_t size);

/* The rest take any memory and a NULL arena, and leave alone what is in none of its mappings. */
bool wn_mapping_holds(const wn_arena *arena, const void *address);

/* Gives back the memory of a part of a mapped file. It can still be read. */
void wn_mapping_evict(const wn_arena *arena, wn_bytes part);

/* The same for a part that will never be read again, which may be private too. */
void wn_mapping_discard(const wn_arena *arena, wn_bytes part);

/* A hash for which little of a mapped file is in memory at any time. */
wn_digest wn_mapping_hash(const wn_arena *arena, wn_bytes bytes);

/* Moves the private memory that the arena has so far into unnamed files under TMPDIR or /var/tmp,
 * so that it can be evicted. It keeps its addresses, and may no longer be written. It stays as it
 * is if there is little of it, or if no disk takes it. */
wn_status wn_mapping_set_aside(wn_arena *arena);

#endif
