#include "cpu/schedule.h"

#include "cpu/fused.h"

/* A value made of more regions than this is written out before anything is composed with it. */
enum { MAX_COMPOSED = 16 };

typedef struct {
    wn_cpu_regions regions; /* while it is pending: what it is made of */
    bool pending;           /* it is not in memory */
    bool needed;            /* by arithmetic, or as an output */
    size_t dense_reads;     /* by those who cannot read spaced rows */
    int64_t row_stride;
} record;

typedef struct {
    wn_arena *arena, *scratch;
    wn_schedule *schedule;
    record *records; /* by value id */
} scheduler;

wn_cpu_home wn_cpu_root(const wn_schedule *schedule, const wn_value *value) {
    wn_cpu_home root = {value};
    while (!root.parent->data && schedule->homes[root.parent->id].parent) {
        const wn_cpu_home *home = &schedule->homes[root.parent->id];
        root = (wn_cpu_home){home->parent, root.offset + home->offset};
    }
    root.port = !root.parent->data && schedule->homes[root.parent->id].port;
    return root;
}

static int64_t size_of(const wn_value *value) {
    return (int64_t)wn_shape_count(&value->shape);
}

static void lodge(scheduler *self, const wn_value *value, const wn_value *parent, int64_t offset) {
    wn_cpu_home *home = &self->schedule->homes[value->id];
    home->parent = parent;
    home->offset = (size_t)offset * wn_type_size(value->type);
}

/* Whether a region is the rows of a Conv's output, which only Convs read besides this Concat.
 * A Concat that is not needed may already have been seen through, as if the rows were dense. */
static bool may_space_rows(const scheduler *self, const wn_cpu_region *region,
                           const wn_value *target) {
    const wn_value *source = region->source;
    const wn_node *concat = target->producer;
    bool direct = false;
    for (size_t i = 0; concat->op == WN_OP_Concat && i < concat->input_count; i++)
        direct |= concat->inputs[i] == source;
    return direct && self->records[target->id].needed && source->producer->op == WN_OP_Conv &&
           region->rank == 2 && wn_node_int(concat, "axis", 0) == target->shape.rank - 1 &&
           self->records[source->id].dense_reads == 1;
}

/* Has the source of a region written in its place in `target`, if that can be done. */
static bool place(scheduler *self, const wn_cpu_region *region, const wn_value *target) {
    const wn_value *source = region->source;
    if (source->data || wn_region_size(region) != size_of(source))
        return false;
    const wn_cpu_home *home = &self->schedule->homes[source->id];
    if (home->parent || home->port)
        return false;
    if (!wn_region_is_run(region)) {
        if (!may_space_rows(self, region, target))
            return false;
        self->records[source->id].row_stride = region->spans[0].to;
        self->schedule->homes[source->id].spaced = true;
    }
    lodge(self, source, target, region->to);
    return true;
}

static wn_status write_out(scheduler *self, const wn_value *value) {
    record *own = &self->records[value->id];
    if (!own->pending)
        return WN_OK;
    wn_cpu_regions regions = own->regions, copies = {0};
    if (regions.count == 1 && wn_region_is_run(regions.items) &&
        !self->schedule->homes[value->id].port) {
        lodge(self, value, regions.items->source, regions.items->from);
        return WN_OK; /* It stays pending, so that other moves see through it. */
    }
    own->pending = false;
    int64_t written = 0;
    for (size_t i = 0; i < regions.count; i++)
        written += wn_region_size(&regions.items[i]);
    bool overlapping = written != size_of(value);
    for (size_t i = 0; i < regions.count; i++)
        if (overlapping || !place(self, &regions.items[i], value))
            WN_TRY(wn_regions_add(self->scratch, &copies, regions.items[i]));
    if (!overlapping)
        WN_TRY(wn_regions_join(self->scratch, &copies));
    if (!copies.count)
        return WN_OK;
    WN_NEED(copies.items =
                wn_arena_copy(self->arena, copies.items, copies.count * sizeof(wn_cpu_region)));
    wn_cpu_task task = {
        {value->producer}, value, copies, .read_count = copies.count, .write_count = 1};
    WN_NEW(self->arena, task.reads, copies.count);
    WN_NEW(self->arena, task.writes, 1);
    for (size_t i = 0; i < copies.count; i++)
        task.reads[i] = copies.items[i].source;
    task.writes[0] = value;
    WN_APPEND(self->arena, self->schedule->tasks, self->schedule->task_count, task);
    return WN_OK;
}

/* Appends a region, after composing it with what its source is made of. */
static wn_status see_through(scheduler *self, wn_cpu_region region, wn_cpu_regions *list) {
    const record *source = region.source->data ? NULL : &self->records[region.source->id];
    if (!source || !source->pending)
        return wn_regions_add(self->scratch, list, region);
    const wn_cpu_region *first = source->regions.items;
    if (source->regions.count == 1 && wn_region_is_run(first)) {
        region.source = first->source;
        region.from += first->from;
        return wn_regions_add(self->scratch, list, region);
    }
    wn_cpu_regions composed = {0};
    bool done = false;
    if (source->regions.count <= MAX_COMPOSED)
        WN_TRY(wn_regions_compose(self->scratch, &region, source->regions, &composed, &done));
    if (!done || composed.count > MAX_COMPOSED) {
        WN_TRY(write_out(self, region.source));
        return wn_regions_add(self->scratch, list, region);
    }
    for (size_t i = 0; i < composed.count; i++)
        WN_TRY(wn_regions_add(self->scratch, list, composed.items[i]));
    return WN_OK;
}

static wn_status schedule_move(scheduler *self, const wn_node *node) {
    for (size_t i = 0; i < node->output_count; i++) {
        record *own = node->outputs[i] ? &self->records[node->outputs[i]->id] : NULL;
        if (!own)
            continue;
        wn_cpu_regions direct;
        WN_TRY(wn_cpu_movement(self->scratch, node, i, &direct));
        for (size_t r = 0; r < direct.count; r++)
            WN_TRY(see_through(self, direct.items[r], &own->regions));
        own->pending = true;
        if (own->needed)
            WN_TRY(write_out(self, node->outputs[i]));
    }
    return WN_OK;
}

static void survey(scheduler *self, const wn_graph *graph) {
    for (const wn_node *node = graph->first; node; node = node->next) {
        bool moves = wn_cpu_moves(node);
        for (size_t i = 0; i < node->input_count; i++) {
            record *read = node->inputs[i] ? &self->records[node->inputs[i]->id] : NULL;
            if (!read)
                continue;
            read->needed |= !moves;
            read->dense_reads += node->op != WN_OP_Conv || (i != 0 && i != WN_RESIDUAL_INPUT);
        }
    }
    for (size_t i = 0; i < graph->input_count; i++)
        self->schedule->homes[graph->inputs[i]->id].port = true;
    for (size_t i = 0; i < graph->output_count; i++) {
        self->schedule->homes[graph->outputs[i]->id].port = true;
        self->records[graph->outputs[i]->id].needed = true;
        const wn_value *result = graph->outputs[i]->producer->inputs[0];
        if (result->producer && result->producer->op == WN_OP_Concat)
            self->records[result->id].needed = true;
    }
}

static bool has_results(const wn_node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && size_of(node->outputs[i]))
            return true;
    return false;
}

static wn_cpu_task task_of(const wn_node *node) {
    return (wn_cpu_task){{node},
                         .reads = (const wn_value **)node->inputs,
                         .writes = (const wn_value **)node->outputs,
                         .read_count = node->input_count,
                         .write_count = node->output_count};
}

static void set_stride(const scheduler *self, wn_graph *graph, wn_node *conv, const char *name,
                       const wn_value *value) {
    if (value && self->records[value->id].row_stride)
        wn_node_set(graph, conv, WN_INTS(name, self->records[value->id].row_stride));
}

wn_status wn_cpu_schedule(wn_arena *arena, wn_graph *graph, wn_schedule *out_schedule) {
    WN_SCRATCH(scratch);
    *out_schedule = (wn_schedule){graph};
    scheduler self = {arena, &scratch, out_schedule};
    WN_NEW(arena, out_schedule->homes, graph->value_count);
    WN_NEW(&scratch, self.records, graph->value_count);
    survey(&self, graph);
    for (const wn_node *node = graph->first; node; node = node->next) {
        if (wn_cpu_moves(node))
            WN_TRY(schedule_move(&self, node));
        else if (has_results(node))
            WN_APPEND(arena, out_schedule->tasks, out_schedule->task_count, task_of(node));
    }
    for (wn_node *node = graph->first; node; node = node->next)
        if (node->op == WN_OP_Conv) {
            set_stride(&self, graph, node, "in_stride", node->inputs[0]);
            set_stride(&self, graph, node, "out_stride", node->outputs[0]);
            set_stride(&self, graph, node, "residual_stride",
                       wn_node_input(node, WN_RESIDUAL_INPUT));
        }
    return wn_graph_tidy(graph); /* It only reports: the values keep their numbers. */
}
