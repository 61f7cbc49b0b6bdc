#include "compiler/quantise/held_out.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

enum { MARK_LENGTH = 16, ONE_HELD_IN = 4 };

typedef struct {
    size_t index;
    double peak, energy;
} strength;

static strength strength_of(wn_tensors set, size_t index) {
    strength found = {index};
    for (const wn_tensor *input = set.items; input < set.items + set.count; input++)
        for (size_t i = 0, count = wn_shape_count(&input->shape); i < count; i++) {
            double size = fabs(wn_element_load(input->type, input->data, i));
            size = isfinite(size) ? size : 0;
            found.peak = WN_MAX(found.peak, size);
            found.energy += size * size;
        }
    return found;
}

static int strongest_first(const void *left, const void *right) {
    const strength *a = left, *b = right;
    if (a->peak != b->peak)
        return a->peak > b->peak ? -1 : 1;
    if (a->energy != b->energy)
        return a->energy > b->energy ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static bool are_same(wn_tensors a, wn_tensors b) {
    for (const wn_tensor *one = a.items; one < a.items + a.count; one++) {
        const wn_tensor *other = wn_tensors_find(b, one->name);
        for (size_t i = 0, count = wn_shape_count(&one->shape); i < count; i++)
            if (wn_element_load(one->type, one->data, i) !=
                wn_element_load(other->type, other->data, i))
                return false;
    }
    return true;
}

/* Keeps the first of each kind, in their order. Copies have the same strength. */
static size_t drop_copies(wn_input_sets sets, strength *order) {
    size_t kept = 0;
    for (size_t i = 0; i < sets.count; i++) {
        bool is_copy = false;
        for (size_t k = kept; !is_copy && k-- > 0 && order[k].energy == order[i].energy;)
            is_copy = are_same(sets.items[order[k].index], sets.items[order[i].index]);
        if (!is_copy)
            order[kept++] = order[i];
    }
    return kept;
}

static bool is_constant(wn_tensors set) {
    for (const wn_tensor *input = set.items; input < set.items + set.count; input++)
        for (size_t i = 1, count = wn_shape_count(&input->shape); i < count; i++)
            if (wn_element_load(input->type, input->data, i) !=
                wn_element_load(input->type, input->data, 0))
                return false;
    return true;
}

wn_status wn_hold_back(wn_arena *arena, wn_input_sets sets, wn_input_sets *out_studied,
                       wn_input_sets *out_held_back) {
    WN_SCRATCH(scratch);
    strength *order;
    wn_input_sets parts[2] = {0};
    WN_NEW(&scratch, order, sets.count);
    for (size_t i = 0; i < sets.count; i++)
        order[i] = strength_of(sets.items[i], i);
    qsort(order, sets.count, sizeof *order, strongest_first);
    size_t count = drop_copies(sets, order);
    if (count == 1 && is_constant(sets.items[0]))
        return wn_fail(WAVENN_INVALID, "the calibration inputs are one number throughout, which "
                                       "shows no range; calibrate on real inputs");
    for (size_t i = 0; i < WN_COUNT(parts); i++) {
        WN_NEW(arena, parts[i].items, sets.count);
        if (sets.paths)
            WN_NEW(arena, parts[i].paths, sets.count);
    }
    for (size_t rank = 0; rank < count; rank++) {
        wn_input_sets *part = &parts[rank % ONE_HELD_IN == 2 && rank + 1 < count];
        if (sets.paths)
            part->paths[part->count] = sets.paths[order[rank].index];
        part->items[part->count++] = sets.items[order[rank].index];
    }
    *out_studied = parts[0];
    *out_held_back = parts[1];
    return WN_OK;
}

static wn_status add_mark(json_t *marks, wn_digest digest) {
    return wn_json_append(marks, json_stringn(digest.hex, MARK_LENGTH));
}

static bool has_mark(const json_t *marks, wn_digest digest) {
    for (size_t i = 0; i < json_array_size(marks); i++) {
        const char *mark = json_string_value(json_array_get(marks, i));
        if (mark && strncmp(mark, digest.hex, MARK_LENGTH) == 0)
            return true;
    }
    return false;
}

/* A recording's windows are consecutive, and its file stands for them all. */
wn_status wn_calibration_mark(wn_input_sets sets, json_t *marks) {
    for (size_t i = 0; i < sets.count; i++) {
        if (i && sets.paths[i] == sets.paths[i - 1])
            continue;
        wn_digest file;
        WN_TRY(wn_hash_file(sets.paths[i], &file));
        WN_TRY(add_mark(marks, file));
        WN_TRY(add_mark(marks, wn_hash_tensors(sets.items[i])));
    }
    return WN_OK;
}

wn_status wn_calibration_find(wn_arena *arena, const json_t *marks, wn_input_sets sets,
                              bool **out_found) {
    size_t count = 0;
    WN_NEW(arena, *out_found, sets.count);
    for (size_t i = 0; json_array_size(marks) && i < sets.count; i++) {
        wn_digest file;
        WN_TRY(wn_hash_file(sets.paths[i], &file));
        (*out_found)[i] = has_mark(marks, file) || has_mark(marks, wn_hash_tensors(sets.items[i]));
        count += (*out_found)[i];
    }
    if (count && count == sets.count)
        return wn_fail(WAVENN_INVALID,
                       "%s%s used to calibrate the package, and so cannot judge its quantisation; "
                       "qualify with inputs that were held out",
                       sets.paths[0], count > 1 ? " and all the other inputs were" : " was");
    return WN_OK;
}
