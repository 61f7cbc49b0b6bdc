/* The input is a bundle: the configuration, and then the files inside the checkpoint. */
#include "import/nemo/nemo.h"

#include "fuzz.h"

wn_status fuzz(wn_arena *arena, wn_bytes input) {
    wn_members files;
    WN_TRY(fuzz_unbundle(arena, input, &files));
    if (files.count) {
        wn_member parts[] = {files.items[0], {"model_weights.ckpt"}};
        WN_TRY(
            wn_archive_zip(arena, (wn_members){files.items + 1, files.count - 1}, &parts[1].bytes));
        WN_TRY(wn_archive_zip(arena, (wn_members){parts, WN_COUNT(parts)}, &input));
    }
    wn_graph *model;
    WN_TRY(wn_nemo_decode(arena, input, &model));
    return fuzz_exercise(arena, model);
}
