/* bench_open PACKAGE...: how long it takes to have a compiled package's program in hand, with every
 * hash checked and no device touched, beside making it again from the source. The package is FP16
 * and no stream. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "compiler/passes/specialise.h"
#include "compiler/pipeline.h"
#include "import/model.h"
#include "package/build.h"

enum { ROUNDS = 41 };

static wn_status load(const wn_package *subject) {
    WN_SCRATCH(arena);
    wn_package package;
    wn_paths ids;
    wn_build build;
    wn_receipt receipt;
    wn_program *program;
    WN_TRY(wn_package_read(&arena, subject->path, NULL, &package));
    WN_TRY(wn_build_list(&arena, &package, &ids));
    if (!ids.count)
        return wn_fail(WAVENN_INVALID, "%s is not compiled", package.path);
    WN_TRY(wn_build_read(&arena, &package, ids.items[0], &build));
    WN_TRY(wn_build_program(&arena, &package, &build, false, &program));
    return wn_receipt_read(&arena, &build, &receipt);
}

static wn_status remake(const wn_package *subject) {
    WN_SCRATCH(arena);
    wn_graph *model, *graph;
    wn_fitted fitted;
    wn_program *program;
    WN_TRY(wn_package_check_whole(subject, "time"));
    WN_TRY(wn_model_read(&arena, subject->source_path, &model));
    WN_TRY(wn_specialise(&arena, model, subject->model.bindings, &graph));
    WN_TRY(wn_passes_fit(&(wn_passes){subject->manifest.target}, &arena, graph, (wn_fit){true},
                         &fitted));
    return wn_program_build(&arena, &fitted, &program);
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static wn_status time_package(const char *path) {
    static wn_status (*const sides[])(const wn_package *) = {load, remake};
    WN_SCRATCH(arena);
    wn_package package;
    double seconds[WN_COUNT(sides)][ROUNDS];
    WN_TRY(wn_package_read(&arena, path, NULL, &package));
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t side = 0; side < WN_COUNT(sides); side++) {
            double start = wn_clock_wall();
            WN_TRY(sides[side](&package));
            seconds[side][round] = wn_clock_wall() - start;
        }
    for (size_t side = 0; side < WN_COUNT(sides); side++)
        qsort(seconds[side], ROUNDS, sizeof(double), ascending);
    double stored = seconds[0][ROUNDS / 2], again = seconds[1][ROUNDS / 2];
    printf("%s: %.2f ms; %.2f ms from its source, which is %.1f times as long\n", path,
           1e3 * stored, 1e3 * again, again / stored);
    return WN_OK;
}

int main(int count, char **arguments) {
    wn_status status = WN_OK;
    for (int i = 1; !status && i < count; i++)
        status = time_package(arguments[i]);
    if (status)
        fprintf(stderr, "%s\n", wavenn_error_message(status));
    int code = wn_exit_code(status);
    wavenn_error_free(status);
    return code;
}
