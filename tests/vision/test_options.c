/* A task's options through the form that a manifest holds. */
#include <string.h>

#include "support/testing.h"
#include "tasks/photo.h"

static json_t *stored(wn_arena *arena) {
    json_t *json =
        json_loads("{\"kind\": \"classify\", \"resize\": 256, \"crop\": 0, \"bgr\": true,"
                   " \"letterbox\": false, \"stretch\": false,"
                   " \"mean\": [1.0, 2.0, 3.0], \"scale\": [0.5, 0.25, 1.0],"
                   " \"class_names\": [\"cat\", \"\", \"dog\"],"
                   " \"stream\": {\"input\": \"x\", \"axis\": -1}}",
                   0, NULL);
    assert_non_null(wn_json_own(arena, json));
    return json;
}

static void options_come_back_as_they_were_stored(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    json_t *json = stored(&arena), *again;
    wn_task task;
    assert_ok(wn_task_from_json(&arena, json, &task));
    const wn_photo_options *options = task.options;
    assert_ptr_equal(task.kind, &wn_task_classify);
    assert_true(options->resize == 256 && options->bgr);
    assert_true(options->mean[2] == 3 && options->scale[1] == 0.25);
    assert_string_equal(options->class_names.items[2], "dog");
    assert_ok(wn_task_to_json(&arena, &task, &again));
    assert_true(json_equal(json, again));
}

static void a_damaged_option_is_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"resize", "-1"},     {"crop", "32769"},
                                           {"crop", "1.5"},      {"bgr", "1"},
                                           {"mean", "[1, 2]"},   {"scale", "[1, 2, null]"},
                                           {"class_names", "3"}, {"class_names", "[3]"}};
    for (size_t i = 0; i < WN_COUNT(cases); i++) {
        WN_SCRATCH(arena);
        wn_task task;
        json_t *json = stored(&arena);
        assert_ok(wn_json_set(json, cases[i][0], json_loads(cases[i][1], JSON_DECODE_ANY, NULL)));
        assert_fails(wn_task_from_json(&arena, json, &task), WAVENN_INVALID, cases[i][0]);
        json_object_del(json, cases[i][0]);
        assert_fails(wn_task_from_json(&arena, json, &task), WAVENN_INVALID, cases[i][0]);
    }
}

static void options_that_came_later_may_be_absent(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    json_t *json = stored(&arena), *again;
    wn_task task;
    json_object_del(json, "letterbox");
    json_object_del(json, "stretch");
    assert_ok(wn_task_from_json(&arena, json, &task));
    assert_ok(wn_task_to_json(&arena, &task, &again));
    assert_true(json_equal(stored(&arena), again));
}

static void a_head_of_a_later_release_asks_for_an_update(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    json_t *json;
    wn_task task;
    assert_ok(wn_task_create(&arena, &wn_task_detect, &task));
    assert_ok(wn_task_to_json(&arena, &task, &json));
    assert_ok(wn_json_set(json, "head", json_string("other")));
    assert_fails(wn_task_from_json(&arena, json, &task), WAVENN_UNSUPPORTED, "update wavenn");
}

/* The command line knows a flag by its first row. */
static void every_task_is_whole_and_agrees_on_shared_flags(void **state) {
    (void)state;
    for (size_t i = 0; wn_task_kind_at(i); i++) {
        const wn_task_kind *kind = wn_task_kind_at(i);
        assert_non_null(kind->inputs);
        assert_true(!kind->agree || (kind->metric && kind->answers && kind->min_agreement > 0));
        for (const wn_task_option *option = kind->options; option->key; option++) {
            assert_true(option->offset < kind->options_size);
            for (size_t j = 0; j < i; j++)
                for (const wn_task_option *other = wn_task_kind_at(j)->options; other->key; other++)
                    assert_true(strcmp(option->key, other->key) != 0 ||
                                option->type == other->type);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_come_back_as_they_were_stored),
        cmocka_unit_test(a_damaged_option_is_named),
        cmocka_unit_test(options_that_came_later_may_be_absent),
        cmocka_unit_test(a_head_of_a_later_release_asks_for_an_update),
        cmocka_unit_test(every_task_is_whole_and_agrees_on_shared_flags)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
