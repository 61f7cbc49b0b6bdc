/* What a recording holds beside its sound, on its way from a reader to a writer. */
#ifndef WN_MEDIA_FORMATS_EXTRAS_H
#define WN_MEDIA_FORMATS_EXTRAS_H

#include <sndfile.h>

#include "base/bytes.h"
#include "media/audio.h"

/* Samples since midnight, as in a Broadcast WAV. */
#define WN_TAG_TIME_REFERENCE "time_reference"

typedef struct {
    const char *name, *value; /* names are FFmpeg's, in any case */
} wn_tag;

struct wn_audio_extras {
    wn_tag *tags;
    size_t tag_count;

    /* Whole chunks of a WAV or blocks of a FLAC, which only the same container can take. */
    const char *container; /* "wav", "flac", or the names of FFmpeg's demuxer */
    wn_bytes *blocks;
    size_t block_count;

    /* A file that FFmpeg can copy pictures and chapters from, and when its sound starts. */
    const char *path;
    double start_seconds;
};

/* Copies the tag, unless it is empty or tells only of the file's old encoding or level. */
wn_status wn_extras_add_tag(wn_arena *arena, wn_audio_extras *extras, wn_bytes name,
                            wn_bytes value);
wn_status wn_extras_add_text(wn_arena *arena, wn_audio_extras *extras, const char *name,
                             const char *value);
wn_status wn_extras_add_block(wn_arena *arena, wn_audio_extras *extras, wn_bytes block);

/* `extras` may be NULL in these two. */
const char *wn_extras_tag(const wn_audio_extras *extras, const char *name); /* NULL if absent */
bool wn_extras_are_from(const wn_audio_extras *extras, const char *container);

/* The tags that most containers have, and what each calls them. */
typedef struct {
    const char *name, *in_wav, *in_flac;
    int in_libsndfile; /* 0 if it has none */
} wn_tag_names;
extern const wn_tag_names wn_common_tags[]; /* a NULL name ends them */

#endif
