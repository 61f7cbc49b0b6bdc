#include "cpu/store.h"

#include <string.h>

#include "base/mapping.h"

/* A smaller constant is left in memory, and each engine packs it for itself. */
enum { LEAST_BYTES = 32 << 10 };

/* The store keeps so many forms of a constant. A factor that follows the shape makes ever more. */
enum { MOST_FORMS = 4 };

/* The trips of an unrolled loop share their weights, which are then among an engine's newest. */
enum { NEWEST_FORMS = 1024 };

typedef struct {
    const void *original;
    wn_digest key;
    float *room;
} form;

typedef struct wn_cpu_forms {
    wn_arena *arena;
    form *items;
    size_t count;
} forms;

struct wn_cpu_store {
    wn_arena arena;
    wn_heap heap;
    forms forms;
};

typedef struct wn_cpu_readers {
    const void *constant;
    size_t count;
} readers;

static void release_store(void *object) {
    wn_cpu_store *store = object;
    wn_arena_release(&store->arena);
}

wn_status wn_cpu_store_create(wn_arena *owner, wn_cpu_store **out_store) {
    WN_NEW(owner, *out_store, 1);
    (*out_store)->heap.arena = (*out_store)->forms.arena = &(*out_store)->arena;
    return wn_arena_defer(owner, release_store, *out_store);
}

static wn_bytes bytes_of(const wn_value *constant) {
    wn_tensor tensor = wn_value_tensor(constant);
    return (wn_bytes){constant->data, wn_tensor_bytes(&tensor)};
}

/* What lies in the mappings is also known to outlive every engine, unlike what lowering made. */
static bool is_managed(const wn_cpu_machine *machine, wn_bytes bytes) {
    return bytes.size >= LEAST_BYTES && wn_mapping_holds(machine->constants.mappings, bytes.data);
}

static readers *readers_of(const wn_cpu_machine *machine, const void *constant) {
    for (size_t i = 0; i < machine->reader_count; i++)
        if (machine->readers[i].constant == constant)
            return &machine->readers[i];
    return NULL;
}

static wn_status count_reader(wn_arena *arena, wn_cpu_machine *machine, wn_bytes bytes) {
    if (!is_managed(machine, bytes))
        return WN_OK;
    readers *known = readers_of(machine, bytes.data);
    if (known)
        known->count++;
    else
        WN_APPEND(arena, machine->readers, machine->reader_count, ((readers){bytes.data, 1}));
    return WN_OK;
}

static wn_status count_task(wn_arena *arena, const wn_schedule *schedule, const wn_cpu_task *task,
                            wn_cpu_machine *machine) {
    for (size_t i = 0; i < task->read_count; i++) {
        if (!task->reads[i])
            continue;
        const wn_value *root = wn_cpu_root(schedule, task->reads[i]).parent;
        wn_bytes scales = {(const void *)root->quant.scales, root->quant.count * sizeof(float)};
        WN_TRY(count_reader(arena, machine, bytes_of(root)));
        WN_TRY(count_reader(arena, machine, scales));
    }
    return WN_OK;
}

wn_status wn_cpu_store_survey(wn_arena *arena, const wn_schedule *schedule,
                              wn_cpu_machine *machine) {
    WN_NEW(arena, machine->own_forms, 1);
    machine->own_forms->arena = arena;
    if (!machine->constants.expendable)
        return WN_OK;
    for (size_t i = 0; i < schedule->task_count; i++)
        WN_TRY(count_task(arena, schedule, &schedule->tasks[i], machine));
    wn_tensors attachments = schedule->graph->attachments;
    for (const wn_tensor *kept = attachments.items; attachments.count--; kept++)
        WN_TRY(count_reader(arena, machine, (wn_bytes){kept->data, wn_tensor_bytes(kept)}));
    return WN_OK;
}

wn_cpu_original wn_cpu_store_take(const wn_cpu_machine *machine, const wn_value *constant) {
    readers *left = readers_of(machine, constant->data);
    return (wn_cpu_original){machine, bytes_of(constant), .last = left && --left->count == 0};
}

/* From the start each time, as reading a page of a file brings back its neighbours too. */
static void give_back(wn_cpu_original *original, size_t size) {
    if (is_managed(original->machine, original->bytes))
        (original->last ? wn_mapping_discard : wn_mapping_evict)(
            original->machine->constants.mappings, (wn_bytes){original->bytes.data, size});
    original->given_back = size;
}

void wn_cpu_store_reach(wn_cpu_original *original, const void *end) {
    size_t size = (size_t)((const uint8_t *)end - original->bytes.data);
    if (size >= original->given_back + WN_MAPPING_STRIDE)
        give_back(original, size);
}

void wn_cpu_store_finish(wn_cpu_original *original) {
    give_back(original, original->bytes.size);
}

/* NULL if it is not among the `newest`. Counts the constant's other forms. */
static float *find_form(const forms *known, size_t newest, form wanted, size_t *out_others) {
    *out_others = 0;
    for (size_t i = known->count - WN_MIN(known->count, newest); i < known->count; i++) {
        const form *made = &known->items[i];
        if (made->original == wanted.original && strcmp(made->key.hex, wanted.key.hex) == 0)
            return made->room;
        *out_others += made->original == wanted.original;
    }
    return NULL;
}

wn_status wn_cpu_store_room(const wn_cpu_original *original, wn_digest key, size_t floats,
                            float **out_room, bool *out_fresh) {
    const wn_cpu_machine *machine = original->machine;
    wn_cpu_store *store = is_managed(machine, original->bytes) ? machine->constants.store : NULL;
    form wanted = {original->bytes.data, key};
    size_t others = 0;
    *out_room = find_form(machine->own_forms, NEWEST_FORMS, wanted, &others);
    if (!*out_room && store)
        *out_room = find_form(&store->forms, SIZE_MAX, wanted, &others);
    *out_fresh = !*out_room;
    if (!*out_fresh)
        return WN_OK;
    bool is_kept = store && others < MOST_FORMS;
    forms *known = is_kept ? &store->forms : machine->own_forms;
    WN_NEED(wanted.room = *out_room =
                wn_heap_alloc(is_kept ? &store->heap : machine->heap, floats, sizeof(float)));
    WN_APPEND(known->arena, known->items, known->count, wanted);
    return WN_OK;
}
