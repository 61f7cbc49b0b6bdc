#include "media/formats/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 16 };

static void release(void *object) {
    wn_feed *feed = object;
    if (feed->descriptor > STDIN_FILENO)
        close(feed->descriptor);
    free(feed->held);
}

static wn_status pull_descriptor(void *context, void *bytes, size_t capacity, size_t *out_count) {
    wn_feed *feed = context;
    for (;;) {
        ssize_t count = feed->path ? pread(feed->descriptor, bytes, capacity,
                                           feed->first + (int64_t)feed->count)
                                   : read(feed->descriptor, bytes, capacity);
        *out_count = (size_t)WN_MAX(count, 0);
        if (count >= 0)
            return WN_OK;
        if (errno == EAGAIN)
            poll(&(struct pollfd){feed->descriptor, POLLIN, 0}, 1, -1);
        else if (errno != EINTR)
            return wn_fail_errno("cannot read %s", feed->name);
    }
}

wn_status wn_feed_from(wn_arena *owner, const char *name, wn_feed_pull pull, void *context,
                       wn_feed **out_feed) {
    wn_feed *feed;
    WN_NEW(owner, feed, 1);
    *feed = (wn_feed){.descriptor = -1, .pull = pull, .context = context};
    WN_NEED(feed->name = wn_arena_text(owner, name));
    *out_feed = feed;
    return wn_arena_defer(owner, release, feed);
}

wn_status wn_feed_open(wn_arena *owner, const char *path, wn_feed **out_feed) {
    bool standard = !strcmp(path, "-");
    WN_TRY(
        wn_feed_from(owner, standard ? "standard input" : path, pull_descriptor, NULL, out_feed));
    wn_feed *feed = *out_feed;
    feed->context = feed;
    feed->descriptor = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat facts;
    if (feed->descriptor < 0 || fstat(feed->descriptor, &facts) != 0)
        return wn_fail_errno("cannot read %s", feed->name);
    if (S_ISDIR(facts.st_mode))
        return wn_fail(WAVENN_INVALID, "%s is a folder; name the recordings in it", feed->name);
    if (S_ISREG(facts.st_mode) && lseek(feed->descriptor, 0, SEEK_CUR) == 0) {
        feed->path = standard ? "/dev/stdin" : feed->name;
        feed->size = facts.st_size;
    }
    return WN_OK;
}

static int64_t end_of_held(const wn_feed *feed) {
    return feed->first + (int64_t)feed->count;
}

static wn_status make_room(wn_feed *feed) {
    size_t dropped = (size_t)WN_MIN(feed->needed_from - feed->first, (int64_t)feed->count);
    if (dropped)
        memmove(feed->held, feed->held + dropped, feed->count - dropped);
    feed->first += (int64_t)dropped;
    feed->count -= dropped;
    if (feed->count > WN_FEED_MOST_HELD)
        return wn_fail(WAVENN_UNSUPPORTED, "%s has more than %d MiB before its first sample%s",
                       feed->name, WN_FEED_MOST_HELD >> 20,
                       feed->path ? "" : "; save it as a file");
    if (feed->capacity - feed->count >= READ_SIZE)
        return WN_OK;
    size_t capacity = 2 * (feed->count + READ_SIZE);
    uint8_t *held = realloc(feed->held, capacity);
    WN_NEED(held);
    feed->held = held;
    feed->capacity = capacity;
    return WN_OK;
}

wn_status wn_feed_view(wn_feed *feed, int64_t offset, size_t least, wn_bytes *out_bytes) {
    *out_bytes = (wn_bytes){(const uint8_t *)""};
    if (feed->path && (offset < feed->first || offset > end_of_held(feed))) {
        feed->first = offset;
        feed->count = 0;
        feed->ended = false;
    }
    if (feed->path)
        feed->needed_from = offset;
    if (offset < feed->first)
        return wn_fail(WAVENN_UNSUPPORTED, "%s cannot be read from a pipe; save it as a file",
                       feed->name);
    while (!feed->ended && end_of_held(feed) - offset < (int64_t)least) {
        size_t count = 0;
        WN_TRY(make_room(feed));
        WN_TRY(feed->pull(feed->context, feed->held + feed->count, READ_SIZE, &count));
        feed->count += count;
        feed->ended = !count;
    }
    if (offset < end_of_held(feed))
        *out_bytes =
            (wn_bytes){feed->held + (offset - feed->first), (size_t)(end_of_held(feed) - offset)};
    return WN_OK;
}

bool wn_feed_is_ready(const wn_feed *feed, int64_t offset) {
    return feed->path || feed->ended || offset < end_of_held(feed) ||
           poll(&(struct pollfd){feed->descriptor, POLLIN, 0}, 1, 0) > 0;
}

void wn_feed_let_go(wn_feed *feed, int64_t offset) {
    feed->needed_from = WN_MAX(feed->needed_from, offset);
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
