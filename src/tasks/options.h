/* A task's options, as rows. Their flags, their help, their checks and their place in a manifest
 * all follow from these. */
#ifndef WN_TASKS_OPTIONS_H
#define WN_TASKS_OPTIONS_H

#include "base/json.h"
#include "base/names.h"

enum { WN_COLOURS = 3, WN_MOST_TASK_OPTIONS = 16 };

typedef struct {
    const char **items;
    size_t count;
} wn_text_lines;

typedef enum {
    WN_OPTION_SWITCH,  /* bool */
    WN_OPTION_INTEGER, /* int64_t, from `least` to `most`; or else `usual` */
    WN_OPTION_NUMBER,  /* double, likewise */
    WN_OPTION_COLOURS, /* double[WN_COLOURS] */
    WN_OPTION_CHOICE,  /* const char *, one of `choices`; or else NULL */
    WN_OPTION_LINES    /* wn_text_lines; the flag names a file of them */
} wn_option_type;

/* Tasks may share a flag, which then has the same type in each. */
typedef struct {
    const char *flag; /* without the dashes; NULL for what the task finds out by itself */
    const char *key;  /* in the manifest */
    wn_option_type type;
    size_t offset; /* in the task's struct of options */
    const char *value_name, *help;
    double usual, least, most;
    wn_namer choices;
    bool may_be_absent; /* from a manifest, as it came after its task's first release */
} wn_task_option;

static inline void *wn_option_place(const wn_task_option *option, void *options) {
    return (char *)options + option->offset;
}

void wn_option_reset(const wn_task_option *option, void *options);
bool wn_option_in_range(const wn_task_option *option, void *options);

/* The choice of that name, as the row spells it, or NULL. */
const char *wn_option_choice(const wn_task_option *option, const char *name);

/* A new reference; NULL without memory. */
json_t *wn_option_json(const wn_task_option *option, void *options);

/* `json` is NULL for a key that is absent. */
wn_status wn_option_from_json(wn_arena *arena, const wn_task_option *option, const json_t *json,
                              void *options);

#endif
