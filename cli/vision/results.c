#include "vision/results.h"

wn_status vision_results_start(wn_arena *arena, wn_texts names, size_t classes,
                               wn_coco_entries categories, const wavenn_reporter *reporter,
                               vision_results *out_results) {
    *out_results = (vision_results){.classes = classes, .has_annotations = categories.count > 0};
    return wn_coco_categories(arena, names, classes, categories, reporter,
                              &out_results->categories);
}

wn_status vision_results_add(wn_arena *arena, vision_results *results, int64_t image,
                             const wavenn_vision_result *seen) {
    for (size_t i = 0; i < seen->box_count; i++) {
        const wavenn_box *box = &seen->boxes[i];
        int64_t category = (size_t)box->index < results->classes ? results->categories[box->index]
                           : results->has_annotations            ? WN_NO_ID
                                                                 : box->index;
        double width = box->right - box->left, height = box->bottom - box->top;
        if (category != WN_NO_ID)
            WN_APPEND(arena, results->boxes.items, results->boxes.count,
                      ((wn_coco_box){image, category, box->left, box->top, width, height,
                                     width * height, box->score}));
    }
    return WN_OK;
}
