#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/passes/specialise.h"
#include "compiler/pipeline.h"
#include "cpu/engine.h"
#include "graph/infer.h"
#include "graph/verify.h"
#include "oracle/oracle.h"

enum { OPEN_DIMENSION = 4, MOST_MACS = 1 << 18 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    WN_SCRATCH(arena);
    wn_status status = fuzz(&arena, (wn_bytes){data, size});
    if (wavenn_error_code(status) == WAVENN_INTERNAL) {
        fprintf(stderr, "%s\n", wavenn_error_message(status));
        abort();
    }
    wavenn_error_free(status);
    return 0;
}

wn_status fuzz_unbundle(wn_arena *arena, wn_bytes bundle, wn_members *out_files) {
    static const char mark[] = "\n=file=";
    const uint8_t *end = bundle.data + bundle.size;
    const uint8_t *next = memmem(bundle.data, bundle.size, mark, strlen(mark));
    *out_files = (wn_members){0};
    while (next) {
        const uint8_t *name = next + strlen(mark), *body = memchr(name, '\n', end - name);
        if (!body)
            break;
        body++;
        next = memmem(body, end - body, mark, strlen(mark));
        wn_member file = {wn_arena_printf(arena, "%.*s", (int)(body - name - 1), name),
                          {body, (next ? next : end) - body}};
        WN_NEED(file.name);
        if (file.name[0] &&
            strspn(file.name, "abcdefghijklmnopqrstuvwxyz0123456789_-./") == strlen(file.name) &&
            !strstr(file.name, ".."))
            WN_APPEND(arena, out_files->items, out_files->count, file);
    }
    return WN_OK;
}

wn_status fuzz_write(const char *path, wn_bytes bytes) {
    FILE *file = fopen(path, "wb");
    bool is_written = file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
    return file && fclose(file) == 0 && is_written ? WN_OK : wn_fail_errno("cannot write %s", path);
}

bool fuzz_is_small(const wn_graph *graph) {
    for (size_t i = 0; i < graph->value_count; i++)
        if (wn_shape_count(&graph->values[i]->shape) > FUZZ_MOST_ELEMENTS)
            return false;
    for (const wn_node *node = graph->first; node; node = node->next)
        if (wn_node_macs(node) > MOST_MACS)
            return false;
    return true;
}

wn_status fuzz_inputs(wn_arena *arena, const wn_graph *model, wn_tensors *out_inputs) {
    *out_inputs = (wn_tensors){0};
    for (size_t i = 0; i < model->input_count; i++) {
        wn_tensor input = wn_value_tensor(model->inputs[i]);
        input.shape.rank = WN_MAX(input.shape.rank, 0);
        for (int axis = 0; axis < input.shape.rank; axis++)
            if (input.shape.dims[axis] < 0)
                input.shape.dims[axis] = OPEN_DIMENSION;
        WN_TRY(wn_shape_check(&input.shape));
        if (wn_shape_count(&input.shape) <= FUZZ_MOST_ELEMENTS)
            WN_TRY(wn_tensor_alloc(arena, &input));
        for (size_t j = 0; input.data && j < wn_shape_count(&input.shape); j++)
            wn_element_store(input.type, input.data, j, (double)(j % 2));
        WN_APPEND(arena, out_inputs->items, out_inputs->count, input);
    }
    return WN_OK;
}

wn_status fuzz_run(wn_arena *arena, const wn_graph *graph) {
    wn_tensors inputs, outputs;
    wn_cpu *cpu;
    WN_TRY(fuzz_inputs(arena, graph, &inputs));
    WN_TRY(wn_oracle_run(arena, graph, inputs, &outputs));
    WN_TRY(wn_cpu_create(arena, graph, (wn_cpu_options){0}, &cpu));
    for (size_t i = 0; i < inputs.count; i++)
        memcpy(wn_cpu_inputs(cpu).items[i].data, inputs.items[i].data,
               wn_tensor_bytes(&inputs.items[i]));
    return wn_cpu_run(cpu);
}

wn_status fuzz_exercise(wn_arena *arena, const wn_graph *model) {
    wn_tensors inputs;
    wn_graph *graph;
    WN_TRY(fuzz_inputs(arena, model, &inputs));
    WN_TRY(wn_specialise(arena, model, inputs, &graph));
    WN_TRY(wn_graph_verify(graph));
    if (!fuzz_is_small(graph))
        return WN_OK;
    WN_TRY(fuzz_run(arena, graph));

    const wn_target *target;
    wn_fitted fitted;
    wn_program *program;
    WN_TRY(wn_target_find("wave", &target));
    WN_TRY(wn_passes_fit(&(wn_passes){target}, arena, graph, (wn_fit){true, true}, &fitted));
    return wn_program_build(arena, &fitted, &program);
}
