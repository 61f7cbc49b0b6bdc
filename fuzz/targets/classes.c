/* The input is a list of photos and their classes. */
#include "fuzz.h"
#include "media/class_labels.h"

wn_status fuzz(wn_arena *arena, wn_bytes input) {
    const char *photos[] = {"photos/a 0.png", "val/a 1.png", "/a 2.JPG", "a"};
    const char *names[] = {"kind a", "", "n01440764 tench, Tinca tinca", "7", "kind a", "kind f"};
    const char *folder, *path;
    size_t classes[WN_COUNT(photos)];
    wn_model_classes model = {input.size % 2 ? 12 : 1001, {names, WN_COUNT(names)}};
    WN_TRY(wn_folder_scratch(arena, &folder));
    WN_NEED(path = wn_arena_printf(arena, "%s/list", folder));
    WN_TRY(fuzz_write(path, input));
    WN_TRY(wn_class_labels_read(path, (wn_paths){photos, WN_COUNT(photos)}, model, NULL, classes));
    for (size_t i = 0; i < WN_COUNT(photos); i++)
        if (classes[i] >= model.count && classes[i] != WN_NO_LABEL)
            return wn_fail(WAVENN_INTERNAL, "a label is none of the model's classes");
    return WN_OK;
}
