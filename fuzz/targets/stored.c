/* The input is a bundle of model.pb, model.bin, program.pb and program.bin. Their hashes are made
 * to fit, as anyone could, and what loads is run as a session would run it. */
#include <string.h>

#include "base/file.h"
#include "fuzz.h"
#include "messages.h"
#include "package/program_file.h"
#include "package/store.h"
#include "session/reference.h"
#include "session/rounding.h"
#include "session/sequence.h"
#include "session/session.h"

enum { MOST_DRAINS = 8, MOST_FRAMES = 64 };

static const char SOURCE[] = "source";

static wn_bytes member(wn_members files, const char *name, const char *ending) {
    for (size_t i = 0; i < files.count; i++)
        if (strncmp(files.items[i].name, name, strlen(name)) == 0 &&
            strcmp(files.items[i].name + strlen(name), ending) == 0)
            return files.items[i].bytes;
    return (wn_bytes){(const uint8_t *)""};
}

/* Of two fields with one number, the later counts. */
static wn_status write_pair(wn_arena *arena, wn_members files, const char *folder, const char *name,
                            const char *parent, wn_digest *out_digest) {
    wn_bytes messages = member(files, name, ".pb"), data = member(files, name, ".bin");
    const char *path, *hashes;
    uint8_t *sealed;
    WN_NEED(hashes = wn_arena_printf(arena, "\x12%c%s\x1a\x40%s", (int)strlen(parent), parent,
                                     wn_hash(data.data, data.size).hex));
    size_t size = messages.size + strlen(hashes);
    WN_NEW(arena, sealed, size);
    memcpy(mempcpy(sealed, messages.data, messages.size), hashes, size - messages.size);
    *out_digest = wn_hash(sealed, size);
    WN_NEED(path = wn_arena_printf(arena, "%s/%s.pb", folder, name));
    WN_TRY(fuzz_write(path, (wn_bytes){sealed, size}));
    WN_NEED(path = wn_arena_printf(arena, "%s/%s.bin", folder, name));
    return fuzz_write(path, data);
}

static wn_status stream(wn_arena *arena, const wn_graph *graph) {
    wavenn_session *session;
    wavenn_session_options on_cpu = {sizeof on_cpu, WAVENN_CPU};
    wn_stream_layout layout;
    wn_sequence *sequence;
    const float **frames;
    float *frame;
    WN_NEW(arena, frame, FUZZ_MOST_ELEMENTS);
    WN_NEW(arena, frames, graph->input_count);
    for (size_t i = 0; i < graph->input_count; i++)
        frames[i] = frame;
    WN_TRY(wn_session_open_graph(arena, graph, NULL, &on_cpu, &session));
    WN_TRY(wn_stream_layout_of(arena, graph, (wn_time_axes){0}, &layout));
    WN_TRY(wn_sequence_create(arena, graph, &layout, session, &sequence));
    bool ran = true;
    int64_t pushes = WN_MIN(layout.frames + 1, MOST_FRAMES);
    for (int64_t step = 0; ran && step < pushes + MOST_DRAINS; step++) {
        WN_TRY(step < pushes ? wn_sequence_push(sequence, frames)
                             : wn_sequence_drain(sequence, &ran));
        for (size_t i = 0; i < graph->output_count; i++)
            while (wn_sequence_pull(sequence, i, frame))
                continue;
    }
    return WN_OK;
}

static wn_status run_graph(wn_arena *arena, const wn_graph *graph) {
    if (!graph || !fuzz_is_small(graph))
        return WN_OK;
    WN_TRY(fuzz_run(arena, graph));
    return wn_graph_streams(graph) ? stream(arena, graph) : WN_OK;
}

static wn_status run_program(wn_arena *arena, const wn_program *program) {
    wn_tensors inputs, outputs;
    wn_reference reference;
    WN_TRY(wn_dismiss(wn_program_check_strict(program)));
    if (!fuzz_is_small(program->graph) || !fuzz_is_small(program->source))
        return WN_OK;
    for (size_t i = 0; i < program->partition_count; i++) {
        const wn_partition *partition = &program->partitions[i];
        WN_TRY(fuzz_inputs(arena, partition->graph, &inputs));
        WN_TRY(partition->on_npu
                   ? wn_rounded_run(arena, partition, 1, inputs, WN_AS_NPU, 0, &outputs)
                   : fuzz_run(arena, partition->graph));
    }
    WN_TRY(fuzz_inputs(arena, program->source, &inputs));
    return wn_reference_create(arena, program->source, program, inputs, &reference);
}

wn_status fuzz(wn_arena *arena, wn_bytes input) {
    wn_members files;
    const char *folder;
    wn_digest model_digest, program_digest;
    wn_model model;
    wn_program *program;
    WN_TRY(fuzz_unbundle(arena, input, &files));
    WN_TRY(wn_folder_scratch(arena, &folder));
    WN_TRY(write_pair(arena, files, folder, WN_MODEL, SOURCE, &model_digest));
    WN_TRY(wn_model_load(arena, folder, model_digest.hex, SOURCE, &model));
    WN_TRY(run_graph(arena, model.graph));
    WN_TRY(wn_model_load_twin(arena, &model, &model.twin));
    WN_TRY(run_graph(arena, model.twin));
    WN_TRY(write_pair(arena, files, folder, WN_PROGRAM, model_digest.hex, &program_digest));
    WN_TRY(wn_program_load(arena, folder, program_digest.hex, &model, NULL, &program));
    return run_program(arena, program);
}

/* Gives the new size, which is 0 if the change does not fit. */
static wn_status change_in_place(uint8_t *data, size_t size, size_t room, wn_random *random,
                                 size_t *out_size) {
    WN_SCRATCH(scratch);
    wn_members files;
    WN_TRY(fuzz_unbundle(&scratch, (wn_bytes){data, size}, &files));
    wn_bytes old = member(files, wn_random_bits(random) % 2 ? WN_MODEL : WN_PROGRAM, ".pb");
    wn_bytes changed = old;
    WN_TRY(fuzz_change_fields(&scratch, random, &changed));
    if (size - old.size + changed.size > room)
        return WN_OK;
    uint8_t *start = data + (old.data - data);
    memmove(start + changed.size, start + old.size, size - old.size - (size_t)(start - data));
    memcpy(start, changed.data, changed.size);
    *out_size = size - old.size + changed.size;
    return WN_OK;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
__attribute__((visibility("default"))) size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                                                      size_t room, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    wn_random random = {seed};
    size_t changed = 0;
    if (seed % 4)
        wavenn_error_free(change_in_place(data, size, room, &random, &changed));
    return changed ? changed : LLVMFuzzerMutate(data, size, room);
}
