#include "package/model.h"

#include <string.h>

#include "graph/tail.h"
#include "package/seal.h"
#include "package/store.h"

static wn_status store_role(wn_store_writer *writer, const wn_source_role *role,
                            Wn__Layer **out_message) {
    Wn__Layer *message;
    WN_NEW_STORED(writer->arena, message, layer);
    *out_message = message;
    message->reads = role->reads;
    message->n_reads = role->read_count;
    message->macs = role->macs;
    return role->output.name ? wn_store_tensor(writer, role->output, NULL, &message->output)
                             : WN_OK;
}

static wn_status store_tail(wn_store_writer *writer, const wn_tail *tail, Wn__Tail **out_message) {
    WN_NEW_STORED(writer->arena, *out_message, tail);
    WN_TRY(wn_store_graph(writer, tail->decoding, &(*out_message)->decoding));
    return wn_store_graph(writer, tail->selection, &(*out_message)->selection);
}

wn_status wn_model_store(const wn_model *model, const char *source_sha256, const char *folder,
                         wn_digest *out_digest) {
    WN_SCRATCH(scratch);
    wn_store_writer writer = {&scratch};
    Wn__Model message = WN__MODEL__INIT;
    WN_TRY(wn_store_graph(&writer, model->graph, &message.graph));
    if (model->graph->tail)
        WN_TRY(store_tail(&writer, model->graph->tail, &message.tail));
    if (model->twin)
        WN_TRY(wn_store_graph(&writer, model->twin, &message.twin));
    WN_TRY(wn_store_tensors(&writer, model->bindings, &message.bindings, &message.n_bindings));
    WN_NEW(&scratch, message.outline, message.n_outline = model->graph->source_count);
    for (size_t i = 0; i < message.n_outline; i++)
        WN_TRY(store_role(&writer, &model->outline[i], &message.outline[i]));
    Wn__File file = WN__FILE__INIT;
    file.content_case = WN__FILE__CONTENT_MODEL;
    file.model = &message;
    return wn_store_write(&writer, &file, source_sha256, folder, WN_MODEL, out_digest);
}

static wn_status load_outline(const wn_store *store, const Wn__Model *message, wn_model *model) {
    size_t count = model->graph->source_count;
    WN_SOUND(message->n_outline == count, "its outline is not that of its graph");
    WN_NEW(store->arena, model->outline, count);
    for (size_t i = 0; i < count; i++) {
        const Wn__Layer *layer = message->outline[i];
        model->outline[i] = (wn_source_role){layer->reads, layer->n_reads, .macs = layer->macs};
        for (size_t j = 0; j < layer->n_reads; j++)
            WN_SOUND(layer->reads[j] < count, "its outline is not that of its graph");
        if (layer->output)
            WN_TRY(wn_stored_tensor(store, layer->output, &model->outline[i].output, NULL));
    }
    return WN_OK;
}

static wn_status load_model(const wn_store *store, wn_model *model) {
    WN_SOUND(store->file->content_case == WN__FILE__CONTENT_MODEL, "it holds no model");
    const Wn__Model *message = store->file->model;
    WN_TRY(wn_stored_graph(store, message->graph, &model->graph));
    if (message->tail)
        WN_TRY(wn_context(wn_stored_tail(store, message->tail, model->graph), "its tail"));
    WN_NEW(store->arena, model->bindings.items, model->bindings.count = message->n_bindings);
    for (size_t i = 0; i < message->n_bindings; i++)
        WN_TRY(wn_stored_tensor(store, message->bindings[i], &model->bindings.items[i], NULL));
    return load_outline(store, message, model);
}

wn_status wn_model_load(wn_arena *arena, const char *folder, const char *sha256,
                        const char *source_sha256, wn_model *out_model) {
    wn_store *store;
    WN_NEW(arena, store, 1);
    WN_TRY(wn_store_read(arena, folder, WN_MODEL, sha256, store));
    if (strcmp(store->file->parent_sha256, source_sha256) != 0)
        return wn_seal_broken("%s was not made from the package's source: the model or its "
                              "weights were swapped",
                              store->path);
    *out_model = (wn_model){.sha256 = sha256, .store = store};
    return wn_context(load_model(store, out_model), "%s", store->path);
}

wn_status wn_model_load_twin(wn_arena *arena, const wn_model *model, wn_graph **out_twin) {
    wn_store store = *model->store;
    const Wn__Graph *message = store.file->model->twin;
    store.arena = arena;
    *out_twin = NULL;
    return message ? wn_context(wn_stored_graph(&store, message, out_twin), "%s", store.path)
                   : WN_OK;
}

wn_status wn_unquantised_store(const wn_unquantised *graphs, const char *model_sha256,
                               const char *folder, wn_digest *out_digest) {
    WN_SCRATCH(scratch);
    wn_store_writer writer = {&scratch};
    Wn__Unquantised message = WN__UNQUANTISED__INIT;
    WN_TRY(wn_store_graph(&writer, graphs->graph, &message.graph));
    WN_TRY(wn_store_graph(&writer, graphs->origin, &message.origin));
    Wn__File file = WN__FILE__INIT;
    file.content_case = WN__FILE__CONTENT_UNQUANTISED;
    file.unquantised = &message;
    return wn_store_write(&writer, &file, model_sha256, folder, WN_UNQUANTISED, out_digest);
}

static wn_status load_unquantised(const wn_store *store, const wn_graph *quantised,
                                  wn_unquantised *graphs) {
    WN_SOUND(store->file->content_case == WN__FILE__CONTENT_UNQUANTISED,
             "it holds no unquantised model");
    WN_TRY(wn_stored_graph(store, store->file->unquantised->graph, &graphs->graph));
    WN_TRY(wn_stored_graph(store, store->file->unquantised->origin, &graphs->origin));
    WN_SOUND(wn_same_ports(graphs->graph, quantised) && wn_same_ports(graphs->origin, quantised),
             "its inputs and outputs are not the model's");
    graphs->graph->tail = graphs->origin->tail = quantised->tail;
    return WN_OK;
}

wn_status wn_unquantised_load(wn_arena *arena, const char *folder, const char *sha256,
                              const wn_model *model, wn_unquantised *out_graphs) {
    wn_store store;
    WN_TRY(wn_store_read(arena, folder, WN_UNQUANTISED, sha256, &store));
    if (strcmp(store.file->parent_sha256, model->sha256) != 0)
        return wn_seal_broken("%s belongs to another model", store.path);
    return wn_context(load_unquantised(&store, model->graph, out_graphs), "%s", store.path);
}
