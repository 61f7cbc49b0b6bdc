/* What the commands share: their description, argument parsing, and output. */
#ifndef WN_CLI_CLI_H
#define WN_CLI_CLI_H

#include <wavenn/session.h>

#include "base/json.h"
#include "tools/flags/execution.h"

/* One invocation. */
typedef struct {
    wn_arena arena;
    const struct cli_command *command;
    int argc;
    char **argv; /* what follows the command's name */
    wn_words operands;
    wn_flag_list flags;
    wn_uses uses;     /* every path that it reads or writes */
    bool json, force; /* flags of every command */
    json_t *result;   /* the object that --json prints, after a failure too */
    size_t skipped;   /* inputs of a batch that failed */
    bool is_listing;  /* cli_print_entry has begun the result */
    wavenn_reporter reporter;
} cli_call;

typedef struct cli_command {
    const char *name; /* one word, or two as in "mask train" */
    const char *operands, *summary;
    size_t least_operands, most_operands;
    wn_status (*run)(cli_call *call);
    wn_use_kind operand_use; /* of its operands, unless the command adds them itself */
} cli_command;

/* A command's first step. For --help it prints the help and exits. `flags` may be NULL. */
wn_status cli_parse(cli_call *call, const wn_flag *flags);

/* Adds a path that no table shows, before the outputs are checked. It may be NULL. */
wn_status cli_use(cli_call *call, wn_use_kind kind, const char *path);

/* Before any work, in every command: see wn_outputs_check. */
wn_status cli_check_outputs(cli_call *call);

/* Text for people on stdout; nothing under --json. Control characters other than newline and tab
 * are escaped, so that a name from a model cannot drive the terminal. */
void cli_print(cli_call *call, const char *format, ...) WN_PRINTF(2, 3);

/* Under --json: prints the next entry of the result's list `key` now, so that a long one takes no
 * memory. A command has one such list. */
void cli_print_entry(cli_call *call, const char *key, const json_t *entry);

/* For --format jsonl. */
void cli_print_json_line(const json_t *value);

/* One input of a batch has failed: says so, puts `failure`, which it takes, into that input's
 * `entry` of the result, and counts it. The command goes on, and ends with cli_batch_outcome. */
wn_status cli_batch_skip(cli_call *call, json_t *entry, wn_status failure);
wn_status cli_batch_outcome(const cli_call *call, size_t count, const char *inputs_name);

/* Sends on what has been printed, for a pipe's reader must see each line when it happens. Output
 * that fails ends a live stream, but a recording outlasts a stdout that its signal has closed. */
wn_status cli_flush(void);

/* Once all paths are known: checks the values, and does cli_check_outputs. The evidence records the
 * refusal of another output. */
wn_status cli_execution_check(cli_call *call, wn_execution_flags *execution);

/* Completes `evidence` with the outcome, writes it if --evidence was given, and returns `outcome`
 * or else the failure to write. */
wn_status cli_execution_record(cli_call *call, const wn_execution_flags *execution,
                               json_t *evidence, wn_status outcome);

/* The same for `evidence` that --json shows too. It may be NULL. */
wn_status cli_evidence_record(cli_call *call, const wn_execution_flags *execution, json_t *evidence,
                              wn_status outcome);

#endif
