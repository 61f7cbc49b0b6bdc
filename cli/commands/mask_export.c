/* wavenn mask export: a mask package's weights as AFC1, and its vectors for `wavenn qualify`. */
#include "base/file.h"
#include "cli.h"
#include "media/npz.h"
#include "tools/mask/package.h"

static wn_status write_afc1(cli_call *call, const wn_mask *mask, const char *path) {
    wn_afc1 afc1 = wn_mask_encode(mask);
    WN_TRY(wn_file_write(path, afc1.bytes, sizeof afc1.bytes, call->force));
    cli_print(call, "Wrote %s (%zu bytes)\n", path, sizeof afc1.bytes);
    WN_TRY(wn_json_set(call->result, "contract_sha256", json_string(wn_mask_contract(mask).hex)));
    return wn_json_set(call->result, "output", wn_json_text(path));
}

static wn_status write_vectors(cli_call *call, const wn_mask_package *package, const char *path) {
    wn_tensor input;
    WN_TRY(wn_mask_vector_input(&call->arena, package, WN_MASK_CALL_FRAMES, &input));
    WN_TRY(wn_npz_write(path, (wn_tensors){&input, 1}, call->force));
    cli_print(call, "Wrote %s\n", path);
    return wn_json_set(call->result, "vectors", wn_json_text(path));
}

static wn_status run(cli_call *call) {
    const char *afc1 = NULL, *vectors = NULL;
    const wn_flag flags[] = {{"output", WN_FLAG_TEXT, &afc1, "FILE", "the AFC1 file to write", 'o',
                              .use = WN_WRITES_FILE},
                             {"vectors", WN_FLAG_TEXT, &vectors, "FILE.npz",
                              "write the six vectors as affine-model.onnx's input",
                              .use = WN_WRITES_FILE},
                             {0}};
    WN_TRY(cli_parse(call, flags));
    if (!afc1 && !vectors)
        return wn_fail(WAVENN_USAGE, "mask export needs -o or --vectors");
    WN_TRY(cli_check_outputs(call));
    wn_mask_package package;
    WN_TRY(wn_mask_package_read(call->operands.items[0], &package));
    if (afc1)
        WN_TRY(write_afc1(call, &package.mask, afc1));
    return vectors ? write_vectors(call, &package, vectors) : WN_OK;
}

const cli_command cli_mask_export = {
    "mask export", "FOLDER", "Write a mask package's weights as AFC1", 1, 1, run, WN_READS_MODEL};
