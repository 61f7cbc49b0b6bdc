#include "media/formats/extras.h"

#include <string.h>
#include <strings.h>

const wn_tag_names wn_common_tags[] = {{"title", "INAM", "TITLE", SF_STR_TITLE},
                                       {"artist", "IART", "ARTIST", SF_STR_ARTIST},
                                       {"album", "IPRD", "ALBUM", SF_STR_ALBUM},
                                       {"date", "ICRD", "DATE", SF_STR_DATE},
                                       {"comment", "ICMT", "COMMENT", SF_STR_COMMENT},
                                       {"genre", "IGNR", "GENRE", SF_STR_GENRE},
                                       {"copyright", "ICOP", "COPYRIGHT", SF_STR_COPYRIGHT},
                                       {"track", "ITRK", "TRACKNUMBER", SF_STR_TRACKNUMBER},
                                       {"track", "IPRT", "TRACKNUMBER", 0},
                                       {"comment", "ICMT", "DESCRIPTION", 0},
                                       {"album_artist", "", "ALBUMARTIST", 0},
                                       {"disc", "", "DISCNUMBER", 0},
                                       {0}};

static bool is_outdated(const char *name) {
    static const char *const beginnings[] = {"compatible_brands",     "duration",      "encoder",
                                             "handler_name",          "itunnorm",      "itunsmpb",
                                             "major_brand",           "minor_version", "r128_",
                                             "replaygain_",           "tlen",          "vendor_id",
                                             "waveformatextensible_", "id3v2_priv"};
    for (size_t i = 0; i < WN_COUNT(beginnings); i++)
        if (!strncasecmp(name, beginnings[i], strlen(beginnings[i])))
            return true;
    return false;
}

static const char *text_of(wn_arena *arena, wn_bytes bytes) {
    return wn_arena_printf(arena, "%.*s", (int)bytes.size, (const char *)bytes.data);
}

wn_status wn_extras_add_tag(wn_arena *arena, wn_audio_extras *extras, wn_bytes name,
                            wn_bytes value) {
    wn_tag tag;
    WN_NEED((tag.name = text_of(arena, name)) && (tag.value = text_of(arena, value)));
    for (const wn_tag_names *names = wn_common_tags; names->name; names++)
        if (!strcasecmp(tag.name, names->in_flac) || !strcmp(tag.name, names->in_wav))
            tag.name = *tag.name ? names->name : "";
    if (*tag.name && *tag.value && !is_outdated(tag.name) && !strchr(tag.name, '='))
        WN_APPEND(arena, extras->tags, extras->tag_count, tag);
    return WN_OK;
}

wn_status wn_extras_add_text(wn_arena *arena, wn_audio_extras *extras, const char *name,
                             const char *value) {
    return value ? wn_extras_add_tag(arena, extras, (wn_bytes){(const uint8_t *)name, strlen(name)},
                                     (wn_bytes){(const uint8_t *)value, strlen(value)})
                 : WN_OK;
}

wn_status wn_extras_add_block(wn_arena *arena, wn_audio_extras *extras, wn_bytes block) {
    WN_NEED(block.data = wn_arena_copy(arena, block.data, block.size));
    WN_APPEND(arena, extras->blocks, extras->block_count, block);
    return WN_OK;
}

const char *wn_extras_tag(const wn_audio_extras *extras, const char *name) {
    for (size_t i = 0; extras && i < extras->tag_count; i++)
        if (!strcasecmp(extras->tags[i].name, name))
            return extras->tags[i].value;
    return NULL;
}

bool wn_extras_are_from(const wn_audio_extras *extras, const char *container) {
    return extras && extras->container && !strncmp(extras->container, container, strlen(container));
}
