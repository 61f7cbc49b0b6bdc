/* Decides which steps form chains. */
#include "cpu/chains.h"

#include <string.h>

#include "cpu/machine.h"

enum {
    LARGE_BYTES = 384 << 10,     /* a smaller value stays in the cache anyway */
    BAND_BYTES = 384 << 10,      /* for one band of all the values of a chain */
    MOST_BAND_BYTES = 640 << 10, /* the same, where its rows are too long for that */
    ROWS_PER_REPEATED_ROW = 12
};

/* Of a value that owns memory. */
typedef struct {
    size_t first_task, last_task, rows;
    bool seen, whole; /* the second: somebody needs all of it at once */
} usage;

typedef struct {
    const wn_schedule *schedule;
    usage *usages; /* by value id */
    size_t threads;
} finder;

/* The best way to run the tasks from some task on. */
typedef struct {
    size_t saved_bytes, count, bands;
} choice;

static size_t bytes_of(const wn_value *value) {
    wn_tensor tensor = wn_value_tensor(value);
    return wn_tensor_bytes(&tensor);
}

/* NULL for an omitted value or a constant. */
static const wn_value *root_of(const finder *self, const wn_value *value) {
    const wn_value *root = value ? wn_cpu_root(self->schedule, value).parent : NULL;
    return root && !root->data ? root : NULL;
}

/* Whether each row of a value lies in the same row of the value that owns its memory. */
static bool shares_rows(const wn_schedule *schedule, const wn_value *value) {
    for (const wn_cpu_home *home; (home = &schedule->homes[value->id])->parent;
         value = home->parent)
        if (!home->spaced && bytes_of(value) != bytes_of(home->parent))
            return false;
    return true;
}

/* `rows` is 0 for a use that is not by rows. */
static void note_use(const finder *self, const wn_value *value, size_t task, size_t rows) {
    const wn_value *root = root_of(self, value);
    if (!root)
        return;
    usage *use = &self->usages[root->id];
    if (!use->seen)
        *use = (usage){task, task, rows, true, self->schedule->homes[root->id].port};
    use->last_task = task;
    use->whole |= !rows || rows != use->rows || !shares_rows(self->schedule, value);
}

static void survey(const finder *self) {
    for (size_t t = 0; t < self->schedule->task_count; t++) {
        const wn_cpu_task *task = &self->schedule->tasks[t];
        const wn_rowwise *rows = &task->step.rowwise;
        for (size_t i = 0; i < task->read_count; i++)
            note_use(self, task->reads[i], t, wn_rowwise_input(rows, i).rows);
        for (size_t i = 0; i < task->write_count; i++)
            note_use(self, task->writes[i], t, rows->run ? rows->rows : 0);
    }
}

static bool is_inner(const finder *self, const wn_value *root, size_t first, size_t end) {
    const usage *use = &self->usages[root->id];
    return !use->whole && use->first_task >= first && use->last_task < end;
}

static bool reads_root(const finder *self, const wn_cpu_task *task, const wn_value *root) {
    for (size_t i = 0; i < task->read_count; i++)
        if (root_of(self, task->reads[i]) == root)
            return true;
    return false;
}

/* Whether what task `t` writes is either only for the chain, or only for others. */
static bool fits(const finder *self, size_t t, size_t first, size_t end) {
    const wn_cpu_task *tasks = self->schedule->tasks;
    const wn_value *root = root_of(self, tasks[t].writes[0]);
    bool inner = is_inner(self, root, first, end);
    for (size_t reader = inner ? t + 1 : first; reader < end; reader++)
        if (reads_root(self, &tasks[reader], root))
            return inner;
    return !inner;
}

/* Tasks [first, end) as a chain. It saves nothing if they cannot be one. */
static choice try_chain(const finder *self, size_t first, size_t end) {
    size_t saved = 0, held = 0, most_bands = SIZE_MAX;
    double repeated = 0; /* the share of the rows that each further thread has to compute again */
    for (size_t t = first; t < end; t++) {
        const wn_cpu_task *task = &self->schedule->tasks[t];
        const wn_rowwise *rows = &task->step.rowwise;
        const wn_value *root = root_of(self, task->writes[0]);
        if (!fits(self, t, first, end))
            return (choice){0};
        most_bands = WN_MIN(most_bands, rows->rows / rows->least);
        /* These rows are moved after each band, which should bring twice as many new ones. */
        size_t kept = (size_t)WN_MAX(rows->window.extent - rows->window.stride, 0);
        if (t > first && kept) {
            repeated += (double)kept / (double)rows->window.rows;
            most_bands = WN_MIN(most_bands, rows->window.rows / kept / 2);
        }
        if (is_inner(self, root, first, end) && self->usages[root->id].first_task == t) {
            held += bytes_of(root);
            saved += bytes_of(root) >= LARGE_BYTES ? bytes_of(root) : 0;
        }
    }
    size_t bands = wn_round_up(WN_MAX(wn_divide_up(held, BAND_BYTES), 2), self->threads);
    if (bands > most_bands && held <= most_bands * MOST_BAND_BYTES)
        bands = most_bands / self->threads * self->threads;
    if (!bands || bands > most_bands ||
        repeated * (double)(self->threads - 1) * ROWS_PER_REPEATED_ROW > 1)
        return (choice){0};
    return (choice){saved, end - first, bands};
}

static void choose(const finder *self, choice *choices) {
    const wn_cpu_task *tasks = self->schedule->tasks;
    size_t count = self->schedule->task_count;
    for (size_t first = count; first-- > 0;) {
        choices[first] = (choice){choices[first + 1].saved_bytes, 1};
        bool large = false;
        for (size_t last = first;
             last < WN_MIN(count, first + WN_LONGEST_CHAIN) && tasks[last].step.rowwise.run;
             last++) {
            choice chain = large ? try_chain(self, first, last + 1) : (choice){0};
            large |= bytes_of(root_of(self, tasks[last].writes[0])) >= LARGE_BYTES;
            chain.saved_bytes += chain.count ? choices[last + 1].saved_bytes : 0;
            if (chain.saved_bytes > choices[first].saved_bytes)
                choices[first] = chain;
        }
    }
}

wn_status wn_cpu_form_chains(wn_arena *arena, wn_schedule *schedule) {
    WN_SCRATCH(scratch);
    finder self = {schedule, .threads = schedule->machine->threads};
    choice *choices;
    bool *inner;
    WN_NEW(&scratch, self.usages, schedule->graph->value_count);
    WN_NEW(&scratch, inner, schedule->graph->value_count);
    WN_NEW(&scratch, choices, schedule->task_count + 1);
    survey(&self);
    choose(&self, choices);
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < schedule->task_count; first = end) {
        wn_cpu_task task = schedule->tasks[first];
        end = first + choices[first].count;
        if (end > first + 1) {
            memset(inner, 0, schedule->graph->value_count);
            for (size_t t = first; t < end; t++) {
                const wn_value *root = root_of(&self, schedule->tasks[t].writes[0]);
                inner[root->id] = is_inner(&self, root, first, end);
            }
            WN_TRY(wn_cpu_chain_task(arena, schedule, &schedule->tasks[first], end - first, inner,
                                     choices[first].bands, &task));
        }
        schedule->tasks[kept++] = task;
    }
    schedule->task_count = kept;
    return WN_OK;
}
