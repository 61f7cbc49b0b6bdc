#include "media/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <string.h>

enum { MOST_MEMBERS = 100000, ZIP_OVERHEAD = 512 };

static wn_status damaged(struct archive *archive) {
    const char *cause = archive_error_string(archive);
    return wn_fail(WAVENN_INVALID, "the archive is damaged or cut short (%s)",
                   cause ? cause : "its data ends early");
}

/* libarchive converts names to the thread's locale, and ours are UTF-8 whatever the caller's is. */
static locale_t enter_utf8(void) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    return utf8 ? uselocale(utf8) : NULL;
}

static void leave_utf8(locale_t *previous) {
    if (*previous)
        freelocale(uselocale(*previous));
}

static void free_reader(struct archive **reader) {
    archive_read_free(*reader);
}

typedef wn_status visitor(void *context, struct archive *reader, struct archive_entry *entry,
                          const char *name);

static wn_status each_entry(wn_bytes archive, visitor *visit, void *context) {
    static const char empty_zip[22] = "PK\5\6"; /* which libarchive does not recognise */
    if (archive.size == sizeof empty_zip && memcmp(archive.data, empty_zip, archive.size) == 0)
        return WN_OK;
    WN_SCOPED(leave_utf8) locale_t previous = enter_utf8();
    WN_SCOPED(free_reader) struct archive *reader = archive_read_new();
    WN_NEED(reader);
    archive_read_support_filter_gzip(reader);
    archive_read_support_format_tar(reader);
    archive_read_support_format_zip_seekable(reader);
    if (archive_read_open_memory(reader, archive.data, archive.size) != ARCHIVE_OK)
        return damaged(reader);
    for (;;) {
        struct archive_entry *entry;
        int result = archive_read_next_header(reader, &entry);
        if (result == ARCHIVE_EOF)
            return WN_OK;
        if (result != ARCHIVE_OK)
            return damaged(reader);
        if (archive_file_count(reader) > MOST_MEMBERS)
            return wn_fail(WAVENN_UNSUPPORTED, "the archive is past the limit of %d members",
                           MOST_MEMBERS);
        const char *name = archive_entry_pathname(entry);
        if (!name)
            return wn_fail(WAVENN_INVALID, "a member of the archive has an unreadable name");
        WN_TRY(visit(context, reader, entry, name));
    }
}

typedef struct {
    wn_arena *arena;
    const char *only; /* NULL takes every member */
    size_t room;
    wn_members members;
} unpacking;

static wn_status unpack_entry(void *context, struct archive *reader, struct archive_entry *entry,
                              const char *name) {
    unpacking *state = context;
    if (archive_entry_filetype(entry) != AE_IFREG ||
        (state->only && strcmp(name, state->only) != 0))
        return WN_OK;
    size_t size = (size_t)archive_entry_size(entry);
    if (size > state->room)
        return wn_fail(WAVENN_UNSUPPORTED, "%s unpacks to %zu bytes, past the limit", name, size);
    state->room -= size;
    uint8_t *data;
    WN_NEW(state->arena, data, size + 1);
    wn_member member = {wn_arena_text(state->arena, name), {data, size}};
    WN_NEED(member.name);
    /* Asking for one byte more reaches the member's end, where its checksum is verified. */
    if (archive_read_data(reader, data, size + 1) != (la_ssize_t)size)
        return wn_context(damaged(reader), "%s", member.name);
    WN_APPEND(state->arena, state->members.items, state->members.count, member);
    return WN_OK;
}

wn_status wn_archive_unpack(wn_arena *arena, wn_bytes archive, size_t limit,
                            wn_members *out_members) {
    unpacking state = {arena, NULL, limit};
    WN_TRY(each_entry(archive, unpack_entry, &state));
    *out_members = state.members;
    return WN_OK;
}

wn_status wn_archive_take(wn_arena *arena, wn_bytes archive, const char *name, size_t limit,
                          wn_bytes *out_bytes) {
    unpacking state = {arena, name, limit};
    WN_TRY(each_entry(archive, unpack_entry, &state));
    if (!state.members.count)
        return wn_fail(WAVENN_INVALID, "the archive holds no %s", name);
    *out_bytes = state.members.items[0].bytes;
    return WN_OK;
}

typedef struct {
    const char *prefix, *folder;
} extraction;

static wn_status extract_entry(void *context, struct archive *reader, struct archive_entry *entry,
                               const char *name) {
    const extraction *state = context;
    size_t length = strlen(state->prefix);
    if (strncmp(name, state->prefix, length) != 0)
        return WN_OK;
    WN_SCRATCH(scratch);
    const char *path;
    WN_NEED(path = wn_arena_printf(&scratch, "%s/%s", state->folder, name + length));
    archive_entry_copy_pathname(entry, path);
    if (archive_read_extract(reader, entry, 0) != ARCHIVE_OK)
        return wn_fail(WAVENN_IO, "cannot write %s: %s", path, strerror(archive_errno(reader)));
    return WN_OK;
}

wn_status wn_archive_extract(wn_bytes archive, const char *prefix, const char *folder) {
    return each_entry(archive, extract_entry, &(extraction){prefix, folder});
}

static int write_member(struct archive *writer, struct archive_entry *entry, wn_member member) {
    archive_entry_copy_pathname(entry, member.name);
    archive_entry_set_size(entry, (la_int64_t)member.bytes.size);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    return archive_write_header(writer, entry) == ARCHIVE_OK &&
           archive_write_data(writer, member.bytes.data, member.bytes.size) ==
               (la_ssize_t)member.bytes.size;
}

wn_status wn_archive_zip(wn_arena *arena, wn_members members, wn_bytes *out_zip) {
    WN_SCOPED(leave_utf8) locale_t previous = enter_utf8();
    size_t room = ZIP_OVERHEAD, used = 0;
    for (size_t i = 0; i < members.count; i++)
        room += members.items[i].bytes.size + 2 * strlen(members.items[i].name) + ZIP_OVERHEAD;
    uint8_t *zip;
    WN_NEW(arena, zip, room);

    struct archive *writer = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    int good = writer && entry && archive_write_set_format_zip(writer) == ARCHIVE_OK &&
               archive_write_zip_set_compression_store(writer) == ARCHIVE_OK &&
               archive_write_open_memory(writer, zip, room, &used) == ARCHIVE_OK;
    for (size_t i = 0; good && i < members.count; i++)
        good = write_member(writer, entry, members.items[i]);
    good = good && archive_write_close(writer) == ARCHIVE_OK;
    const char *cause = writer ? archive_error_string(writer) : NULL;
    wn_status status = good    ? WN_OK
                       : cause ? wn_fail(WAVENN_IO, "cannot make a zip archive: %s", cause)
                               : wn_no_memory();
    archive_entry_free(entry);
    archive_write_free(writer);
    *out_zip = (wn_bytes){zip, used};
    return status;
}

const wn_bytes *wn_member_named(wn_members members, const char *name) {
    for (size_t i = 0; i < members.count; i++) {
        const char *path = members.items[i].name, *slash = strrchr(path, '/');
        if (!strcmp(slash ? slash + 1 : path, name))
            return &members.items[i].bytes;
    }
    return NULL;
}
