#include "package/program_file.h"

#include <string.h>

#include "base/file.h"
#include "package/seal.h"
#include "package/store.h"

#define LARGEST_PLAN ((size_t)INT32_MAX)

static wn_status store_ports(wn_store_writer *writer, const wn_port *ports, wn_value *const *values,
                             size_t count, Wn__Tensor ***out_messages, size_t *out_count) {
    WN_NEW(writer->arena, *out_messages, *out_count = count);
    for (size_t i = 0; i < count; i++) {
        const wn_port *port = &ports[i];
        wn_quant quant = {port->scale != 0, 0, &port->scale, &port->zero_point};
        WN_TRY(wn_store_tensor(writer, (wn_tensor){values[i]->name, port->type, port->shape},
                               &quant, &(*out_messages)[i]));
    }
    return WN_OK;
}

static wn_status store_npu_partition(wn_store_writer *writer, const wn_partition *partition,
                                     Wn__Partition *message) {
    const wn_graph *graph = partition->graph;
    message->plan_sha256 = (char *)partition->plan_sha256.hex;
    WN_TRY(store_ports(writer, partition->inputs, graph->inputs, graph->input_count,
                       &message->inputs, &message->n_inputs));
    WN_TRY(store_ports(writer, partition->outputs, graph->outputs, graph->output_count,
                       &message->outputs, &message->n_outputs));
    uint32_t *numbers, count = 0; /* by the id of a node's first output */
    WN_NEW(writer->arena, numbers, graph->value_count);
    WN_EACH_NODE (node, graph) {
        if (partition->tabled[node->outputs[0]->id])
            WN_APPEND(writer->arena, message->tabled, message->n_tabled, count);
        numbers[node->outputs[0]->id] = count++;
    }
    WN_NEW(writer->arena, message->calls, message->n_calls = partition->call_count);
    for (size_t i = 0; i < partition->call_count; i++)
        message->calls[i] = numbers[partition->call_nodes[i]->outputs[0]->id];
    return WN_OK;
}

static wn_status store_placements(wn_arena *arena, const wn_program *program,
                                  Wn__Program *message) {
    WN_NEW(arena, message->placements, message->n_placements = program->placement_count);
    for (size_t i = 0; i < program->placement_count; i++) {
        const wn_placement *place = &program->placements[i];
        WN_NEW_STORED(arena, message->placements[i], placement);
        message->placements[i]->partition = (uint32_t)place->partition;
        message->placements[i]->reason = (char *)place->reason;
        message->placements[i]->by_choice = place->by_choice;
        message->placements[i]->arithmetic = place->arithmetic;
    }
    return WN_OK;
}

wn_status wn_program_store(const wn_program *program, const wn_model *model, const char *folder,
                           wn_digest *out_digest) {
    WN_SCRATCH(scratch);
    wn_store_writer writer = {&scratch, model->store->data};
    Wn__Program message = WN__PROGRAM__INIT;
    WN_TRY(wn_store_graph(&writer, program->graph, &message.graph));
    WN_TRY(store_placements(&scratch, program, &message));
    WN_NEW(&scratch, message.partitions, message.n_partitions = program->partition_count);
    for (size_t i = 0, nbg = 0; i < program->partition_count; i++) {
        const wn_partition *partition = &program->partitions[i];
        const char *path;
        WN_NEW_STORED(&scratch, message.partitions[i], partition);
        if (!partition->on_npu)
            continue;
        WN_TRY(store_npu_partition(&writer, partition, message.partitions[i]));
        WN_NEED(path = wn_arena_printf(&scratch, "%s/" WN_PLAN_FILE, folder, nbg++));
        WN_TRY(wn_file_write(path, partition->plan.data, partition->plan.size, false));
    }
    Wn__File file = WN__FILE__INIT;
    file.content_case = WN__FILE__CONTENT_PROGRAM;
    file.program = &message;
    return wn_store_write(&writer, &file, model->sha256, folder, WN_PROGRAM, out_digest);
}

static wn_status load_ports(const wn_store *store, Wn__Tensor *const *messages, size_t stored_count,
                            wn_value *const *values, size_t count, wn_port **out_ports) {
    WN_SOUND(stored_count == count, "its ports are not those of its nodes");
    WN_NEW(store->arena, *out_ports, count);
    for (size_t i = 0; i < count; i++) {
        wn_tensor port;
        wn_quant quant;
        WN_TRY(wn_stored_tensor(store, messages[i], &port, &quant));
        WN_SOUND(strcmp(port.name, values[i]->name) == 0 && quant.count < 2 &&
                     wn_shape_count(&port.shape) == wn_shape_count(&values[i]->shape),
                 "its port '%s' does not fit the value '%s'", port.name, values[i]->name);
        (*out_ports)[i] = (wn_port){port.type, port.shape, quant.count ? quant.scales[0] : 0,
                                    quant.count ? quant.zero_points[0] : 0};
    }
    return WN_OK;
}

static wn_status load_calls(wn_arena *arena, const Wn__Partition *message,
                            wn_partition *partition) {
    WN_SCRATCH(scratch);
    const wn_node **nodes = NULL;
    size_t count = 0;
    WN_EACH_NODE (node, partition->graph) {
        WN_SOUND(node->outputs[0], "node '%s' lacks its first output", node->name);
        WN_APPEND(&scratch, nodes, count, node);
    }
    WN_NEW(arena, partition->call_nodes, partition->call_count = message->n_calls);
    for (size_t i = 0; i < message->n_calls; i++) {
        WN_SOUND(message->calls[i] < count, "a call is made for no node");
        partition->call_nodes[i] = nodes[message->calls[i]];
    }
    WN_NEW(arena, partition->tabled, partition->graph->value_count);
    for (size_t i = 0; i < message->n_tabled; i++) {
        WN_SOUND(message->tabled[i] < count, "a table holds no such node");
        partition->tabled[nodes[message->tabled[i]]->outputs[0]->id] = true;
    }
    return WN_OK;
}

static wn_status load_partition(const wn_store *store, const Wn__Partition *message,
                                wn_partition *partition) {
    const wn_graph *graph = partition->graph;
    if (!partition->on_npu)
        return WN_OK;
    WN_SOUND(message->plan_sha256 && strlen(message->plan_sha256) + 1 == sizeof(wn_digest),
             "it names no plan");
    memcpy(partition->plan_sha256.hex, message->plan_sha256, sizeof(wn_digest));
    WN_TRY(load_ports(store, message->inputs, message->n_inputs, graph->inputs, graph->input_count,
                      &partition->inputs));
    WN_TRY(load_ports(store, message->outputs, message->n_outputs, graph->outputs,
                      graph->output_count, &partition->outputs));
    return load_calls(store->arena, message, partition);
}

static wn_status load_placements(wn_arena *arena, const Wn__Program *message, wn_program *program) {
    size_t count = message->n_placements, *written; /* a value's partition, by its id */
    WN_NEW(arena, program->placements, count);
    WN_NEW(arena, written, program->graph->value_count);
    WN_EACH_NODE (node, program->graph) {
        WN_SOUND(program->placement_count < count, "node '%s' is not placed", node->name);
        const Wn__Placement *stored = message->placements[program->placement_count];
        WN_SOUND(stored->partition < message->n_partitions, "node '%s' is in no partition",
                 node->name);
        for (size_t i = 0; i < node->input_count; i++)
            WN_SOUND(!node->inputs[i] || written[node->inputs[i]->id] <= stored->partition,
                     "node '%s' runs before its inputs are there", node->name);
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                written[node->outputs[i]->id] = stored->partition;
        program->placements[program->placement_count++] = (wn_placement){
            node, stored->partition, stored->reason, stored->by_choice, stored->arithmetic};
    }
    WN_SOUND(program->placement_count == count, "it places more nodes than it has");
    return WN_OK;
}

static wn_status load_program(const wn_store *store, wn_program *program) {
    WN_SOUND(store->file->content_case == WN__FILE__CONTENT_PROGRAM, "it holds no program");
    const Wn__Program *message = store->file->program;
    WN_TRY(wn_stored_graph(store, message->graph, &program->graph));
    WN_SOUND(wn_same_ports(program->graph, program->source) &&
                 program->graph->source_count == program->source->source_count,
             "its inputs, outputs and sources are not the model's");
    for (size_t i = 0; i < program->graph->output_count; i++)
        WN_SOUND(!program->graph->outputs[i]->data, "no node computes output %zu", i);
    WN_TRY(load_placements(store->arena, message, program));
    program->partition_count = message->n_partitions;
    WN_TRY(wn_program_divide(store->arena, program));
    for (size_t i = 0; i < program->partition_count; i++)
        WN_TRY(wn_context(load_partition(store, message->partitions[i], &program->partitions[i]),
                          "partition %zu", i));
    return WN_OK;
}

wn_status wn_program_load(wn_arena *arena, const char *folder, const char *sha256,
                          const wn_model *model, const wn_target *target,
                          wn_program **out_program) {
    wn_store store;
    WN_TRY(wn_store_read(arena, folder, WN_PROGRAM, sha256, &store));
    if (strcmp(store.file->parent_sha256, model->sha256) != 0)
        return wn_seal_broken("the NBGs in %s were not compiled from this package's model", folder);
    store.model_data = model->store->data;
    WN_NEW(arena, *out_program, 1);
    **out_program = (wn_program){target, model->graph};
    return wn_context(load_program(&store, *out_program), "%s", store.path);
}

wn_status wn_program_load_plans(wn_arena *arena, const char *folder, wn_program *program) {
    for (size_t i = 0, nbg = 0; i < program->partition_count; i++) {
        wn_partition *partition = &program->partitions[i];
        const char *path;
        if (!partition->on_npu)
            continue;
        WN_NEED(path = wn_arena_printf(arena, "%s/" WN_PLAN_FILE, folder, nbg++));
        WN_TRY(wn_file_read(arena, path, LARGEST_PLAN, &partition->plan));
        WN_TRY(wn_check_digest(path, wn_hash(partition->plan.data, partition->plan.size),
                               partition->plan_sha256.hex));
    }
    return WN_OK;
}
