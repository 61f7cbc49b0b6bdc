#include "messages.h"

#include <math.h>
#include <string.h>

#include "package/store.h"

enum { MOST_CHANGES = 3 };

typedef struct {
    const ProtobufCFieldDescriptor *field;
    char *message;
} place;

typedef struct {
    wn_arena *arena;
    wn_random *random;
    place *places;
    size_t count;
} changer;

static size_t below(const changer *self, size_t count) {
    return wn_random_bits(self->random) % count;
}

static size_t element_size(const ProtobufCFieldDescriptor *field) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE: return sizeof(void *);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_UINT64: return sizeof(int64_t);
    default: return sizeof(int32_t);
    }
}

static char *elements_of(place at, size_t *out_count) {
    const char *quantifier = at.message + at.field->quantifier_offset;
    char *member = at.message + at.field->offset;
    if (at.field->label == PROTOBUF_C_LABEL_REPEATED) {
        *out_count = *(const size_t *)quantifier;
        return *(char **)member;
    }
    *out_count = !(at.field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) ||
                 *(const uint32_t *)quantifier == at.field->id;
    return member;
}

static wn_status list_places(changer *self, ProtobufCMessage *message) {
    for (size_t i = 0; message && i < message->descriptor->n_fields; i++) {
        place at = {&message->descriptor->fields[i], (char *)message};
        size_t count;
        char *elements = elements_of(at, &count);
        if (count)
            WN_APPEND(self->arena, self->places, self->count, at);
        for (size_t j = 0; at.field->type == PROTOBUF_C_TYPE_MESSAGE && j < count; j++)
            WN_TRY(list_places(self, ((ProtobufCMessage **)elements)[j]));
    }
    return WN_OK;
}

/* Another place of the same field, such as another tensor's scales. */
static place alike(const changer *self, place at) {
    size_t index = below(self, self->count);
    while (self->places[index].field != at.field)
        index = (index + 1) % self->count;
    return self->places[index];
}

static void change_number(const changer *self, const ProtobufCFieldDescriptor *field,
                          char *number) {
    static const float reals[] = {0, -1, 1, 1e-38f, 1e38f, INFINITY, NAN};
    int64_t old = element_size(field) == sizeof(int64_t) ? *(int64_t *)number : *(int32_t *)number;
    int64_t wholes[] = {old ^ 1, old / 2, (int64_t)below(self, 16), -1, 64, INT32_MAX, INT64_MIN};
    if (field->type == PROTOBUF_C_TYPE_FLOAT)
        *(float *)number = reals[below(self, WN_COUNT(reals))];
    else
        memcpy(number, &wholes[below(self, WN_COUNT(wholes))], element_size(field));
}

/* A tensor gains or loses its scales with its zero points. */
static void swap_scales(Wn__Tensor *a, Wn__Tensor *b) {
    Wn__Tensor old = *a;
    a->scales = b->scales, a->n_scales = b->n_scales;
    a->zero_points = b->zero_points, a->n_zero_points = b->n_zero_points;
    b->scales = old.scales, b->n_scales = old.n_scales;
    b->zero_points = old.zero_points, b->n_zero_points = old.n_zero_points;
}

static void change(const changer *self, place at) {
    const ProtobufCFieldDescriptor *field = at.field;
    size_t count, other_count, size = element_size(field);
    place other = alike(self, at);
    char *elements = elements_of(at, &count), *others = elements_of(other, &other_count);
    if (!count || !other_count)
        return;
    char *element = elements + size * below(self, count);
    if (strcmp(field->name, "op") == 0)
        *(const char **)element = wn_op_name((wn_op)below(self, WN_OP_COUNT));
    else if (strcmp(field->name, "type") == 0 && below(self, 2))
        swap_scales((Wn__Tensor *)at.message, (Wn__Tensor *)other.message);
    else if (field->label == PROTOBUF_C_LABEL_REPEATED && !below(self, 4))
        --*(size_t *)(at.message + field->quantifier_offset);
    else if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_MESSAGE ||
             !below(self, 4))
        memmove(element, others + size * below(self, other_count), size);
    else
        change_number(self, field, element);
}

static void *allocate(void *arena, size_t size) {
    return wn_arena_alloc(arena, 1, size);
}

static void keep(void *arena, void *block) {
    (void)arena, (void)block;
}

wn_status fuzz_change_fields(wn_arena *arena, wn_random *random, wn_bytes *messages) {
    changer self = {arena, random};
    ProtobufCAllocator allocator = {allocate, keep, arena};
    Wn__File *file = wn__file__unpack(&allocator, messages->size, messages->data);
    WN_SOUND(file, "it is no message");
    WN_TRY(list_places(&self, &file->base));
    for (size_t left = below(&self, MOST_CHANGES) + 1; self.count && left--;)
        change(&self, self.places[below(&self, self.count)]);
    uint8_t *packed;
    WN_NEW(arena, packed, wn__file__get_packed_size(file));
    *messages = (wn_bytes){packed, wn__file__pack(file, packed)};
    return WN_OK;
}
