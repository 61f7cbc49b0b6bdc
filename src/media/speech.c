#include "media/speech.h"

#include <stdlib.h>
#include <string.h>

struct wn_speech_writer {
    wn_audio_info info;
    wn_arena file_memory;
    wn_audio_writer *file;
    size_t channels;
    float *held;
    size_t capacity, first, count; /* in frames */
    int64_t position;              /* of the first held frame in the recording */
};

static void release(void *writer) {
    wn_arena_release(&((wn_speech_writer *)writer)->file_memory);
    free(((wn_speech_writer *)writer)->held);
}

wn_status wn_speech_create(wn_arena *owner, wn_audio_info like, wn_speech_writer **out_writer) {
    like.extras = NULL; /* Markers, time references and pictures fit only the whole recording. */
    WN_NEW(owner, *out_writer, 1);
    **out_writer = (wn_speech_writer){like, .channels = (size_t)like.channels};
    return wn_arena_defer(owner, release, *out_writer);
}

static wn_status make_room(wn_speech_writer *writer, size_t count) {
    if (writer->first + writer->count + count <= writer->capacity)
        return WN_OK;
    size_t capacity = 2 * (writer->count + count), frame = writer->channels * sizeof(float);
    float *held = malloc(capacity * frame);
    WN_NEED(held);
    if (writer->count)
        memcpy(held, writer->held + writer->first * writer->channels, writer->count * frame);
    free(writer->held);
    writer->held = held;
    writer->capacity = capacity;
    writer->first = 0;
    return WN_OK;
}

wn_status wn_speech_hold(wn_speech_writer *writer, const float *frames, size_t count) {
    if (!count)
        return WN_OK;
    WN_TRY(make_room(writer, count));
    memcpy(writer->held + (writer->first + writer->count) * writer->channels, frames,
           count * writer->channels * sizeof *frames);
    writer->count += count;
    return WN_OK;
}

wn_status wn_speech_settle(wn_speech_writer *writer, int64_t until, bool is_speech) {
    int64_t due = until - writer->position;
    size_t count = WN_MIN((size_t)WN_MAX(due, 0), writer->count);
    if (is_speech && count)
        WN_TRY(
            wn_audio_write(writer->file, writer->held + writer->first * writer->channels, count));
    writer->first += count;
    writer->count -= count;
    writer->position += (int64_t)count;
    return WN_OK;
}

wn_status wn_speech_begin(wn_speech_writer *writer, const char *path, bool force) {
    return wn_audio_create(&writer->file_memory, path, writer->info, force, &writer->file);
}

wn_status wn_speech_publish(wn_speech_writer *writer) {
    WN_TRY(wn_audio_publish(writer->file));
    wn_arena_release(&writer->file_memory);
    return WN_OK;
}
