/* Zip and tar archives in memory, through libarchive. */
#ifndef WN_MEDIA_ARCHIVE_H
#define WN_MEDIA_ARCHIVE_H

#include "base/arena.h"
#include "base/bytes.h"

typedef struct {
    const char *name;
    wn_bytes bytes;
} wn_member;

typedef struct {
    wn_member *items;
    size_t count;
} wn_members;

/* The first of that name, in whichever folder; or NULL. */
const wn_bytes *wn_member_named(wn_members members, const char *name);

/* Unpacks the regular files of a zip, a tar or a gzipped tar. Refuses more than `limit` bytes of
 * content in all. A zero byte follows each member's data. */
wn_status wn_archive_unpack(wn_arena *arena, wn_bytes archive, size_t limit,
                            wn_members *out_members);

/* Unpacks one member alone. */
wn_status wn_archive_take(wn_arena *arena, wn_bytes archive, const char *name, size_t limit,
                          wn_bytes *out_bytes);

/* Writes what lies under `prefix`, links too, into a folder. Only for an archive whose hash is
 * known, as the paths in it are trusted. */
wn_status wn_archive_extract(wn_bytes archive, const char *prefix, const char *folder);

/* An uncompressed zip whose bytes depend on the members alone. */
wn_status wn_archive_zip(wn_arena *arena, wn_members members, wn_bytes *out_zip);

#endif
