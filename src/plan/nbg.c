#include "plan/nbg.h"

#include "plan/words.h"

enum { MOST_PORTS = 4096, MOST_SECTIONS = 256 };
#define MOST_ELEMENTS (INT64_C(1) << 32)

static const wn_nbg_problem fine = {0};

static wn_nbg_problem problem(wn_nbg_stage stage, const char *text) {
    return (wn_nbg_problem){text, stage, false};
}

static bool holds(wn_bytes file, uint64_t offset, uint64_t size) {
    return offset <= file.size && size <= file.size - offset;
}

static uint64_t long_word_at(const uint8_t *bytes) {
    return wn_word_at(bytes) | (uint64_t)wn_word_at(bytes + 4) << 32;
}

/* Tensor records. */

/* After the rank and `dims` dimensions come the data format, object type and quantisation. */
typedef struct {
    uint32_t size, dims, position_at, scale_at, zero_point_at, name_at;
} record_layout;

static record_layout layout_of(uint32_t version) {
    if (version >= 0x20000)
        return (record_layout){112, 6, 0x28, 0x28, 0x2c, 0x30};
    if (version >= 0x1000b)
        return (record_layout){116, 6, 0x28, 0x2c, 0x30, 0x34};
    if (version >= 0x10004)
        return (record_layout){108, 4, 0x20, 0x24, 0x28, 0x2c};
    return (record_layout){44, 4, 0x20, 0x24, 0x28, 0};
}

static const struct {
    const char *name;
    wavenn_type type;
    int bits;
} formats[] = {{"float32", WAVENN_F32, 32},  {"float16", WAVENN_F16, 16},
               {"uint8", WAVENN_U8, 8},      {"int8", WAVENN_I8, 8},
               {"uint16", WAVENN_U16, 16},   {"int16", WAVENN_I16, 16},
               {"char", WAVENN_UNTYPED, 8},  {"bfloat16", WAVENN_UNTYPED, 16},
               {"int32", WAVENN_I32, 32},    {"uint32", WAVENN_U32, 32},
               {"int64", WAVENN_I64, 64},    {"uint64", WAVENN_U64, 64},
               {"float64", WAVENN_F64, 64},  {"int4", WAVENN_UNTYPED, 4},
               {"uint4", WAVENN_UNTYPED, 4}, [16] = {"bool", WAVENN_BOOL, 8}};

static bool read_quantisation(const uint8_t *record, record_layout layout, wn_nbg_tensor *tensor) {
    uint32_t scale_bits = 0;
    if (tensor->quantisation == WN_NBG_AFFINE) {
        scale_bits = wn_word_at(record + layout.scale_at);
        tensor->port.zero_point = (int32_t)wn_word_at(record + layout.zero_point_at);
    } else if (tensor->quantisation == WN_NBG_FIXED_POINT) {
        tensor->fixed_point_position = (int32_t)wn_word_at(record + layout.position_at);
        if (tensor->fixed_point_position < -126 || tensor->fixed_point_position > 126)
            return false;
        scale_bits = (uint32_t)(127 - tensor->fixed_point_position) << 23; /* 2^-position */
    }
    memcpy(&tensor->port.scale, &scale_bits, sizeof scale_bits);
    return scale_bits < 0x7f800000; /* finite, and not negative */
}

static const char *read_tensor(const wn_nbg *nbg, size_t index, wn_nbg_tensor *tensor) {
    record_layout layout = layout_of(nbg->version);
    const uint8_t *record = index < nbg->input_count
                                ? nbg->input_records + index * layout.size
                                : nbg->output_records + (index - nbg->input_count) * layout.size;
    const uint8_t *kinds = record + 4 + 4 * layout.dims;
    uint32_t rank = wn_word_at(record), format = wn_word_at(kinds);
    *tensor = (wn_nbg_tensor){.is_tensor = wn_word_at(kinds + 4) == 0};
    if (rank > layout.dims || (tensor->is_tensor && rank == 0))
        return "a tensor has an impossible rank";
    if (format >= sizeof formats / sizeof formats[0] || !formats[format].name)
        return "a tensor has an unknown data format";
    int64_t count = 1;
    for (uint32_t axis = 0; axis < rank; axis++) {
        int64_t length = wn_word_at(record + 4 + 4 * axis);
        if (length < 1 || length > MOST_ELEMENTS / count)
            return "a tensor has an impossible shape";
        tensor->port.shape.dims[rank - 1 - axis] = length;
        count *= length;
    }
    tensor->port.shape.rank = (int)rank;
    tensor->port.type = formats[format].type;
    tensor->type_name = formats[format].name;
    tensor->size = (count * formats[format].bits + 7) / 8;
    if (layout.name_at)
        memcpy(tensor->name, record + layout.name_at, WN_NBG_NAME);
    tensor->quantisation = wn_word_at(kinds + 8);
    if ((uint32_t)tensor->quantisation > WN_NBG_AFFINE ||
        !read_quantisation(record, layout, tensor))
        return "a tensor has an impossible quantisation";
    return NULL;
}

wn_nbg_tensor wn_nbg_tensor_at(const wn_nbg *nbg, size_t index) {
    wn_nbg_tensor tensor;
    read_tensor(nbg, index, &tensor);
    return tensor;
}

static wn_nbg_problem adopt_tables(wn_nbg *nbg, wn_bytes inputs, wn_bytes outputs) {
    uint64_t record_size = layout_of(nbg->version).size;
    if (nbg->input_count > MOST_PORTS || nbg->output_count > MOST_PORTS || !nbg->output_count ||
        inputs.size != nbg->input_count * record_size ||
        outputs.size != nbg->output_count * record_size)
        return problem(WN_STAGE_IO, "its tables do not hold the inputs and outputs that it counts");
    nbg->input_records = inputs.data;
    nbg->output_records = outputs.data;
    for (size_t i = 0; i < nbg->input_count + nbg->output_count; i++) {
        wn_nbg_tensor tensor;
        const char *text = read_tensor(nbg, i, &tensor);
        if (text)
            return problem(WN_STAGE_IO, text);
    }
    return fine;
}

/* Version 1. */

static wn_nbg_problem read_version_1(wn_bytes file, wn_nbg *nbg) {
    size_t pairs_at =
        0x5c + (nbg->version >= 0x10003 ? 256 : 0) + (nbg->version >= 0x10008 ? 28 : 20);
    size_t known_pairs = nbg->version >= 0x1000e ? 16 : nbg->version >= 0x1000c ? 15 : 12;
    if (!holds(file, pairs_at, 8 * known_pairs))
        return problem(WN_STAGE_ENVELOPE, "it ends inside its header");
    memcpy(nbg->name, file.data + 0x0c, WN_NBG_NAME);
    nbg->layer_count = wn_word_at(file.data + 0x4c);
    nbg->input_count = wn_word_at(file.data + 0x54);
    nbg->output_count = wn_word_at(file.data + 0x58);

    /* Later versions add pairs up to the input table, and keep their weights there. */
    size_t pairs_end = pairs_at + 8 * known_pairs, first_table = wn_word_at(file.data + pairs_at);
    if (nbg->version > 0x10014 && first_table > pairs_end && first_table <= file.size)
        pairs_end = first_table;
    wn_bytes tables[2] = {0};
    for (size_t at = pairs_at, i = 0; at + 8 <= pairs_end; at += 8, i++) {
        uint32_t offset = wn_word_at(file.data + at), size = wn_word_at(file.data + at + 4);
        if (!holds(file, offset, size) && (size || i < 2))
            return problem(WN_STAGE_ENVELOPE, "it is truncated: a section lies beyond its end");
        if (i < 2)
            tables[i] = (wn_bytes){file.data + offset, size};
    }
    return adopt_tables(nbg, tables[0], tables[1]);
}

/* Version 2. */

enum { HEADER_SIZE = 48, SUBHEADER_SIZE = 12, DIRECTORY_RECORD = 44, NETWORK_INFO_SIZE = 0x50 };
enum { INPUTS = 1, OUTPUTS = 2, NETWORK_INFO = 35, CHECKSUMS = 40 };

typedef struct {
    uint32_t count, types[MOST_SECTIONS];
    wn_bytes payloads[MOST_SECTIONS];
} directory;

static wn_bytes section(const directory *sections, uint32_t type) {
    for (uint32_t i = 0; i < sections->count; i++)
        if (sections->types[i] == type)
            return sections->payloads[i];
    return (wn_bytes){(const uint8_t *)"", 0};
}

static const char *read_directory(wn_bytes file, directory *sections) {
    if (file.size < HEADER_SIZE)
        return "it ends inside its header";
    if (long_word_at(file.data + 0x10) > file.size)
        return "it is truncated: its header gives a larger size";
    if (long_word_at(file.data + 0x10) < HEADER_SIZE)
        return "its header gives an impossible size";
    uint32_t subheader = wn_word_at(file.data + 0x18);
    if (!holds(file, subheader, SUBHEADER_SIZE))
        return "its sub-header lies beyond its end";
    uint64_t offset = wn_word_at(file.data + subheader);
    uint64_t record_size = wn_word_at(file.data + subheader + 4);
    sections->count = wn_word_at(file.data + subheader + 8);
    if (record_size < DIRECTORY_RECORD || sections->count > MOST_SECTIONS ||
        !holds(file, offset, sections->count * record_size))
        return "its directory of sections is impossible";
    for (uint32_t i = 0; i < sections->count; i++) {
        const uint8_t *record = file.data + offset + i * record_size;
        uint64_t start = long_word_at(record + 4), size = long_word_at(record + 12);
        if (!holds(file, start, size))
            return "a section lies beyond its end";
        sections->types[i] = wn_word_at(record);
        sections->payloads[i] = (wn_bytes){file.data + start, size};
    }
    return NULL;
}

/* Version 0x20005 covers all of the file, reading the CRC itself as zero. */
static uint32_t whole_crc(wn_bytes file) {
    uint32_t crc = wn_crc32(wn_crc32(0, file.data, 0x0c), &(uint32_t){0}, 4);
    return wn_crc32(crc, file.data + 0x10, long_word_at(file.data + 0x10) - 0x10);
}

/* Version 0x20000 chains the payloads, reading the CRCs in the checksum section as zero. */
static uint32_t payload_crc(const directory *sections) {
    uint32_t crc = 0;
    for (uint32_t i = 0; i < sections->count; i++) {
        wn_bytes payload = sections->payloads[i];
        if (sections->types[i] != CHECKSUMS)
            crc = wn_crc32(crc, payload.data, payload.size);
        else
            for (size_t at = 0; at + 8 <= payload.size; at += 8)
                crc = wn_crc32(crc, (uint32_t[]){wn_word_at(payload.data + at), 0}, 8);
    }
    return crc;
}

static const char *check_crcs(wn_bytes file, const directory *sections, wn_nbg *nbg) {
    wn_bytes pairs = section(sections, CHECKSUMS);
    if (pairs.size % 8 || pairs.size / 8 > MOST_SECTIONS)
        return "it is damaged: its table of CRCs has an impossible size";
    for (size_t at = 0; at < pairs.size; at += 8, nbg->crc_count++) {
        wn_bytes payload = section(sections, wn_word_at(pairs.data + at));
        if (wn_crc32(0, payload.data, payload.size) != wn_word_at(pairs.data + at + 4))
            return "it is damaged: the CRC of a section differs";
    }
    nbg->crc_count++;
    /* Nobody has said at which version between the two the rule changed. */
    uint32_t stored = wn_word_at(file.data + 0x0c);
    return whole_crc(file) == stored || payload_crc(sections) == stored
               ? NULL
               : "it is damaged: the CRC of the file differs";
}

static wn_nbg_problem read_version_2(wn_bytes file, wn_nbg *nbg) {
    directory sections;
    const char *text = read_directory(file, &sections);
    if (text)
        return problem(WN_STAGE_ENVELOPE, text);
    if ((text = check_crcs(file, &sections, nbg)))
        return (wn_nbg_problem){text, WN_STAGE_ENVELOPE, true};
    wn_bytes info = section(&sections, NETWORK_INFO);
    if (info.size < NETWORK_INFO_SIZE)
        return problem(WN_STAGE_ENVELOPE, "it has no network information");
    memcpy(nbg->name, info.data, WN_NBG_NAME);
    nbg->input_count = wn_word_at(info.data + 0x40);
    nbg->output_count = wn_word_at(info.data + 0x44);
    nbg->layer_count = wn_word_at(info.data + 0x48);
    return adopt_tables(nbg, section(&sections, INPUTS), section(&sections, OUTPUTS));
}

wn_nbg_problem wn_nbg_read(wn_bytes bytes, wn_nbg *out_nbg) {
    *out_nbg = (wn_nbg){0};
    if (bytes.size < 4 || memcmp(bytes.data, "VPMN", 4) != 0)
        return problem(WN_STAGE_ENVELOPE, "it is not an NBG: it does not begin with VPMN");
    if (bytes.size < 12)
        return problem(WN_STAGE_ENVELOPE, "it ends inside its header");
    out_nbg->version = wn_word_at(bytes.data + 4);
    out_nbg->target = wn_word_at(bytes.data + 8);
    switch (out_nbg->version >> 16) {
    case 1: return read_version_1(bytes, out_nbg);
    case 2: return read_version_2(bytes, out_nbg);
    default: return problem(WN_STAGE_VERSION, "its format version is neither 1 nor 2");
    }
}
