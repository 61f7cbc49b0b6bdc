#include "session/carry.h"

#include <string.h>

#include "session/inputs.h"
#include "session/state.h"

typedef struct {
    size_t input, output; /* of the graph */

    /* If a worker keeps it: its form, and the batch's pointers to its two copies. */
    const wn_port *port;
    void **read, **written;
} state;

/* Where the kept states are. Nothing is moved before the next run, since the evidence of the last
 * one may still be asked for. */
typedef enum { AMONG_INPUTS, IN_READ_COPIES, IN_WRITTEN_COPIES } whereabouts;

struct wn_carry {
    wavenn_session *session;
    wn_tensors inputs;
    state *states;
    size_t state_count;

    wn_batch *batch;   /* the session owns it; NULL if no state is kept */
    wn_tensors given;  /* the inputs but for the kept states */
    wn_tensors places; /* of those, in the batch's frame */
    whereabouts kept;
};

static size_t count_named(wn_value *const *values, size_t count, const char *name,
                          size_t *out_index) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (strcmp(values[i]->name, name) == 0) {
            found++;
            *out_index = i;
        }
    return found;
}

/* By partitions, and by the caller. */
static size_t count_reads(const wn_program *program, const char *name) {
    size_t index;
    size_t reads = count_named(program->graph->outputs, program->graph->output_count, name, &index);
    for (size_t i = 0; i < program->partition_count; i++) {
        const wn_graph *graph = program->partitions[i].graph;
        reads += count_named(graph->inputs, graph->input_count, name, &index);
    }
    return reads;
}

static size_t size_of(const wn_port *port) {
    return wn_shape_count(&port->shape) * wn_type_size(port->type);
}

/* Whether the host would hand back the very bytes that it got. */
static bool comes_back_unchanged(const wn_value *value, const wn_port *from, const wn_port *to) {
    return wn_type_is_float(value->type) && from->type == WAVENN_F16 && to->type == WAVENN_F16 &&
           size_of(from) == size_of(to);
}

static void find_ports(const wn_program *program, const wn_batch *batch, state *next) {
    const wn_value *input = program->graph->inputs[next->input];
    const wn_value *output = program->graph->outputs[next->output];
    if (input->type != output->type || count_reads(program, input->name) != 1 ||
        count_reads(program, output->name) != 1)
        return;
    for (size_t i = 0, read = 0, written = 0; i < program->partition_count; i++) {
        const wn_partition *partition = &program->partitions[i];
        const wn_graph *graph = partition->graph;
        if (partition->on_npu &&
            count_named(graph->inputs, graph->input_count, input->name, &read) &&
            count_named(graph->outputs, graph->output_count, output->name, &written) &&
            comes_back_unchanged(input, &partition->outputs[written], &partition->inputs[read]))
            *next = (state){next->input, next->output, &partition->inputs[read],
                            &batch->raw_inputs[i][read], &batch->raw_outputs[i][written]};
    }
}

static size_t room_of(const state *next) {
    enum { ALIGNMENT = 64 };
    return next->port ? (size_of(next->port) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : 0;
}

static bool is_kept(const wn_carry *carry, size_t input) {
    for (size_t i = 0; i < carry->state_count; i++)
        if (carry->states[i].input == input)
            return carry->states[i].port;
    return false;
}

static wn_status list_given(wn_arena *owner, wn_carry *carry) {
    const wn_tensor *places = carry->batch->frames->inputs.items;
    for (size_t i = 0; i < carry->inputs.count; i++) {
        if (is_kept(carry, i))
            continue;
        WN_APPEND(owner, carry->given.items, carry->given.count, carry->inputs.items[i]);
        WN_APPEND(owner, carry->places.items, carry->places.count, places[i]);
    }
    return WN_OK;
}

/* The batch and its memory are the session's, whose evidence may be asked for after the stream has
 * gone. */
static wn_status keep_states(wn_arena *owner, wn_carry *carry) {
    wavenn_session *session = carry->session;
    wn_batch *batch;
    WN_NEW(&session->arena, batch, 1);
    WN_TRY(wn_batch_create(&session->arena, session->npu.pipeline, 1, batch));
    size_t size = 0;
    for (size_t i = 0; i < carry->state_count; i++) {
        find_ports(session->npu.program, batch, &carry->states[i]);
        size += room_of(&carry->states[i]);
    }
    if (size)
        WN_TRY(
            wn_network_share(session->npu.networks[0], &session->arena, 2 * size, &batch->shared));
    uint8_t *place = batch->shared.data;
    if (!place)
        return WN_OK;
    for (size_t i = 0; i < carry->state_count; i++) {
        const state *next = &carry->states[i];
        if (next->port) {
            *next->read = place;
            *next->written = place + size;
            place += room_of(next);
            session->ledger.kept_states++;
        }
    }
    carry->batch = batch;
    return list_given(owner, carry);
}

wn_status wn_carry_create(wn_arena *owner, const wn_graph *graph, const wn_stream_layout *layout,
                          wavenn_session *session, wn_tensors inputs, wn_carry **out_carry) {
    wn_carry *carry;
    WN_NEW(owner, carry, 1);
    *carry = (wn_carry){session, inputs};
    for (size_t output = 0, input = 0; output < graph->output_count; output++) {
        if (layout->outputs[output].role != WN_PORT_STATE)
            continue;
        while (layout->inputs[input].role != WN_PORT_STATE)
            input++;
        state added = {input++, output};
        WN_APPEND(owner, carry->states, carry->state_count, added);
    }
    *out_carry = carry;
    bool has_device = session->on_npu && !session->finished;
    return carry->state_count && has_device ? keep_states(owner, carry) : WN_OK;
}

void wn_carry_reset(wn_carry *carry) {
    for (size_t i = 0; i < carry->state_count; i++) {
        const wn_tensor *input = &carry->inputs.items[carry->states[i].input];
        memset(input->data, 0, wn_tensor_bytes(input));
    }
    carry->kept = AMONG_INPUTS;
}

static void take(const wn_carry *carry, const state *next, const wn_tensor *value) {
    wn_tensors_assign((wn_tensors){&carry->inputs.items[next->input], 1}, value);
}

void wn_carry_fetch(wn_carry *carry) {
    if (carry->kept == AMONG_INPUTS)
        return;
    const wn_frame *frame = carry->batch->frames;
    wn_pipeline_fetch(carry->session->npu.pipeline, carry->batch);
    for (size_t i = 0; i < carry->state_count; i++) {
        const state *next = &carry->states[i];
        if (next->port)
            take(carry, next,
                 carry->kept == IN_READ_COPIES ? &frame->inputs.items[next->input]
                                               : &frame->outputs.items[next->output]);
    }
}

/* While the NPU runs, states are among the inputs only as the zeros of a reset. */
static void move_to_read_copies(wn_carry *carry) {
    for (size_t i = 0; i < carry->state_count; i++) {
        const state *next = &carry->states[i];
        if (next->port && carry->kept == AMONG_INPUTS)
            memset(*next->read, 0, size_of(next->port));
        if (next->port && carry->kept == IN_WRITTEN_COPIES) {
            void *spare = *next->read;
            *next->read = *next->written;
            *next->written = spare;
        }
    }
    carry->kept = IN_READ_COPIES;
}

static wn_status run_with_kept_states(wn_carry *carry, const wn_tensor **out_outputs) {
    wavenn_session *session = carry->session;
    wn_tensors ordered;
    WN_TRY(wn_session_accept(session, carry->places, carry->given.items, carry->given.count,
                             &ordered));
    wn_tensors_assign(carry->places, ordered.items);
    move_to_read_copies(carry);
    WN_TRY(wn_session_run_frame(session, carry->batch));
    carry->kept = session->on_npu ? IN_WRITTEN_COPIES : AMONG_INPUTS;
    *out_outputs = session->last_outputs.items;
    return WN_OK;
}

static wn_status run_with_all_inputs(wn_carry *carry, const wn_tensor **out_outputs) {
    wn_carry_fetch(carry); /* another stream may have made the session leave the NPU */
    carry->kept = AMONG_INPUTS;
    size_t count;
    return wavenn_session_run(carry->session, carry->inputs.items, carry->inputs.count, out_outputs,
                              &count);
}

wn_status wn_carry_run(wn_carry *carry, const wn_tensor **out_outputs) {
    WN_TRY(carry->batch && carry->session->on_npu ? run_with_kept_states(carry, out_outputs)
                                                  : run_with_all_inputs(carry, out_outputs));
    for (size_t i = 0; i < carry->state_count; i++) {
        const state *next = &carry->states[i];
        if (!next->port || carry->kept == AMONG_INPUTS)
            take(carry, next, &(*out_outputs)[next->output]);
    }
    return WN_OK;
}
