/* Files that are read through the page cache, and take the process's memory only while in use. */
#ifndef WN_BASE_MAPPING_H
#define WN_BASE_MAPPING_H

#include "base/bytes.h"
#include "base/hash.h"

/* Maps a regular file of at most `limit` bytes until the arena is released. The file may be removed
 * or replaced by another meanwhile, but not written to. */
wn_status wn_file_map(wn_arena *arena, const char *path, size_t limit, wn_bytes *out_mapped);

/* Writes a copy as wn_file_write does. */
wn_status wn_file_copy(const char *from, const char *to, bool force);

/* Gives back the memory of a part of a mapped file. It can still be read. */
void wn_mapping_evict(wn_bytes part);

/* Hashes a mapped file, of which little is in memory at any time. */
wn_digest wn_mapping_hash(wn_bytes mapped);

#endif
