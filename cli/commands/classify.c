/* wavenn classify: the likeliest classes of photos and frames. */
#include "vision/command.h"

typedef struct {
    vision_job job;
    int64_t top;
} classifier;

static wn_status describe(vision_job *job, const vision_shot *shot,
                          const wavenn_vision_result *seen, json_t *entry) {
    (void)shot;
    json_t *classes = json_array();
    WN_TRY(wn_json_set(entry, "top", classes));
    for (size_t i = 0; i < WN_MIN((size_t)((classifier *)job)->top, seen->class_count); i++) {
        const wavenn_class *class = &seen->classes[i];
        WN_TRY(wn_json_append(classes,
                              json_pack("{si so sf}", "class", class->index, "label",
                                        wn_json_text(class->label), "probability", class->score)));
    }
    return WN_OK;
}

static void print(cli_call *call, const json_t *entry) {
    vision_print_classes(call, json_object_get(entry, "top"), "probability");
}

static wn_status run(cli_call *call) {
    static const vision_kind kind = {&wn_task_classify, describe, print};
    classifier self = {{call, &kind}, 5};
    const wn_flag flags[] = {
        {"top", WN_FLAG_INTEGER, &self.top, "K", "how many classes to show (default 5)", 'k'}, {0}};
    WN_TRY(vision_parse(&self.job, flags));
    if (self.top < 1)
        return wn_fail(WAVENN_USAGE, "--top must be at least 1");
    return vision_run(&self.job);
}

const cli_command cli_classify = {
    "classify", "IMAGE...", "Name what photos, folders, videos or a camera show", 1, SIZE_MAX, run};
