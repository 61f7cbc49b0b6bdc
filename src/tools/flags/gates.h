/* The flags of qualification and of the task's gate. */
#ifndef WN_TOOLS_FLAGS_GATES_H
#define WN_TOOLS_FLAGS_GATES_H

#include "compiler/quantise/task_gate.h"
#include "tools/flags/flag.h"
#include "tools/qualify.h"

typedef struct {
    double min_snr, min_agreement, min_task_snr; /* NaN unless given */
    bool layers;
    wn_flag flags[5];
} wn_gate_flags;

wn_flag wn_gate_group(wn_gate_flags *gates);

/* The same for the task's gate alone, which `import` has too. */
wn_flag wn_task_gate_group(wn_gate_flags *gates);
wn_task_limits wn_gate_flags_limits(const wn_gate_flags *gates);

/* Whether any is given that only qualification would heed. */
bool wn_gate_flags_need_qualifying(const wn_gate_flags *gates, bool imports);

/* A limit of 0 turns the task's gate off, which only a command that writes no receipt allows. */
wn_status wn_gate_flags_check(const wn_gate_flags *gates, bool qualifies);

wn_qualify_options wn_gate_flags_options(const wn_gate_flags *gates, wn_words inputs,
                                         wavenn_session_options execution);

#endif
