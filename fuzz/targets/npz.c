/* The input is a bundle of .npy files, or else the archive itself. */
#include "media/npz.h"

#include "fuzz.h"

wn_status fuzz(wn_arena *arena, wn_bytes input) {
    wn_members files;
    wn_tensors tensors;
    WN_TRY(fuzz_unbundle(arena, input, &files));
    if (files.count)
        WN_TRY(wn_archive_zip(arena, files, &input));
    WN_TRY(wn_npz_decode(arena, input, &tensors));
    return wn_npz_encode(arena, tensors, &input);
}
