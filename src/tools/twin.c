/* The one part of session/model.h that qualifies: a plain window's twin, onto the NPU. */
#include "session/model.h"

#include "base/file.h"
#include "compiler/compile.h"
#include "import/onnx/onnx.h"
#include "media/npz.h"
#include "session/state.h"
#include "tools/qualify.h"

/* The twin goes the way of any model, and carries its stream's layout as attachments. */
static wn_status make_package(const wavenn_session *plain, wn_tensor sequence, const char *folder,
                              const char *package) {
    WN_SCRATCH(scratch);
    const char *model, *inputs;
    wn_graph *twin;
    wn_bytes onnx;
    wn_qualification verdict;
    WN_NEED(model = wn_arena_printf(&scratch, "%s/twin.onnx", folder));
    WN_NEED(inputs = wn_arena_printf(&scratch, "%s/recording.npz", folder));
    WN_TRY(wn_model_load_twin(&scratch, &plain->package.model, &twin));
    WN_TRY(wn_onnx_encode(&scratch, twin, &onnx));
    WN_TRY(wn_file_write(model, onnx.data, onnx.size, false));
    WN_TRY(wn_npz_write(inputs, (wn_tensors){&sequence, 1}, false));
    wn_compile_options compile = {
        model,
        {plain->package.manifest.target->name, .reporter = plain->options.reporter},
        plain->options};
    wn_qualify_options qualify = {&inputs, 1, .execution = plain->options};
    WN_TRY(wn_compile(package, &compile, NULL));
    return wn_qualify(&scratch, package, &qualify, &verdict);
}

bool wn_model_can_compile(void) {
    return true;
}

wn_status wn_model_compile_twin(wn_arena *owner, const wavenn_session *plain, wn_tensor sequence,
                                wavenn_session **out_session) {
    const char *folder, *package;
    wn_notice(
        plain->options.reporter,
        "the recording does not fit the package's window, so its model is compiled and "
        "qualified again, with masks; compile with --task vad and no --shape to save that time");
    WN_TRY(wn_folder_scratch(owner, &folder));
    WN_NEED(package = wn_arena_printf(owner, "%s/package", folder));
    WN_TRY(make_package(plain, sequence, folder, package));
    WN_TRY(wn_session_open(owner, package, &plain->options, out_session));
    WN_TRY(wn_session_note(*out_session, "model_sha256", json_string(plain->model_sha256)));
    return wn_session_note(*out_session, "derived_from_package_sha256",
                           json_string(plain->package.manifest.seal));
}
