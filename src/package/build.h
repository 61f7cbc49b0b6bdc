/* What a package holds for each runtime, in runtimes/ID:
 *
 *     build.json                                  the hashes of the files below, and a record
 *     program.pb, program.bin, partition-N.plan   see package/program_file.h
 *     partition-N.nb                              what the driver made of each plan
 *     receipt.json                                how that did in qualification */
#ifndef WN_PACKAGE_BUILD_H
#define WN_PACKAGE_BUILD_H

#include "device/sdk.h"
#include "package/package.h"
#include "package/program.h"

#define WN_BUILD "build.json"
#define WN_RECEIPT "receipt.json"
#define WN_NBG_FILE "partition-%zu.nb"

typedef struct {
    wn_bytes bytes;
    wn_digest sha256;
} wn_stored_nbg;

/* A zeroed one is no build. */
typedef struct {
    const char *runtime_id, *folder, *seal;
    const char *program_sha256, *runtime_kind;
    bool is_upgraded;    /* it came along from format 1 */
    json_t *runtime;     /* {"id", "kind", "facts"} */
    json_t *recipe;      /* how its program was made, for people: it is never run */
    json_t *report;      /* see compiler/npu/report.h */
    wn_stored_nbg *nbgs; /* one for each NPU partition, in their order */
    size_t nbg_count;
} wn_build;

/* The ids of the runtimes that the package is compiled for, sorted. */
wn_status wn_build_list(wn_arena *arena, const wn_package *package, wn_paths *out_ids);

bool wn_build_exists(const wn_package *package, const char *runtime_id);

/* By its name, so that a damaged one still counts. */
bool wn_is_simulator_build(const char *runtime_id);

/* Whether wavenn writes a file of this name into a build's folder. */
bool wn_is_build_file(const char *name);

wn_status wn_build_read(wn_arena *arena, const wn_package *package, const char *runtime_id,
                        wn_build *out_build);

/* The SDK that compiled it; NULL for a board's build, or one of a driver that wavenn does not know.
 */
const wn_sdk *wn_build_sdk(const wn_build *build);

/* The folder of its program's files, which for a converted package is not the build's. */
wn_status wn_build_program_folder(wn_arena *arena, const wn_package *package, const wn_build *build,
                                  const char **out_folder);

/* A session needs no plans. */
wn_status wn_build_program(wn_arena *arena, const wn_package *package, const wn_build *build,
                           bool with_plans, wn_program **out_program);

/* Writes a build into the new `folder`. The caller has set its runtime, its recipe, its report and
 * its NBGs' bytes; this sets the rest. */
wn_status wn_build_write(wn_arena *arena, const wn_package *package, const wn_program *program,
                         const char *folder, wn_build *build);

/* A receipt's "gates", which grows when they become stricter. The first had no number. */
enum { WN_GATES = 2 };

/* A zeroed one is no receipt. It may record a failure. */
typedef struct {
    json_t *document;
    const char *seal;
    bool qualified;
    double min_snr;        /* the user's gate; 0 if there was none */
    bool has_weaker_gates; /* it was earned under those of an earlier release */
} wn_receipt;

wn_status wn_receipt_read(wn_arena *arena, const wn_build *build, wn_receipt *out_receipt);

/* Whether a qualification failed, on any runtime. A receipt that cannot be read counts as that. */
wn_status wn_package_has_failed(const wn_package *package, bool *out_has_failed);

/* Seals the document, stores it in place of the last one, and gives it as it would be read. */
wn_status wn_receipt_write(const wn_build *build, json_t *document, wn_receipt *out_receipt);

/* The SDK that simulates a package where the user names none: one that it has a build of, and else
 * its target's. Among several builds, one that is qualified goes first if `to_run`, then one whose
 * SDK is fetched, and then that of the target's SDK. */
wn_status wn_package_sdk(const wn_package *package, bool to_run, const wn_sdk **out_sdk);

#endif
