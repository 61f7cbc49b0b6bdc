#include "tasks/detect/sieve.h"

#include <math.h>

/* Rows that are read side by side. */
enum { ROWS = 4 };

static inline float higher(float score, float highest) {
    return score > highest ? score : highest;
}

/* Each field is a row, `step` from the next. Past the last row, that one is read again. */
static void sift_float_rows(const float *scores, size_t fields, size_t step, size_t count,
                            float floor, uint8_t *restrict out_hits) {
    float highest[WN_SIEVE_PLACES];
    for (size_t i = 0; i < count; i++)
        highest[i] = -INFINITY;
    for (size_t field = 0; field < fields; field += ROWS) {
        const float *rows[ROWS];
        for (size_t k = 0; k < ROWS; k++)
            rows[k] = scores + WN_MIN(field + k, fields - 1) * step;
        for (size_t i = 0; i < count; i++)
            for (size_t k = 0; k < ROWS; k++)
                highest[i] = higher(rows[k][i], highest[i]);
    }
    for (size_t i = 0; i < count; i++)
        out_hits[i] = highest[i] >= floor;
}

/* `flip` makes signed bytes rise from 0, as unsigned ones do. */
static void sift_byte_rows(const uint8_t *scores, size_t fields, size_t step, size_t count,
                           uint8_t flip, uint8_t floor, uint8_t *restrict out_hits) {
    uint8_t highest[WN_SIEVE_PLACES] = {0};
    for (size_t field = 0; field < fields; field += ROWS) {
        const uint8_t *rows[ROWS];
        for (size_t k = 0; k < ROWS; k++)
            rows[k] = scores + WN_MIN(field + k, fields - 1) * step;
        for (size_t i = 0; i < count; i++)
            for (size_t k = 0; k < ROWS; k++) {
                uint8_t score = rows[k][i] ^ flip;
                highest[i] = WN_MAX(highest[i], score);
            }
    }
    for (size_t i = 0; i < count; i++)
        out_hits[i] = highest[i] >= floor;
}

static void sift_floats(const wn_fields *scores, size_t fields, float floor, size_t first,
                        size_t count, uint8_t *restrict out_hits) {
    const float *data = (const float *)scores->output->data + first;
    if (scores->place_step == 1) {
        sift_float_rows(data, fields, scores->field_step, count, floor, out_hits);
        return;
    }
    for (size_t i = 0; i < count; i++, data += scores->place_step) {
        int hits = 0;
        for (size_t field = 0; field < fields; field++)
            hits += data[field] >= floor;
        out_hits[i] = hits > 0;
    }
}

static void sift_bytes(const wn_fields *scores, size_t fields, double stored_floor, size_t first,
                       size_t count, uint8_t *restrict out_hits) {
    const uint8_t *data = (const uint8_t *)scores->output->data + first;
    uint8_t flip = scores->output->type == WAVENN_I8 ? 0x80 : 0;
    uint8_t floor = (uint8_t)fmin(fmax(ceil(stored_floor) + flip, 0), UINT8_MAX);
    if (scores->place_step == 1) {
        sift_byte_rows(data, fields, scores->field_step, count, flip, floor, out_hits);
        return;
    }
    for (size_t i = 0; i < count; i++, data += scores->place_step) {
        uint8_t highest = 0;
        for (size_t field = 0; field < fields; field++) {
            uint8_t score = data[field] ^ flip;
            highest = WN_MAX(highest, score);
        }
        out_hits[i] = highest >= floor;
    }
}

size_t wn_sieve(const wn_fields *scores, size_t fields, double floor, size_t first, size_t count,
                uint32_t *out_places) {
    uint8_t hits[WN_SIEVE_PLACES];
    wn_type type = scores->output->type;
    size_t start = scores->first + first * scores->place_step, found = 0;
    bool is_dense = scores->place_step == 1 || scores->field_step == 1;
    floor *= 1 - 1e-6; /* so that no rounding loses a score that just reaches it */
    if (is_dense && type == WAVENN_F32)
        sift_floats(scores, fields, (float)floor, start, count, hits);
    else if (is_dense && wn_type_size(type) == 1 && scores->steps.scale)
        sift_bytes(scores, fields, floor / scores->steps.scale + scores->steps.zero, start, count,
                   hits);
    else
        for (size_t i = 0; i < count; i++)
            hits[i] = 1;
    for (size_t i = 0; i < count; i++)
        if (hits[i])
            out_places[found++] = (uint32_t)(first + i);
    return found;
}
