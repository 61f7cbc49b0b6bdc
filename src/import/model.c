#include "import/model.h"

#include "base/file.h"
#include "import/dfn/dfn.h"
#include "import/limits.h"
#include "import/nemo/nemo.h"

static wn_status decode_archive(wn_arena *owner, wn_bytes archive, wn_graph **out_graph) {
    WN_SCRATCH(scratch);
    wn_members files;
    WN_TRY(wn_archive_unpack(&scratch, archive, WN_MAX_MODEL_BYTES, &files));
    if (wn_dfn_is_among(files))
        return wn_dfn_decode(owner, files, out_graph);
    wn_arena_release(&scratch);
    return wn_nemo_decode(owner, archive, out_graph);
}

wn_status wn_model_read(wn_arena *owner, const char *path, wn_graph **out_graph) {
    WN_SCRATCH(scratch);
    wn_bytes bytes;
    WN_TRY(wn_file_read(&scratch, path, WN_MAX_MODEL_BYTES, &bytes));
    wn_status status = wn_nemo_recognise(bytes) ? decode_archive(owner, bytes, out_graph)
                                                : wn_onnx_decode(owner, bytes, path, out_graph);
    return wn_context(status, "%s", path);
}
