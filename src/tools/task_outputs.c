#include "tools/task_outputs.h"

#include "compiler/quantise/scores.h"
#include "oracle/oracle.h"
#include "session/inputs.h"

static bool has_scores(const wn_graph *graph, const char *output) {
    const wn_value *value = wn_is_output(graph, output) ? wn_graph_find(graph, output) : NULL;
    return value && wn_scores_behind(value) != value;
}

/* The partition that computes an output from its scores, or NULL. */
static const wn_partition *softmax_partition(const wn_program *program, const char *output) {
    for (size_t i = 0; i < program->partition_count; i++)
        if (!program->partitions[i].on_npu && has_scores(program->partitions[i].graph, output))
            return &program->partitions[i];
    return NULL;
}

bool wn_both_have_scores(const wn_graph *source, const wn_program *program) {
    bool any = false;
    for (size_t i = 0; i < source->output_count; i++) {
        const char *name = source->outputs[i]->name;
        bool has = has_scores(source, name);
        if (has != (softmax_partition(program, name) != NULL) ||
            has != has_scores(program->source, name))
            return false;
        any |= has;
    }
    return any;
}

wn_status wn_graph_scores(wn_arena *arena, const wn_graph *graph, wn_tensors inputs,
                          wn_tensors *out_scores) {
    wn_graph *bare;
    WN_TRY(wn_graph_clone(arena, graph, &bare));
    wn_skip_final_softmax(bare);
    return wn_oracle_run(arena, bare, inputs, out_scores);
}

wn_status wn_frame_scores(wn_arena *arena, const wn_program *program, const wn_frame *frame,
                          wn_tensors *out_scores) {
    WN_TRY(wn_tensors_copy(arena, frame->outputs, out_scores));
    for (size_t i = 0; i < out_scores->count; i++) {
        wn_tensor *output = &out_scores->items[i];
        const wn_partition *partition = softmax_partition(program, output->name);
        wn_tensors scores;
        if (!partition)
            continue;
        WN_TRY(wn_graph_scores(arena, partition->graph, frame->values, &scores));
        *output = *wn_tensors_find(scores, output->name);
    }
    return WN_OK;
}
