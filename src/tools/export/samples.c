/* The file is an .npz of all runs' tensors in turn, whose names are their numbers. */
#include "tools/export/samples.h"

#include <string.h>
#include <sys/stat.h>

#include "device/nbg.h"
#include "media/npz.h"
#include "session/inputs.h"

/* A first run is kept whatever its size. */
enum { MOST_SAMPLES = 16, MOST_BYTES = 8 << 20 };

enum { MOST_KEPT_BYTES = 256 << 20 }; /* of all qualifications together */

size_t wn_first_npu_partition(const wn_program *program) {
    size_t index = 0;
    while (index < program->partition_count && !program->partitions[index].on_npu)
        index++;
    return index;
}

static wn_status nbg_ports(wn_arena *arena, const wn_nbg *nbg, bool are_inputs,
                           wn_tensors *out_ports) {
    out_ports->count = are_inputs ? nbg->input_count : nbg->output_count;
    WN_NEW(arena, out_ports->items, out_ports->count);
    for (size_t i = 0; i < out_ports->count; i++) {
        wn_port port = wn_nbg_tensor_at(nbg, are_inputs ? i : nbg->input_count + i).port;
        const char *name = wn_arena_printf(arena, "%s%zu", are_inputs ? "input" : "output", i);
        WN_NEED(name);
        out_ports->items[i] = (wn_tensor){name, port.type, port.shape};
    }
    return WN_OK;
}

/* A sample with no data. */
static wn_status describe(wn_arena *arena, const wn_build *build, const wn_program *program,
                          wn_sample *out_sample) {
    wn_nbg nbg;
    WN_TRY(wn_nbg_admit(build->nbgs->bytes, program->target->product_id, &nbg));
    WN_TRY(wn_input_ports(arena, program->graph, &out_sample->sides[WN_MODEL_INPUTS]));
    WN_TRY(wn_output_ports(arena, program->graph, &out_sample->sides[WN_MODEL_OUTPUTS]));
    WN_TRY(nbg_ports(arena, &nbg, true, &out_sample->sides[WN_NBG_INPUTS]));
    return nbg_ports(arena, &nbg, false, &out_sample->sides[WN_NBG_OUTPUTS]);
}

static size_t bytes_of(const wn_sample *sample) {
    size_t bytes = 0;
    for (const wn_tensors *side = sample->sides; side < sample->sides + WN_SAMPLE_SIDES; side++)
        for (size_t i = 0; i < side->count; i++)
            bytes += wn_tensor_bytes(&side->items[i]);
    return bytes;
}

static wn_status append_run(wn_arena *arena, const wn_sample *form, const wn_batch *batch,
                            size_t partition, size_t run, wn_tensors *all) {
    for (int side = 0; side < WN_SAMPLE_SIDES; side++)
        for (size_t i = 0, count = form->sides[side].count; i < count; i++) {
            wn_tensor tensor = form->sides[side].items[i];
            WN_NEED(tensor.name = wn_arena_printf(arena, "%zu", all->count));
            tensor.data = side == WN_MODEL_INPUTS    ? batch->frames[run].inputs.items[i].data
                          : side == WN_MODEL_OUTPUTS ? batch->frames[run].outputs.items[i].data
                          : side == WN_NBG_INPUTS    ? batch->raw_inputs[partition][run * count + i]
                                                  : batch->raw_outputs[partition][run * count + i];
            WN_APPEND(arena, all->items, all->count, tensor);
        }
    return WN_OK;
}

static wn_status path_of(wn_arena *arena, const char *sha256, const char **out_path) {
    const char *name = wn_arena_printf(arena, "samples/%s.npz", sha256);
    WN_NEED(name);
    return wn_home_path(arena, name, out_path);
}

/* Removes the oldest file while there are too many bytes. */
static wn_status make_room(const char *folder) {
    for (;;) {
        WN_SCRATCH(scratch);
        wn_paths files;
        WN_TRY(wn_folder_list(&scratch, folder, &files.items, &files.count));
        const char *oldest = NULL;
        time_t earliest = 0;
        off_t bytes = 0;
        for (size_t i = 0; i < files.count; i++) {
            struct stat facts;
            if (stat(files.items[i], &facts) != 0)
                continue;
            bytes += facts.st_size;
            if (!oldest || facts.st_mtime < earliest)
                oldest = files.items[i], earliest = facts.st_mtime;
        }
        if (bytes <= MOST_KEPT_BYTES)
            return WN_OK;
        WN_TRY(wn_path_remove(oldest));
    }
}

static wn_status store(wn_bytes file, const char *sha256) {
    WN_SCRATCH(scratch);
    const char *folder, *path;
    WN_TRY(wn_home_path(&scratch, "samples", &folder));
    WN_TRY(path_of(&scratch, sha256, &path));
    WN_TRY(wn_folder_make(folder));
    if (chmod(folder, S_IRWXU) != 0)
        return wn_fail_errno("cannot make %s private", folder);
    WN_TRY(make_room(folder));
    return wn_file_write(path, file.data, file.size, true);
}

wn_status wn_samples_keep(const wn_build *build, const wn_program *program, const wn_batch *batch,
                          json_t *receipt, const wavenn_reporter *reporter) {
    WN_SCRATCH(scratch);
    if (build->nbg_count != 1)
        return WN_OK;
    wn_sample form;
    wn_tensors all = {0};
    wn_bytes file;
    WN_TRY(describe(&scratch, build, program, &form));
    size_t count = WN_MIN(batch->count, WN_MIN(MOST_SAMPLES, 1 + MOST_BYTES / bytes_of(&form)));
    for (size_t run = 0; run < count; run++)
        WN_TRY(append_run(&scratch, &form, batch, wn_first_npu_partition(program), run, &all));
    WN_TRY(wn_npz_encode(&scratch, all, &file));
    wn_digest digest = wn_hash(file.data, file.size);
    WN_TRY(wn_json_set(receipt, "samples_sha256", json_string(digest.hex)));
    wn_status trouble = store(file, digest.hex);
    if (!trouble || wavenn_error_code(trouble) == WAVENN_NO_MEMORY)
        return trouble;
    wn_notice(reporter, "the inputs are not kept for `wavenn export`: %s",
              wavenn_error_message(trouble));
    wavenn_error_free(trouble);
    return WN_OK;
}

/* Takes one run's tensors off `rest`. */
static wn_status take_run(wn_arena *arena, const wn_sample *form, wn_tensors *rest,
                          wn_sample *out_sample) {
    for (int side = 0; side < WN_SAMPLE_SIDES; side++) {
        wn_tensors *taken = &out_sample->sides[side];
        for (size_t i = 0; i < form->sides[side].count; i++, rest->items++, rest->count--) {
            wn_tensor tensor = form->sides[side].items[i];
            if (!rest->count || rest->items->type != tensor.type ||
                !wn_shape_equal(&rest->items->shape, &tensor.shape))
                return wn_seal_broken("its tensors are not those of the build");
            tensor.data = rest->items->data;
            WN_APPEND(arena, taken->items, taken->count, tensor);
        }
    }
    return WN_OK;
}

wn_status wn_samples_read(wn_arena *arena, const wn_build *build, const wn_program *program,
                          const wn_receipt *receipt, wn_samples *out_samples) {
    const char *sealed = wn_field(receipt->document, "samples_sha256"), *path;
    *out_samples = (wn_samples){0};
    if (!*sealed || sealed[strspn(sealed, "0123456789abcdef")])
        return WN_OK;
    WN_TRY(path_of(arena, sealed, &path));
    if (!wn_path_exists(path))
        return WN_OK;
    wn_bytes file;
    wn_tensors rest;
    wn_sample form;
    WN_TRY(wn_file_read(arena, path, WN_LARGEST_PACKAGE_FILE, &file));
    WN_TRY(wn_check_digest(path, wn_hash(file.data, file.size), sealed));
    WN_TRY(wn_context(wn_npz_decode(arena, file, &rest), "%s", path));
    WN_TRY(describe(arena, build, program, &form));
    while (rest.count) {
        wn_sample next = {0};
        WN_TRY(wn_context(take_run(arena, &form, &rest, &next), "%s", path));
        WN_APPEND(arena, out_samples->items, out_samples->count, next);
    }
    return WN_OK;
}
