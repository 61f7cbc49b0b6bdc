/* Which category each of a model's classes is. */
#include "media/class_labels.h"
#include "media/coco.h"

enum { COCO_CLASSES = 80, COCO_IDS = 91 };

/* By their ids, of which eleven are not in use. */
// clang-format off
static const char *const coco_names[COCO_IDS] = {
    "", "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat",
    "traffic light", "fire hydrant", "", "stop sign", "parking meter", "bench", "bird", "cat",
    "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe", "", "backpack",
    "umbrella", "", "", "handbag", "tie", "suitcase", "frisbee", "skis", "snowboard",
    "sports ball", "kite", "baseball bat", "baseball glove", "skateboard", "surfboard",
    "tennis racket", "bottle", "", "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana",
    "apple", "sandwich", "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake",
    "chair", "couch", "potted plant", "bed", "", "dining table", "", "", "toilet", "", "tv",
    "laptop", "mouse", "remote", "keyboard", "cell phone", "microwave", "oven", "toaster", "sink",
    "refrigerator", "", "book", "clock", "vase", "scissors", "teddy bear", "hair drier",
    "toothbrush"};
// clang-format on

/* Darknet's list, which many models have, keeps Pascal VOC's words. */
static const char *in_coco_words(const char *name) {
    static const char *const words[][2] = {{"motorbike", "motorcycle"},
                                           {"aeroplane", "airplane"},
                                           {"sofa", "couch"},
                                           {"tvmonitor", "tv"},
                                           {"hair dryer", "hair drier"}};
    for (size_t i = 0; i < WN_COUNT(words); i++)
        if (wn_is_class_name(words[i][0], name))
            return words[i][1];
    return name;
}

static wn_status coco_categories(wn_arena *arena, wn_coco_entries *categories) {
    for (int64_t id = 0; id < COCO_IDS; id++)
        if (*coco_names[id])
            WN_APPEND(arena, categories->items, categories->count,
                      ((wn_coco_entry){id, coco_names[id]}));
    return WN_OK;
}

/* A model of COCO has a class for each category or for each id, perhaps after a background. Any
 * other number of classes gets no names. */
static wn_status assume_names(wn_arena *arena, size_t classes, wn_texts *names) {
    bool has_gaps = classes == COCO_IDS || classes == COCO_IDS - 1;
    if (!has_gaps && classes != COCO_CLASSES && classes != COCO_CLASSES + 1)
        return WN_OK;
    bool has_background = classes == COCO_IDS || classes == COCO_CLASSES + 1;
    for (size_t id = !has_background; id < COCO_IDS; id++)
        if (has_gaps || !id || *coco_names[id])
            WN_APPEND(arena, names->items, names->count, coco_names[id]);
    return WN_OK;
}

static int64_t category_named(wn_coco_entries categories, const char *name) {
    for (int pass = 0; pass < 2; pass++, name = in_coco_words(name))
        for (size_t i = 0; i < categories.count; i++) {
            const char *own = categories.items[i].name;
            if (wn_is_class_name(pass ? in_coco_words(own) : own, name))
                return categories.items[i].id;
        }
    return WN_NO_ID;
}

/* Returns how many classes have one. */
static size_t match_names(wn_texts names, size_t classes, wn_coco_entries categories,
                          int64_t *ids) {
    size_t count = 0;
    for (size_t i = 0; i < classes; i++) {
        ids[i] = i < names.count ? category_named(categories, names.items[i]) : WN_NO_ID;
        count += ids[i] != WN_NO_ID;
    }
    return count;
}

static wn_status number_alone(wn_arena *arena, wn_texts names, size_t classes, int64_t *ids) {
    wn_coco_entries categories = {0};
    WN_TRY(coco_categories(arena, &categories));
    if (match_names(names, classes, categories, ids) < COCO_CLASSES)
        for (size_t i = 0; i < classes; i++)
            ids[i] = (int64_t)i;
    return WN_OK;
}

wn_status wn_coco_categories(wn_arena *arena, wn_texts names, size_t classes,
                             wn_coco_entries categories, const wavenn_reporter *reporter,
                             int64_t **out_ids) {
    WN_SCRATCH(scratch);
    bool has_names = names.count > 0;
    int64_t *ids;
    WN_NEW(arena, ids, classes);
    *out_ids = ids;
    if (!has_names)
        WN_TRY(assume_names(&scratch, classes, &names));
    size_t matched = match_names(names, classes, categories, ids);
    bool is_coco = names.count && matched >= WN_MIN(categories.count, (size_t)COCO_CLASSES);
    if (!has_names && is_coco)
        wn_notice(reporter, "the model's %zu classes have no names, and are taken for COCO's",
                  classes);
    if (!categories.count)
        return number_alone(&scratch, names, classes, ids);
    if (has_names ? matched > 0 : is_coco) {
        if (matched < categories.count)
            wn_notice(reporter, "the model has classes for %zu of the %zu categories", matched,
                      categories.count);
        return WN_OK;
    }
    if (has_names || classes != categories.count)
        return wn_fail(WAVENN_INVALID,
                       "none of the model's classes is known to be one of the %zu categories, "
                       "such as '%s'; give the model their names with --class-names",
                       categories.count, categories.items->name);
    wn_notice(reporter, "the model's classes have no names, and are taken for the categories in "
                        "the order of their ids");
    for (size_t i = 0; i < classes; i++)
        ids[i] = categories.items[i].id;
    return WN_OK;
}
