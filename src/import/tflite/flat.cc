/* The one file of C++, for that is the language of the library. */
#include "import/tflite/flat.h"

#define FLATBUFFERS_LOCALE_INDEPENDENT 0 /* which needs the headers alone */
#include <flatbuffers/flatbuffers.h>
#include <flatbuffers/flexbuffers.h>

using flatbuffers::Table;
using flatbuffers::uoffset_t;
using flatbuffers::Verifier;

static Verifier verifier_of(const wn_flat_buffer *buffer) {
    return Verifier(buffer->bytes.data, buffer->bytes.size);
}

static bool is_sound(wn_flat_buffer *buffer, bool verified) {
    buffer->is_damaged |= !verified;
    return verified;
}

/* Where the offset that is stored at `place` leads. */
static const uint8_t *follow(wn_flat_buffer *buffer, const uint8_t *place) {
    if (!place)
        return nullptr;
    size_t offset = verifier_of(buffer).VerifyOffset(size_t(place - buffer->bytes.data));
    return is_sound(buffer, offset) ? place + offset : nullptr;
}

static wn_flat table_behind(wn_flat_buffer *buffer, const uint8_t *place) {
    const uint8_t *at = follow(buffer, place);
    return {buffer,
            at && is_sound(buffer, verifier_of(buffer).VerifyTableStart(at)) ? at : nullptr};
}

template <typename T> static const uint8_t *field_of(wn_flat table, int slot) {
    if (!table.at)
        return nullptr;
    size_t offset = reinterpret_cast<const Table *>(table.at)->GetOptionalFieldOffset(
        flatbuffers::FieldIndexToOffset(flatbuffers::voffset_t(slot)));
    size_t place = size_t(table.at - table.buffer->bytes.data) + offset;
    return offset && is_sound(table.buffer, verifier_of(table.buffer).Verify<T>(place))
               ? table.at + offset
               : nullptr;
}

template <typename T> static T load(const uint8_t *place, T usual = 0) {
    if (place)
        memcpy(&usual, place, sizeof usual);
    return flatbuffers::EndianScalar(usual);
}

wn_flat wn_flat_root(wn_flat_buffer *buffer) {
    bool fits = buffer->bytes.size >= sizeof(uoffset_t) &&
                buffer->bytes.size < size_t(FLATBUFFERS_MAX_BUFFER_SIZE);
    return table_behind(buffer, is_sound(buffer, fits) ? buffer->bytes.data : nullptr);
}

wn_flat wn_flat_table(wn_flat table, int slot) {
    return table_behind(table.buffer, field_of<uoffset_t>(table, slot));
}

uint8_t wn_flat_byte(wn_flat table, int slot) {
    return load<uint8_t>(field_of<uint8_t>(table, slot));
}

int32_t wn_flat_int(wn_flat table, int slot, int32_t usual) {
    return load(field_of<int32_t>(table, slot), usual);
}

uint64_t wn_flat_size(wn_flat table, int slot) {
    return load<uint64_t>(field_of<uint64_t>(table, slot));
}

float wn_flat_float(wn_flat table, int slot) {
    return load<float>(field_of<float>(table, slot));
}

const char *wn_flat_text(wn_flat table, int slot) {
    auto *text = reinterpret_cast<const flatbuffers::String *>(
        follow(table.buffer, field_of<uoffset_t>(table, slot)));
    return text && is_sound(table.buffer, verifier_of(table.buffer).VerifyString(text))
               ? text->c_str()
               : "";
}

wn_flat_list wn_flat_numbers(wn_flat table, int slot, size_t item_size) {
    const uint8_t *at = follow(table.buffer, field_of<uoffset_t>(table, slot));
    if (!at ||
        !is_sound(table.buffer, verifier_of(table.buffer).VerifyVectorOrString(at, item_size)))
        return {table.buffer, nullptr, 0};
    return {table.buffer, at + sizeof(uoffset_t), load<uoffset_t>(at)};
}

static const uint8_t *item_of(wn_flat_list list, size_t index, size_t item_size) {
    return is_sound(list.buffer, index < list.count) ? list.items + index * item_size : nullptr;
}

int64_t wn_flat_int_at(wn_flat_list list, size_t index, size_t item_size) {
    const uint8_t *item = item_of(list, index, item_size);
    switch (item_size) {
    case 1: return load<uint8_t>(item);
    case 2: return load<uint16_t>(item);
    case 4: return load<int32_t>(item);
    default: return load<int64_t>(item);
    }
}

float wn_flat_float_at(wn_flat_list list, size_t index) {
    return load<float>(item_of(list, index, sizeof(float)));
}

wn_flat_list wn_flat_tables(wn_flat table, int slot) {
    return wn_flat_numbers(table, slot, sizeof(uoffset_t));
}

wn_flat wn_flat_table_at(wn_flat_list list, size_t index) {
    return table_behind(list.buffer, item_of(list, index, sizeof(uoffset_t)));
}

bool wn_flex_number(wn_bytes map, const char *key, double *out_number) {
    if (!flexbuffers::VerifyBuffer(map.data, map.size))
        return false;
    flexbuffers::Reference root = flexbuffers::GetRoot(map.data, map.size);
    if (!root.IsMap())
        return false;
    flexbuffers::Reference value = root.AsMap()[key];
    bool is_number = value.IsNumeric() || value.IsBool();
    if (is_number)
        *out_number = value.AsDouble();
    return is_number;
}
