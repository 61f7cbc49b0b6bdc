/* The memory plan: values whose lifetimes do not meet share one block. */
#include "cpu/machine.h"
#include "cpu/schedule.h"

enum { ALIGNMENT = 64, LEAST_SLOTS = 8 };

/* Of a value that owns memory. */
typedef struct lease {
    size_t last_task, offset, bytes;
    bool granted;
    struct lease *next; /* the live lease above it */
} lease;

typedef struct {
    wn_schedule *schedule;
    lease *leases; /* by value id */
    lease *live;   /* by offset */
    size_t bytes;
} planner;

/* NULL for an omitted value or a constant. */
static lease *lease_of(const planner *self, const wn_value *value) {
    const wn_value *root = value ? wn_cpu_root(self->schedule, value).parent : NULL;
    return root && !root->data ? &self->leases[root->id] : NULL;
}

static void keep_until(const planner *self, const wn_value *value, size_t task) {
    lease *held = lease_of(self, value);
    if (held)
        held->last_task = WN_MAX(held->last_task, task);
}

static void find_lifetimes(const planner *self) {
    const wn_schedule *schedule = self->schedule;
    for (size_t id = 0; id < schedule->graph->value_count; id++) {
        wn_tensor tensor = wn_value_tensor(schedule->graph->values[id]);
        self->leases[id].bytes = wn_round_up(wn_tensor_bytes(&tensor), ALIGNMENT);
        self->leases[id].granted = schedule->homes[id].port;
        self->leases[id].last_task = schedule->homes[id].port ? SIZE_MAX : 0;
    }
    for (size_t t = 0; t < schedule->task_count; t++) {
        const wn_cpu_task *task = &schedule->tasks[t];
        for (size_t i = 0; i < task->read_count; i++)
            keep_until(self, task->reads[i], t);
        for (size_t i = 0; i < task->write_count; i++)
            keep_until(self, task->writes[i], t);
    }
}

/* Whether nothing reads the memory of `input` after task `t`, nor in it by another name. */
static bool ends_with(const planner *self, const wn_value *input, size_t t) {
    const wn_node *node = self->schedule->tasks[t].step.node;
    const lease *held = lease_of(self, input);
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] != input && lease_of(self, node->inputs[i]) == held)
            return false;
    return held && held->last_task == t;
}

static void work_in_place(const planner *self, size_t t) {
    const wn_node *node = self->schedule->tasks[t].step.node;
    const wn_value *out = node->outputs[0];
    wn_cpu_home *home = &self->schedule->homes[out->id];
    for (size_t i = 0; i < node->input_count && !home->parent && !self->leases[out->id].granted;
         i++) {
        const wn_value *input = node->inputs[i];
        if (!input || input->type != out->type || !wn_shape_equal(&input->shape, &out->shape) ||
            !ends_with(self, input, t))
            continue;
        keep_until(self, input, self->leases[out->id].last_task);
        *home = wn_cpu_root(self->schedule, input);
    }
}

/* Takes the lowest gap that fits, so that memory which is still in the cache is used again. */
static void grant(planner *self, lease *wanted, size_t t) {
    if (!wanted || wanted->granted)
        return;
    lease **link = &self->live;
    while (*link && ((*link)->last_task < t || (*link)->offset < wanted->offset + wanted->bytes)) {
        if ((*link)->last_task < t) {
            *link = (*link)->next;
        } else {
            wanted->offset = (*link)->offset + (*link)->bytes;
            link = &(*link)->next;
        }
    }
    wanted->granted = true;
    wanted->next = *link;
    *link = wanted;
    self->bytes = WN_MAX(self->bytes, wanted->offset + wanted->bytes);
}

/* Under AddressSanitizer every lease is an allocation of its own, so that overruns are seen. */
#ifdef WN_SANITIZE
enum { SHARE_MEMORY = false };
#else
enum { SHARE_MEMORY = true };
#endif

static wn_status find_addresses(wn_arena *arena, const planner *self, void **addresses) {
    const wn_graph *graph = self->schedule->graph;
    char *block;
    WN_NEW_BULK(self->schedule->machine, block, SHARE_MEMORY ? self->bytes : 0);
    for (size_t id = 0; id < graph->value_count; id++) {
        wn_tensor tensor = wn_value_tensor(graph->values[id]);
        const wn_cpu_home *home = &self->schedule->homes[id];
        if (home->port || (!SHARE_MEMORY && self->leases[id].granted))
            WN_TRY(wn_tensor_alloc(arena, &tensor));
        addresses[id] = tensor.data ? tensor.data : block + self->leases[id].offset;
    }
    for (size_t id = 0; id < graph->value_count; id++) {
        wn_cpu_home root = wn_cpu_root(self->schedule, graph->values[id]);
        char *base = root.parent->data ? (char *)root.parent->data : addresses[root.parent->id];
        addresses[id] = base + root.offset;
    }
    return WN_OK;
}

static void *address_of(void *const *addresses, const wn_value *value) {
    return !value ? NULL : value->data ? (void *)value->data : addresses[value->id];
}

static wn_status bind_steps(wn_arena *arena, const wn_schedule *schedule, void *const *addresses) {
    size_t scratch_bytes = 0;
    for (size_t t = 0; t < schedule->task_count; t++)
        scratch_bytes = WN_MAX(scratch_bytes, schedule->tasks[t].step.scratch_bytes);
    char *scratch = NULL;
    for (size_t t = 0; t < schedule->task_count; t++) {
        wn_cpu_task *task = &schedule->tasks[t];
        wn_cpu_step *step = &task->step;
        size_t reads = task->read_count, writes = task->write_count;
        if (!scratch || !SHARE_MEMORY)
            WN_NEW_BULK(schedule->machine, scratch,
                        WN_MAX(SHARE_MEMORY ? scratch_bytes : step->scratch_bytes, ALIGNMENT));
        step->scratch = scratch;
        WN_NEW(arena, step->inputs, WN_MAX(reads, LEAST_SLOTS));
        WN_NEW(arena, step->outputs, WN_MAX(writes, LEAST_SLOTS));
        for (size_t i = 0; i < reads; i++)
            step->inputs[i] = address_of(addresses, task->reads[i]);
        for (size_t i = 0; i < writes; i++)
            step->outputs[i] = address_of(addresses, task->writes[i]);
    }
    return WN_OK;
}

wn_status wn_cpu_plan_memory(wn_arena *arena, wn_schedule *schedule, void ***out_addresses) {
    WN_SCRATCH(scratch);
    planner self = {schedule};
    WN_NEW(&scratch, self.leases, schedule->graph->value_count);
    find_lifetimes(&self);
    for (size_t t = 0; t < schedule->task_count; t++) {
        const wn_cpu_task *task = &schedule->tasks[t];
        if (task->step.in_place)
            work_in_place(&self, t);
        for (size_t i = 0; i < task->write_count; i++)
            grant(&self, lease_of(&self, task->writes[i]), t);
    }
    WN_NEW(arena, *out_addresses, schedule->graph->value_count);
    WN_TRY(find_addresses(arena, &self, *out_addresses));
    return bind_steps(arena, schedule, *out_addresses);
}
