#include "import/onnx/unpack.h"

#include <string.h>

#include "base/mapping.h"
#include "import/limits.h"

/* A branch lies three messages below its parent: graph, node, attribute. */
enum { DEEPEST = 3 * WN_MAX_MODEL_NESTING + 8, MOST_FIELDS = 200 * WN_MAX_MODEL_NODES };

static wn_status damaged(void) {
    return wn_fail(WAVENN_INVALID, "it is not an ONNX model, or it is cut short or damaged");
}

static bool skip(wn_bytes *bytes, uint64_t count) {
    if (count > bytes->size)
        return false;
    *bytes = (wn_bytes){bytes->data + count, bytes->size - count};
    return true;
}

static bool take_varint(wn_bytes *bytes, uint64_t *out_number) {
    *out_number = 0;
    for (size_t i = 0; i < WN_MIN(bytes->size, 10); i++) {
        *out_number |= (uint64_t)(bytes->data[i] & 0x7f) << (7 * i);
        if (bytes->data[i] < 0x80)
            return skip(bytes, i + 1);
    }
    return false;
}

/* Takes one field. `out_body` has no data unless the field has a length. */
static bool take_field(wn_bytes *bytes, unsigned *out_number, wn_bytes *out_body) {
    uint64_t tag = 0, payload = 0;
    *out_body = (wn_bytes){0};
    if (!take_varint(bytes, &tag) || tag > UINT32_MAX)
        return false;
    *out_number = (unsigned)(tag >> 3);
    switch (tag & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT: return take_varint(bytes, &payload);
    case PROTOBUF_C_WIRE_TYPE_64BIT: return skip(bytes, 8);
    case PROTOBUF_C_WIRE_TYPE_32BIT: return skip(bytes, 4);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        if (!take_varint(bytes, &payload))
            return false;
        *out_body = (wn_bytes){bytes->data, payload};
        return skip(bytes, payload);
    default: return false;
    }
}

/* Every `raw_data` this long or longer gives way to a ticket of just this length, so a file cannot
 * forge one. It starts with an index into `lifted`. */
enum { TICKET = 256 };
enum { DATA_TYPE = 2, FLOAT_DATA = 4, RAW_DATA = 9 }; /* fields of a TensorProto */

typedef struct {
    size_t fields;
    size_t lifted; /* the bytes that lifting saves, at the least */
} extent;

/* protobuf-c recurses and allocates without a limit, so the bytes are measured first. */
static wn_status measure(const ProtobufCMessageDescriptor *kind, wn_bytes bytes, int depth,
                         extent *total) {
    if (depth > DEEPEST)
        return wn_fail(WAVENN_INVALID, "its graphs are nested more than %d deep",
                       WN_MAX_MODEL_NESTING);
    while (bytes.size) {
        unsigned number = 0;
        wn_bytes body;
        if (!take_field(&bytes, &number, &body))
            return damaged();
        if (++total->fields > MOST_FIELDS)
            return wn_fail(WAVENN_INVALID, "it has more than %d protobuf fields", MOST_FIELDS);
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(kind, number);
        if (body.data && field && field->type == PROTOBUF_C_TYPE_MESSAGE)
            WN_TRY(measure(field->descriptor, body, depth + 1, total));
        if (kind == &onnx__tensor_proto__descriptor && number == RAW_DATA && body.size >= TICKET)
            total->lifted += body.size - TICKET;
    }
    return WN_OK;
}

/* Copies measured bytes, less what it lifts. The copy is never longer. */
typedef struct {
    wn_unpacker *unpacker;
    const wn_arena *spent;
    const uint8_t *kept; /* what lies before this is discarded */
    uint8_t *out;
} lifter;

static void copy(lifter *self, uint8_t *to, const uint8_t *from, size_t size) {
    for (size_t done = 0; done < size;) {
        size_t now = WN_MIN(size - done, WN_MAPPING_STRIDE);
        memcpy(to + done, from + done, now);
        done += now;
        wn_bytes read = {self->kept, (size_t)(from + done - self->kept)};
        if (read.size < WN_MAPPING_STRIDE)
            continue;
        wn_mapping_discard(self->spent, read);
        self->kept = from + done - (uintptr_t)(from + done) % WN_MAPPING_STRIDE;
    }
}

static void pass_on(lifter *self, const uint8_t *from, const uint8_t *end) {
    copy(self, self->out, from, (size_t)(end - from));
    self->out += end - from;
}

static void put_varint(uint8_t *out, size_t width, size_t number) {
    for (size_t i = 0; i < width; i++, number >>= 7)
        out[i] = (uint8_t)((number & 0x7f) | (i + 1 < width ? 0x80 : 0));
}

static wn_status lift(lifter *self, wn_bytes elements) {
    wn_unpacker *unpacker = self->unpacker;
    uint8_t *data;
    WN_NEED(data = wn_heap_alloc(&unpacker->heap, elements.size, 1));
    copy(self, data, elements.data, elements.size);
    *self->out++ = RAW_DATA << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    put_varint(self->out, 2, TICKET);
    memcpy(self->out + 2, &unpacker->lifted_count, sizeof unpacker->lifted_count);
    self->out += 2 + TICKET;
    WN_APPEND(unpacker->heap.arena, unpacker->lifted, unpacker->lifted_count,
              ((wn_bytes){data, elements.size}));
    return WN_OK;
}

/* Whether a tensor is float32, and has its elements in one list, which reads as raw data does. */
static bool has_one_float_list(wn_bytes tensor) {
    size_t lists = 0;
    bool floats = false;
    unsigned number = 0;
    wn_bytes body;
    for (wn_bytes rest = tensor; take_field(&rest, &number, &body); tensor = rest) {
        if (number == RAW_DATA)
            return false;
        if (number == DATA_TYPE)
            floats = tensor.size - rest.size == 2 && tensor.data[1] == WAVENN_F32;
        lists += number == FLOAT_DATA;
    }
    return floats && lists == 1;
}

static wn_status lift_from(lifter *self, const ProtobufCMessageDescriptor *kind, wn_bytes bytes);

/* Its new length takes as many bytes as the old one. */
static wn_status lift_from_field(lifter *self, const ProtobufCMessageDescriptor *kind,
                                 const uint8_t *field, wn_bytes body) {
    uint8_t *length = self->out + 1;
    pass_on(self, field, body.data);
    while (length[-1] & 0x80)
        length++;
    const uint8_t *start = self->out;
    WN_TRY(lift_from(self, kind, body));
    put_varint(length, (size_t)(start - length), (size_t)(self->out - start));
    return WN_OK;
}

static wn_status lift_from(lifter *self, const ProtobufCMessageDescriptor *kind, wn_bytes bytes) {
    bool is_tensor = kind == &onnx__tensor_proto__descriptor;
    unsigned elements = is_tensor && has_one_float_list(bytes) ? FLOAT_DATA : RAW_DATA, number = 0;
    wn_bytes body;
    for (const uint8_t *at = bytes.data; take_field(&bytes, &number, &body); at = bytes.data) {
        const ProtobufCFieldDescriptor *field =
            body.size < TICKET ? NULL : protobuf_c_message_descriptor_get_field(kind, number);
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE)
            WN_TRY(lift_from_field(self, field->descriptor, at, body));
        else if (field && is_tensor && number == elements)
            WN_TRY(lift(self, body));
        else
            pass_on(self, at, bytes.data);
    }
    return WN_OK;
}

typedef struct {
    wn_arena *arena;
    bool exhausted;
} message_memory;

static void *allocate(void *context, size_t size) {
    message_memory *memory = context;
    void *block = wn_arena_alloc(memory->arena, 1, size);
    memory->exhausted |= !block;
    return block;
}

static void keep(void *context, void *block) {
    (void)context, (void)block;
}

wn_status wn_message_unpack(wn_unpacker *unpacker, const ProtobufCMessageDescriptor *kind,
                            wn_bytes bytes, const wn_arena *spent, void *out_message) {
    WN_SCRATCH(scratch);
    extent total = {0};
    uint8_t *rest;
    WN_TRY(measure(kind, bytes, 0, &total));
    WN_NEW(&scratch, rest, bytes.size - total.lifted);
    lifter self = {unpacker, spent, bytes.data, rest};
    WN_TRY(lift_from(&self, kind, bytes));
    message_memory memory = {unpacker->heap.arena};
    ProtobufCAllocator allocator = {allocate, keep, &memory};
    void *message = protobuf_c_message_unpack(kind, &allocator, (size_t)(self.out - rest), rest);
    if (!message)
        return memory.exhausted ? wn_no_memory() : damaged();
    *(void **)out_message = message;
    return WN_OK;
}

wn_bytes wn_message_raw_data(const wn_unpacker *unpacker, const Onnx__TensorProto *message) {
    size_t index = 0;
    if (message->raw_data.len < TICKET)
        return (wn_bytes){message->raw_data.data, message->raw_data.len};
    memcpy(&index, message->raw_data.data, sizeof index);
    return unpacker->lifted[index];
}
