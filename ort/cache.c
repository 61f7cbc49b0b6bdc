/* Sessions for subgraphs, through packages that are kept under the hash of what made them. */
#include <string.h>

#include <wavenn/toolchain.h>

#include "base/file.h"
#include "base/hash.h"
#include "device/device.h"
#include "device/target.h"
#include "provider.h"

enum { LONGEST_VERDICT = 1 << 20 };

/* The model's file goes with `arena`. */
static wn_status write_model(wn_arena *arena, wn_bytes onnx, const char **out_path) {
    WN_TRY(wn_folder_scratch(arena, out_path));
    WN_NEED(*out_path = wn_arena_printf(arena, "%s/subgraph.onnx", *out_path));
    return wn_file_write(*out_path, onnx.data, onnx.size, false);
}

wn_status open_on_cpu(const provider *self, wn_bytes onnx, wavenn_session **out_session) {
    WN_SCRATCH(scratch);
    const char *path;
    WN_TRY(write_model(&scratch, onnx, &path));
    wavenn_session_options options = self->session;
    options.mode = self->session.mode == WAVENN_ORACLE ? WAVENN_ORACLE : WAVENN_CPU;
    return wavenn_session_open(path, &options, out_session);
}

/* A board's name outlasts its driver, and a package is for one driver. */
static wn_status name_device(wn_arena *arena, const provider *self, const char **out_name) {
    const char *name = self->session.device;
    *out_name = name ? name : "";
    if (wn_device_is_simulator(name))
        return WN_OK;
    wn_device *board;
    WN_TRY(wn_device_open(&(wn_device_options){name}, &board));
    *out_name = wn_arena_text(arena, wn_device_runtime(board)->id);
    WN_TRY(wn_device_close(board));
    WN_NEED(*out_name);
    return WN_OK;
}

static wn_status entry_folder(wn_arena *arena, const provider *self, wn_bytes onnx,
                              wn_tensors inputs, const char **out_folder) {
    const char *device;
    WN_TRY(name_device(arena, self, &device));
    char *key =
        wn_arena_printf(arena, "%s %s %s %g", wn_hash(onnx.data, onnx.size).hex,
                        self->target ? self->target : WN_DEFAULT_TARGET, device, self->min_snr);
    for (size_t i = 0; key && i < inputs.count; i++)
        key = wn_arena_printf(arena, "%s %s", key, wn_shape_text(&inputs.items[i].shape).text);
    WN_NEED(key);
    WN_NEED(*out_folder =
                wn_arena_printf(arena, "%s/%s", self->cache, wn_hash(key, strlen(key)).hex));
    return wn_folder_make(*out_folder);
}

static wn_status build(const provider *self, wn_bytes onnx, wn_tensors inputs,
                       const char *package) {
    wn_notice(&self->reporter, "compiling and qualifying %s", package);
    WN_SCRATCH(scratch);
    const char *model;
    WN_TRY(write_model(&scratch, onnx, &model));
    wn_tensor *shapes;
    WN_NEW(&scratch, shapes, inputs.count);
    for (size_t i = 0; i < inputs.count; i++)
        shapes[i] = (wn_tensor){inputs.items[i].name, .shape = inputs.items[i].shape};

    const wavenn_compile_options compile = {sizeof compile,
                                            self->session.device,
                                            self->target,
                                            shapes,
                                            inputs.count,
                                            .force = true,
                                            .reporter = &self->reporter,
                                            .watchdog_seconds = self->session.watchdog_seconds};
    const wavenn_qualify_options qualify = {
        sizeof qualify, self->session.device, .min_snr_db = self->min_snr,
        .reporter = &self->reporter, .watchdog_seconds = self->session.watchdog_seconds};
    WN_TRY(wavenn_compile(model, package, &compile));
    return wavenn_qualify(package, &qualify);
}

/* An entry's verdict is an empty file after success, and else holds the refusal, so that a subgraph
 * that the NPU cannot take costs nothing at the next start either. A fault of the device or the
 * disk says nothing about the subgraph, and is not kept. */
static wn_status settle(wn_arena *arena, const provider *self, wn_bytes onnx, wn_tensors inputs,
                        const char **out_package) {
    WN_SCRATCH(scratch);
    const char *folder, *path;
    WN_TRY(entry_folder(&scratch, self, onnx, inputs, &folder));
    WN_NEED(*out_package = wn_arena_printf(arena, "%s/package", folder));
    WN_TRY(wn_folder_lock(&scratch, folder));
    WN_NEED(path = wn_arena_printf(&scratch, "%s/verdict", folder));
    if (!wn_path_exists(path)) {
        wn_status outcome = build(self, onnx, inputs, *out_package);
        if (wn_is_mishap(outcome) || wavenn_error_code(outcome) > WAVENN_GATE_FAILED ||
            wavenn_error_code(outcome) == WAVENN_USAGE)
            return outcome;
        const char *words = wavenn_error_message(outcome);
        wn_status written = wn_file_write(path, words, strlen(words), false);
        wavenn_error_free(outcome);
        WN_TRY(written);
    }
    wn_bytes verdict;
    WN_TRY(wn_file_read(&scratch, path, LONGEST_VERDICT, &verdict));
    if (verdict.size)
        return wn_fail(WAVENN_UNSUPPORTED, "%s; remove %s to try again", verdict.data, folder);
    return WN_OK;
}

wn_status open_cached(const provider *self, wn_bytes onnx, wn_tensors inputs,
                      wavenn_session **out_session) {
    WN_SCRATCH(scratch);
    const char *package = NULL;
    wn_status status = settle(&scratch, self, onnx, inputs, &package);
    if (!status)
        return wavenn_session_open(package, &self->session, out_session);
    if (self->session.mode == WAVENN_STRICT || wavenn_error_code(status) == WAVENN_USAGE)
        return status;
    wn_notice(&self->reporter, "a subgraph runs on wavenn's CPU engine: %s",
              wavenn_error_message(status));
    wavenn_error_free(status);
    return open_on_cpu(self, onnx, out_session);
}
