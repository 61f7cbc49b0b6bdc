#include "media/formats/ogg.h"

#include <string.h>

enum { FLAGS_AT = 5, SEGMENTS_AT = 26, PAGE_HEADER = 27, FIRST_PAGE = 2, LAST_PAGE = 4 };
enum { OPUS_HEAD_AT = PAGE_HEADER + 1, OPUS_RATE_AT = OPUS_HEAD_AT + 12 };

/* Damage, or a tag that a program tacked on. FFmpeg gets it, to complain of or not. */
static void pass_junk(wn_part *part, wn_bytes bytes) {
    const uint8_t *page = memmem(bytes.data + 1, bytes.size - 1, "OggS", 4);
    part->end += page ? page - bytes.data : (int64_t)bytes.size - 3;
}

/* The mark holds the flags of the page before. */
static wn_status add_page(wn_part *part) {
    wn_bytes page;
    WN_TRY(wn_feed_view(part->feed, part->end, PAGE_HEADER, &page));
    if (page.size >= PAGE_HEADER && !wn_bytes_have(page, 0, "OggS")) {
        pass_junk(part, page);
        return WN_OK;
    }
    if (page.size < PAGE_HEADER || (page.data[FLAGS_AT] & ~part->mark & FIRST_PAGE)) {
        part->truncated = !(part->mark & LAST_PAGE);
        part->next = part->end;
        part->extend = NULL;
        return WN_OK;
    }
    part->mark = page.data[FLAGS_AT];
    size_t header = PAGE_HEADER + page.data[SEGMENTS_AT];
    WN_TRY(wn_feed_view(part->feed, part->end, header, &page));
    part->end += (int64_t)header;
    for (size_t i = PAGE_HEADER; i < WN_MIN(header, page.size); i++)
        part->end += page.data[i];
    part->promised_end = part->end;
    return WN_OK;
}

wn_status wn_ogg_open(wn_part *part, int *out_rate) {
    static const int opus_rates[] = {48000, 24000, 16000, 12000, 8000};
    part->end = part->start;
    part->extend = add_page;
    part->mark = FIRST_PAGE;
    wn_bytes page;
    WN_TRY(wn_feed_view(part->feed, part->start, OPUS_RATE_AT + 4, &page));
    bool is_opus = page.size >= OPUS_RATE_AT + 4 && wn_bytes_have(page, OPUS_HEAD_AT, "OpusHead");
    int64_t recorded = is_opus ? (int64_t)wn_little(page.data + OPUS_RATE_AT, 4) : 0;
    *out_rate = 0;
    for (size_t i = 0; recorded && i < WN_COUNT(opus_rates) && opus_rates[i] >= recorded; i++)
        *out_rate = opus_rates[i];
    return WN_OK;
}
