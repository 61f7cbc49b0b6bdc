#include "compiler/quantise/held_out.h"

#include <string.h>

#include "base/hash.h"

enum { MARK_LENGTH = 16 };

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
