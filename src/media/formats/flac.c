#include "media/formats/flac.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAGIC = 4, BLOCK_HEADER = 4, STREAM_INFO = 34, OPENING = MAGIC + BLOCK_HEADER };
enum { COMMENTS = 4, CUE_SHEET = 5, PICTURE = 6, LAST_BLOCK = 0x80, MOST_ITEMS = 4096 };

#define SPEAKERS_TAG "WAVEFORMATEXTENSIBLE_CHANNEL_MASK"

/* Takes text that follows its length off the front of `bytes`. */
static wn_bytes take_text(wn_bytes *bytes) {
    size_t prefix = WN_MIN(bytes->size, 4);
    size_t size = (size_t)WN_MIN(wn_little(bytes->data, (int)prefix), bytes->size - prefix);
    wn_bytes text = {bytes->data + prefix, size};
    *bytes = (wn_bytes){text.data + size, bytes->size - prefix - size};
    return text;
}

static wn_status read_comments(wn_arena *arena, wn_bytes body, wn_audio_extras *extras,
                               uint32_t *speakers) {
    take_text(&body); /* the encoder's name */
    if (body.size < 4)
        return WN_OK;
    body = (wn_bytes){body.data + 4, body.size - 4};
    while (body.size && extras->tag_count < MOST_ITEMS) {
        wn_bytes comment = take_text(&body);
        const uint8_t *equals = memchr(comment.data, '=', comment.size);
        if (!equals)
            continue;
        wn_bytes name = {comment.data, (size_t)(equals - comment.data)};
        wn_bytes value = {equals + 1, comment.size - name.size - 1};
        char number[16] = "";
        memcpy(number, value.data, WN_MIN(value.size, sizeof number - 1));
        if (!strncasecmp((const char *)name.data, SPEAKERS_TAG "=", name.size + 1))
            *speakers = (uint32_t)strtoul(number, NULL, 16);
        WN_TRY(wn_extras_add_tag(arena, extras, name, value));
    }
    return WN_OK;
}

/* Leaves the part's end at the first frame. */
static wn_status read_blocks(wn_arena *arena, wn_part *part, wn_audio_extras *extras,
                             uint32_t *speakers) {
    part->end = part->start + MAGIC;
    for (int type = 0, count = 0; !(type & LAST_BLOCK) && count < MOST_ITEMS; count++) {
        wn_bytes block;
        WN_TRY(wn_feed_view(part->feed, part->end, BLOCK_HEADER, &block));
        size_t size = BLOCK_HEADER + (block.size < BLOCK_HEADER ? 0 : wn_big(block.data + 1, 3));
        WN_TRY(wn_feed_view(part->feed, part->end, size, &block));
        if (block.size < size)
            break;
        part->end += (int64_t)size;
        type = block.data[0];
        int plain = type & ~LAST_BLOCK;
        wn_bytes body = {block.data + BLOCK_HEADER, size - BLOCK_HEADER};
        if (plain == COMMENTS)
            WN_TRY(read_comments(arena, body, extras, speakers));
        if (plain == CUE_SHEET || plain == PICTURE)
            WN_TRY(wn_extras_add_block(arena, extras, (wn_bytes){block.data, size}));
    }
    return WN_OK;
}

/* Every FLAC opens with the same 63 bits, which frames hold only by a chance too small to count. */
static wn_status find_next_file(wn_part *part) {
    wn_bytes bytes;
    WN_TRY(wn_feed_view(part->feed, part->end, OPENING, &bytes));
    size_t at = 0;
    while (at + OPENING <= bytes.size &&
           !(bytes.data[at] == 'f' && wn_bytes_have(bytes, at, "fLaC") &&
             wn_big(bytes.data + at + MAGIC, 4) << 33 >> 33 == STREAM_INFO))
        at++;
    part->end += (int64_t)(bytes.size < OPENING ? bytes.size : at);
    if (bytes.size < OPENING || at + OPENING <= bytes.size) {
        part->next = part->end;
        part->extend = NULL;
    }
    return WN_OK;
}

wn_status wn_flac_open(wn_arena *arena, wn_part *part, wn_audio_extras *extras,
                       uint32_t *out_speakers) {
    extras->container = "flac";
    part->extend = find_next_file;
    return read_blocks(arena, part, extras, out_speakers);
}

static const char *name_in_flac(const char *name) {
    for (const wn_tag_names *names = wn_common_tags; names->name; names++)
        if (!strcasecmp(name, names->name))
            return names->in_flac;
    return name;
}

static wn_status list_comments(wn_arena *arena, wn_audio_info like, const char ***comments,
                               size_t *count) {
    const char *comment;
    for (size_t i = 0; like.extras && i < like.extras->tag_count; i++) {
        wn_tag tag = like.extras->tags[i];
        WN_NEED(comment = wn_arena_printf(arena, "%s=%s", name_in_flac(tag.name), tag.value));
        WN_APPEND(arena, *comments, *count, comment);
    }
    if (like.speakers) {
        WN_NEED(comment = wn_arena_printf(arena, SPEAKERS_TAG "=0x%04X", like.speakers));
        WN_APPEND(arena, *comments, *count, comment);
    }
    return WN_OK;
}

/* libsndfile writes the stream's facts, and then a block of comments that has none. */
wn_status wn_flac_header(wn_arena *arena, wn_feed *written, wn_audio_info like,
                         wn_bytes *out_header, int64_t *out_replaced) {
    enum { COMMENTS_AT = OPENING + STREAM_INFO };
    wn_part part = wn_part_whole(written, 0);
    wn_audio_extras own = {0};
    uint32_t own_speakers;
    wn_bytes old;
    WN_TRY(read_blocks(arena, &part, &own, &own_speakers));
    WN_TRY(wn_feed_view(written, 0, (size_t)part.end, &old));
    if (part.end < COMMENTS_AT + BLOCK_HEADER + 8 ||
        old.data[COMMENTS_AT] != (LAST_BLOCK | COMMENTS))
        return wn_fail(WAVENN_IO, "its header is not what was written");

    const char **comments = NULL;
    size_t count = 0, size = (size_t)part.end;
    WN_TRY(list_comments(arena, like, &comments, &count));
    for (size_t i = 0; i < count; i++)
        size += 4 + strlen(comments[i]);
    size_t comments_size = size - COMMENTS_AT - BLOCK_HEADER;
    if (comments_size >> 24)
        return wn_fail(WAVENN_UNSUPPORTED, "its tags are past FLAC's limit of 16 MiB");
    size_t blocks = wn_extras_are_from(like.extras, "flac") ? like.extras->block_count : 0;
    for (size_t i = 0; i < blocks; i++)
        size += like.extras->blocks[i].size;

    uint8_t *header, *at;
    WN_NEW(arena, header, size);
    at = mempcpy(header, old.data, COMMENTS_AT);
    for (size_t i = 0; i < blocks; at += like.extras->blocks[i++].size) {
        memcpy(at, like.extras->blocks[i].data, like.extras->blocks[i].size);
        *at &= ~LAST_BLOCK;
    }
    at = wn_put_little(at, LAST_BLOCK | COMMENTS | __builtin_bswap32((uint32_t)comments_size), 4);
    at = mempcpy(at, old.data + COMMENTS_AT + BLOCK_HEADER,
                 (size_t)part.end - COMMENTS_AT - BLOCK_HEADER - 4);
    at = wn_put_little(at, count, 4);
    for (size_t i = 0; i < count; i++)
        at = mempcpy(wn_put_little(at, strlen(comments[i]), 4), comments[i], strlen(comments[i]));
    *out_header = (wn_bytes){header, size};
    *out_replaced = part.end;
    return WN_OK;
}
