/* The input is a bundle: the configuration, and then the files inside the checkpoint. */
#include "import/nemo/nemo.h"

#include "fuzz.h"
#include "import/nemo/torch.h"

wn_status fuzz(wn_arena *arena, wn_bytes input) {
    wn_members files;
    wn_member parts[] = {{""}, {"model_weights.ckpt"}};
    WN_TRY(fuzz_unbundle(arena, input, &files));
    if (files.count) {
        parts[0] = files.items[0];
        WN_TRY(
            wn_archive_zip(arena, (wn_members){files.items + 1, files.count - 1}, &parts[1].bytes));
        files = (wn_members){parts, WN_COUNT(parts)};
    } else {
        WN_TRY(wn_archive_unpack(arena, input, WN_LARGEST_CHECKPOINT, &files));
    }
    wn_graph *model;
    WN_TRY(wn_nemo_decode(arena, files, &model));
    return fuzz_exercise(arena, model);
}
