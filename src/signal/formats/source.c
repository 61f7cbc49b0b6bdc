#include "signal/formats/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 16 };

static void release(void *object) {
    wn_source *source = object;
    if (source->descriptor > STDIN_FILENO)
        close(source->descriptor);
    free(source->held);
}

static wn_status pull_descriptor(void *context, void *bytes, size_t capacity, size_t *out_count) {
    wn_source *source = context;
    for (;;) {
        ssize_t count = source->path ? pread(source->descriptor, bytes, capacity,
                                             source->first + (int64_t)source->count)
                                     : read(source->descriptor, bytes, capacity);
        *out_count = (size_t)WN_MAX(count, 0);
        if (count >= 0)
            return WN_OK;
        if (errno == EAGAIN)
            poll(&(struct pollfd){source->descriptor, POLLIN, 0}, 1, -1);
        else if (errno != EINTR)
            return wn_fail_errno("cannot read %s", source->name);
    }
}

wn_status wn_source_from(wn_arena *owner, const char *name, wn_source_pull pull, void *context,
                         wn_source **out_source) {
    wn_source *source;
    WN_NEW(owner, source, 1);
    *source = (wn_source){.descriptor = -1, .pull = pull, .context = context};
    WN_NEED(source->name = wn_arena_text(owner, name));
    *out_source = source;
    return wn_arena_defer(owner, release, source);
}

wn_status wn_source_open(wn_arena *owner, const char *path, wn_source **out_source) {
    bool standard = !strcmp(path, "-");
    WN_TRY(wn_source_from(owner, standard ? "standard input" : path, pull_descriptor, NULL,
                          out_source));
    wn_source *source = *out_source;
    source->context = source;
    source->descriptor = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat facts;
    if (source->descriptor < 0 || fstat(source->descriptor, &facts) != 0)
        return wn_fail_errno("cannot read %s", source->name);
    if (S_ISDIR(facts.st_mode))
        return wn_fail(WAVENN_INVALID, "%s is a folder; name the recordings in it", source->name);
    if (S_ISREG(facts.st_mode) && lseek(source->descriptor, 0, SEEK_CUR) == 0) {
        source->path = standard ? "/dev/stdin" : source->name;
        source->size = facts.st_size;
    }
    return WN_OK;
}

static int64_t end_of_held(const wn_source *source) {
    return source->first + (int64_t)source->count;
}

static wn_status make_room(wn_source *source) {
    size_t dropped = (size_t)WN_MIN(source->needed_from - source->first, (int64_t)source->count);
    if (dropped)
        memmove(source->held, source->held + dropped, source->count - dropped);
    source->first += (int64_t)dropped;
    source->count -= dropped;
    if (source->count > WN_SOURCE_MOST_HELD)
        return wn_fail(WAVENN_UNSUPPORTED, "%s has more than %d MiB before its first sample%s",
                       source->name, WN_SOURCE_MOST_HELD >> 20,
                       source->path ? "" : "; save it as a file");
    if (source->capacity - source->count >= READ_SIZE)
        return WN_OK;
    size_t capacity = 2 * (source->count + READ_SIZE);
    uint8_t *held = realloc(source->held, capacity);
    WN_NEED(held);
    source->held = held;
    source->capacity = capacity;
    return WN_OK;
}

wn_status wn_source_view(wn_source *source, int64_t offset, size_t least, wn_bytes *out_bytes) {
    *out_bytes = (wn_bytes){(const uint8_t *)""};
    if (source->path && (offset < source->first || offset > end_of_held(source))) {
        source->first = offset;
        source->count = 0;
        source->ended = false;
    }
    if (source->path)
        source->needed_from = offset;
    if (offset < source->first)
        return wn_fail(WAVENN_UNSUPPORTED, "%s cannot be read from a pipe; save it as a file",
                       source->name);
    while (!source->ended && end_of_held(source) - offset < (int64_t)least) {
        size_t count = 0;
        WN_TRY(make_room(source));
        WN_TRY(source->pull(source->context, source->held + source->count, READ_SIZE, &count));
        source->count += count;
        source->ended = !count;
    }
    if (offset < end_of_held(source))
        *out_bytes = (wn_bytes){source->held + (offset - source->first),
                                (size_t)(end_of_held(source) - offset)};
    return WN_OK;
}

bool wn_source_is_ready(const wn_source *source, int64_t offset) {
    return source->path || source->ended || offset < end_of_held(source) ||
           poll(&(struct pollfd){source->descriptor, POLLIN, 0}, 1, 0) > 0;
}

void wn_source_let_go(wn_source *source, int64_t offset) {
    source->needed_from = WN_MAX(source->needed_from, offset);
}

bool wn_bytes_have(wn_bytes bytes, size_t offset, const char *text) {
    size_t length = strlen(text);
    return bytes.size >= offset + length && !memcmp(bytes.data + offset, text, length);
}

uint64_t wn_little(const uint8_t *bytes, int size) {
    uint64_t number = 0;
    while (size--)
        number = number << 8 | bytes[size];
    return number;
}

uint64_t wn_big(const uint8_t *bytes, int size) {
    uint64_t number = 0;
    for (int i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

uint8_t *wn_put_little(uint8_t *bytes, uint64_t number, int size) {
    for (int i = 0; i < size; i++)
        *bytes++ = (uint8_t)(number >> 8 * i);
    return bytes;
}
