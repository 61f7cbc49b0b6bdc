/* The input is a bundle of COCO's annotations and, perhaps, results. */
#include "media/coco.h"

#include "fuzz.h"
#include "tools/evaluation/precision.h"

static wn_status score(wn_arena *arena, const char *path, const wn_coco *truth) {
    wn_coco_boxes results;
    wn_precision *each, mean;
    WN_TRY(wn_coco_read_results(arena, path, truth, &results));
    WN_NEW(arena, each, truth->categories.count);
    WN_TRY(wn_average_precision(truth, results, each, &mean));
    return mean.all < 0 || mean.all > 1 ? wn_fail(WAVENN_INTERNAL, "the mAP is no share") : WN_OK;
}

wn_status fuzz(wn_arena *arena, wn_bytes input) {
    const char *photos[] = {"street.png", "day/0.png", "val_000139.jpg"};
    const char *folder, *path;
    int64_t image_ids[WN_COUNT(photos)], *category_ids;
    wn_members files;
    wn_coco truth;
    WN_TRY(fuzz_unbundle(arena, input, &files));
    WN_TRY(wn_folder_scratch(arena, &folder));
    WN_NEED(path = wn_arena_printf(arena, "%s/a.json", folder));
    WN_TRY(fuzz_write(path, files.count ? files.items[0].bytes : input));
    WN_TRY(wn_coco_read(arena, path, &truth));
    if (files.count > 1) {
        WN_TRY(fuzz_write(path, files.items[1].bytes));
        WN_TRY(score(arena, path, &truth));
    }
    WN_TRY(wn_coco_image_ids(truth.images, (wn_paths){photos, WN_COUNT(photos)}, image_ids));
    return wn_coco_categories(arena, (wn_texts){0}, input.size % 100, truth.categories, NULL,
                              &category_ids);
}
