/* A program in a build's folder: program.pb, program.bin, and a plan for each NBG. */
#ifndef WN_PACKAGE_PROGRAM_FILE_H
#define WN_PACKAGE_PROGRAM_FILE_H

#include "package/model.h"
#include "package/program.h"

#define WN_PROGRAM "program"
#define WN_PLAN_FILE "partition-%zu.plan"

/* `model` is the one that it was built from, as it was loaded. The digest is that of program.pb. */
wn_status wn_program_store(const wn_program *program, const wn_model *model, const char *folder,
                           wn_digest *out_digest);

/* Leaves out the plans' bytes, which only a compilation needs. */
wn_status wn_program_load(wn_arena *arena, const char *folder, const char *sha256,
                          const wn_model *model, const wn_target *target, wn_program **out_program);
wn_status wn_program_load_plans(wn_arena *arena, const char *folder, wn_program *program);

#endif
