/* write_plans FOLDER PACKAGE...: the packages' plans, which no file holds, as seeds. */
#include "base/file.h"
#include "base/hash.h"
#include "session/admission.h"

static wn_status write_plans(const char *folder, const char *package) {
    WN_SCRATCH(arena);
    wn_replay replay;
    const char **ids, *path;
    size_t count;
    WN_TRY(wn_replay_package(&arena, package, &replay));
    WN_TRY(wn_build_list(&arena, &replay.package, &ids, &count));
    if (!count)
        return WN_OK;
    wn_build build;
    wn_program *program;
    WN_TRY(wn_build_read(&arena, &replay.package, ids[0], &build));
    WN_TRY(wn_replay_build(&arena, &replay, &build, &program));
    for (size_t i = 0; i < program->partition_count; i++) {
        wn_bytes plan = program->partitions[i].plan;
        if (!plan.size)
            continue;
        WN_NEED(path = wn_arena_printf(&arena, "%s/%s", folder, wn_hash(plan.data, plan.size).hex));
        WN_TRY(wn_file_write(path, plan.data, plan.size, true));
    }
    return WN_OK;
}

int main(int count, char **arguments) {
    for (int i = 2; i < count; i++) /* The tests leave many that are damaged on purpose. */
        wavenn_error_free(write_plans(arguments[1], arguments[i]));
    return 0;
}
