/* Writing the speech of a recording alone, as it is found. */
#include "media/speech.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct wn_speech_writer {
    wn_audio_writer *file;
    int rate;
    size_t channels;
    float *held;
    size_t capacity, first, count; /* in frames */
    int64_t position;              /* of the first held frame in the recording */
};

static void release(void *writer) {
    free(((wn_speech_writer *)writer)->held);
}

wn_status wn_speech_create(wn_arena *owner, const char *path, wn_audio_info like, bool force,
                           wn_speech_writer **out_writer) {
    wn_speech_writer *writer;
    WN_NEW(owner, writer, 1);
    *writer = (wn_speech_writer){.rate = like.rate, .channels = (size_t)like.channels};
    WN_TRY(wn_arena_defer(owner, release, writer));
    *out_writer = writer;
    like.extras = NULL; /* Markers, time references and pictures fit only the whole recording. */
    return wn_audio_create(owner, path, like, force, &writer->file);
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

wn_status wn_speech_settle(wn_speech_writer *writer, double seconds, bool is_speech) {
    int64_t due = llround(seconds * writer->rate) - writer->position;
    size_t count = WN_MIN((size_t)WN_MAX(due, 0), writer->count);
    if (is_speech && count)
        WN_TRY(
            wn_audio_write(writer->file, writer->held + writer->first * writer->channels, count));
    writer->first += count;
    writer->count -= count;
    writer->position += (int64_t)count;
    return WN_OK;
}

wn_status wn_speech_publish(wn_speech_writer *writer) {
    return wn_audio_publish(writer->file);
}
