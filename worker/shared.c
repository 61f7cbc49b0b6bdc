#include "shared.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>

#include "outcome.h"
#include "plan/words.h"
#include "shortage.h"

typedef struct segment {
    struct segment *next;
    uint32_t id;
    uint8_t *data;
    size_t size;
} segment;

/* A segment stays attached, so its id is never given to another. */
static const segment *attach(uint32_t id) {
    static segment *attached;
    for (const segment *known = attached; known; known = known->next)
        if (known->id == id)
            return known;
    struct shmid_ds facts = {0};
    void *data = shmat((int)id, NULL, 0);
    if ((intptr_t)data == -1 || shmctl((int)id, IPC_STAT, &facts) != 0) {
        if (errno == ENOMEM)
            outcome_abandon(SHORTAGE_OF_MEMORY);
        outcome_fail("cannot attach the host's memory: %s", strerror(errno));
    }
    segment *added = allocate(1, sizeof *added);
    *added = (segment){attached, id, data, facts.shm_segsz};
    return attached = added;
}

/* NULL for a tensor that is in the message. */
static uint8_t *place_of(const network *self, const uint8_t *words, uint32_t tensor) {
    uint32_t offset = wn_word_at(words + (1 + tensor) * sizeof offset);
    if (offset == WN_IN_MESSAGE)
        return NULL;
    const segment *shared = attach(wn_word_at(words));
    if (offset > shared->size || self->tensors[tensor].size > shared->size - offset)
        outcome_fail("tensor %u lies outside the shared memory", tensor);
    return shared->data + offset;
}

static uint8_t *room_for(size_t size) {
    static uint8_t *buffer;
    static size_t capacity;
    if (!buffer || size > capacity) {
        free(buffer);
        buffer = allocate(capacity = size, 1);
    }
    return buffer;
}

static void gather(const network *self, wn_bytes request, uint8_t *inputs) {
    size_t taken = (1 + self->tensor_count) * sizeof(uint32_t);
    if (!self->tensors || request.size < taken)
        outcome_fail("a shared run needs an NBG, and a place for each of its tensors");
    for (uint32_t i = 0; i < self->input_count; inputs += self->tensors[i++].size) {
        const uint8_t *place = place_of(self, request.data, i);
        size_t size = self->tensors[i].size;
        if (!place && size > request.size - taken)
            outcome_fail("input %u is missing", i);
        memcpy(inputs, place ? place : request.data + taken, size);
        taken += place ? 0 : size;
    }
    if (taken != request.size)
        outcome_fail("got %zu bytes for a run, and %zu are needed", request.size, taken);
}

wn_bytes shared_run(network *self, wn_bytes request, wn_reply *reply) {
    outcome_enter(WAVENN_INPUT_SUBMIT, WN_STAGE_INPUT);
    uint8_t *inputs = room_for(self->input_size + self->output_size);
    uint8_t *answer = inputs + self->input_size;
    gather(self, request, inputs);
    const uint8_t *output = network_run(self, (wn_bytes){inputs, self->input_size}, reply).data;
    size_t size = 0;
    for (uint32_t i = self->input_count; i < self->tensor_count; i++) {
        uint8_t *place = place_of(self, request.data, i);
        memcpy(place ? place : answer + size, output, self->tensors[i].size);
        output += self->tensors[i].size;
        size += place ? 0 : self->tensors[i].size;
    }
    return (wn_bytes){answer, size};
}
