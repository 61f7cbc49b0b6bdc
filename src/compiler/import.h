/* From a model file to a package that is not yet compiled. It needs no SDK. */
#ifndef WN_COMPILER_IMPORT_H
#define WN_COMPILER_IMPORT_H

#include "compiler/pipeline.h"
#include "import/cut.h"
#include "package/publish.h"

typedef struct {
    const char *target; /* NULL is the default one */
    wn_tensors shapes;  /* see wn_bind_inputs */
    wn_task task;
    wn_quantise_options quantise; /* its calibration comes from the paths below */
    const char *const *calibration;
    size_t calibration_count;
    const wavenn_reporter *reporter;
    wn_dump *dump; /* may be NULL */
    wn_cut cut;    /* the package's source is then the model as it was cut */
} wn_import_options;

/* The package appears whole or not at all. */
wn_status wn_import(const char *model_path, const char *package_path,
                    const wn_import_options *options, bool force);

/* The same into a draft that has been begun. The package is read back from there, so that what is
 * compiled is what is stored. */
wn_status wn_import_draft(wn_arena *arena, const char *model_path, const wn_import_options *options,
                          const wn_draft *draft, wn_package *out_package);

/* A model as one ONNX file: its own bytes where it is one, so that ONNX Runtime judges those. */
wn_status wn_model_as_onnx(wn_arena *arena, const char *path, wn_bytes *out_onnx);

/* A binding for each input, in the model's order, from the ports and the user's `shapes`. One of
 * those that has data, of any type, fixes the input's elements. */
wn_status wn_bind_inputs(wn_arena *arena, const wn_graph *model, wn_tensors shapes,
                         wn_tensors *out_bindings);

/* Refuses a binding whose shape is still open, with the flag that would fix it. */
wn_status wn_bindings_check(wn_tensors bindings);

#endif
