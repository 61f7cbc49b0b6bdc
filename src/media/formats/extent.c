#include "media/formats/extent.h"

enum { MOST_CHUNKS = 4096 };

typedef struct {
    const char *magic, *wanted; /* how the file, and the name of the samples' chunk, start */
    int first_at, name_size, size_size, alignment;
    int lead_in; /* of that chunk, before the samples */
    bool is_big_endian, counts_header;
} layout;

static const layout layouts[] = {
    {"FORM", "SSND", 12, 4, 4, 2, 8, true},
    {"RIFX", "data", 12, 4, 4, 2, 0, true},
    {"caff", "data", 8, 4, 8, 1, 4, true},
    {"riff", "data", 40, 16, 8, 8, 0, false, true},
    {"\x30\x26\xb2\x75", "\x36\x26\xb2\x75", 0, 16, 8, 1, 26, false, true},
};

bool wn_size_is_placeholder(uint64_t size) {
    return (size >= 0x7f000000 && size <= 0x80000000) || size >> 24 == 0xff || size >> 56;
}

static wn_status walk(wn_feed *feed, const layout *form, wn_sound_extent *extent) {
    int64_t header = form->name_size + form->size_size, at = form->first_at;
    for (int count = 0; count < MOST_CHUNKS; count++) {
        wn_bytes chunk;
        WN_TRY(wn_feed_view(feed, at, (size_t)header, &chunk));
        if (chunk.size < (size_t)header)
            break;
        uint64_t size = (form->is_big_endian ? wn_big : wn_little)(chunk.data + form->name_size,
                                                                   form->size_size);
        bool is_stated = !wn_size_is_placeholder(size);
        int64_t end = is_stated ? at + (form->counts_header ? 0 : header) + (int64_t)size : 0;
        if (wn_bytes_have(chunk, 0, form->wanted)) {
            int64_t start = at + header + form->lead_in;
            *extent = (wn_sound_extent){start, end > start ? end : 0, form->is_big_endian};
            break;
        }
        if (end <= at)
            break;
        at = (end + form->alignment - 1) / form->alignment * form->alignment;
    }
    return WN_OK;
}

wn_status wn_sound_extent_of(wn_feed *feed, wn_sound_extent *out_extent) {
    wn_bytes head;
    *out_extent = (wn_sound_extent){0};
    WN_TRY(wn_feed_view(feed, 0, 12, &head));
    if (head.size >= 12 && wn_bytes_have(head, 0, ".snd")) {
        uint64_t start = wn_big(head.data + 4, 4), size = wn_big(head.data + 8, 4);
        bool is_stated = size && !wn_size_is_placeholder(size);
        *out_extent =
            (wn_sound_extent){(int64_t)start, is_stated ? (int64_t)(start + size) : 0, true};
    }
    for (size_t i = 0; i < WN_COUNT(layouts); i++)
        if (wn_bytes_have(head, 0, layouts[i].magic))
            return walk(feed, &layouts[i], out_extent);
    return WN_OK;
}
