/* The flags that say how a model is imported. */
#ifndef WN_CLI_MODEL_H
#define WN_CLI_MODEL_H

#include "compiler/import.h"
#include "session.h"
#include "task.h"

typedef struct {
    cli_list shapes, fixed;
    cli_flag flags[3];
} cli_shapes;

/* These return the entry to put in the command's own table. */
cli_flag cli_shapes_flags(cli_shapes *shapes);

wn_status cli_shapes_resolve(cli_call *call, const cli_shapes *shapes, wn_tensors *out_shapes);

typedef struct {
    const char *output;
    cli_shapes shapes;
    cli_task task;
    cli_list calibration, cut;
    wn_dump dump;
    wn_import_options options; /* complete after cli_import_resolve */
    cli_flag flags[12];
} cli_import_flags;

cli_flag cli_import_group(cli_import_flags *import);
wn_status cli_import_resolve(cli_call *call, cli_import_flags *import);

/* Before any work, and after it: refuses an unknown pass, and says so if it has not run. */
wn_status cli_dump_begin(cli_import_flags *import);
void cli_dump_end(cli_call *call, const cli_import_flags *import);

/* Whether any of them is given, the output and the dump aside. */
bool cli_import_given(const cli_import_flags *import);

#endif
