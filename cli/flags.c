/* A command's table of flags, turned into getopt_long's tables and into its help. */
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "output.h"
#include "tools/outputs.h"

/* getopt_long returns OPERAND for a word that is no flag, and FIRST_FLAG + i for long flag i. */
enum { OPERAND = 1, FIRST_FLAG = 256, HELP_COLUMN = 28 };

typedef struct {
    cli_flag *items;
    size_t count;
} flag_list;

static wn_status flatten(wn_arena *arena, const cli_flag *table, flag_list *flags) {
    for (; table && (table->name || table->target); table++) {
        if (table->kind == CLI_GROUP)
            WN_TRY(flatten(arena, table->target, flags));
        else
            WN_APPEND(arena, flags->items, flags->count, *table);
    }
    return WN_OK;
}

static void print_help(const cli_command *command, flag_list flags) {
    printf("Usage: wavenn %s [OPTIONS] %s\n\n%s\n\nOptions:\n", command->name,
           command->operands ? command->operands : "", command->summary);
    for (const cli_flag *flag = flags.items; flag < flags.items + flags.count; flag++) {
        int width = flag->letter ? printf("  -%c, --%s", flag->letter, flag->name)
                                 : printf("      --%s", flag->name);
        if (flag->value_name)
            width += printf(" %s", flag->value_name);
        if (width >= HELP_COLUMN - 1) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s", HELP_COLUMN - width, "", flag->help);
        if (flag->choices)
            printf(": %s", wn_names(flag->choices).text);
        putchar('\n');
    }
}

static wn_status append(wn_arena *arena, cli_list *list, const char *word) {
    WN_APPEND(arena, list->items, list->count, word);
    return WN_OK;
}

wn_status cli_flag_store(wn_arena *arena, const cli_flag *flag, const char *word) {
    char *end = NULL;
    errno = 0;
    switch (flag->kind) {
    case CLI_SWITCH: *(bool *)flag->target = true; return WN_OK;
    case CLI_TEXT: *(const char **)flag->target = word; return WN_OK;
    case CLI_INTEGER:
        *(int64_t *)flag->target = strtoll(word, &end, strncmp(word, "0x", 2) == 0 ? 16 : 10);
        break;
    case CLI_NUMBER:
        *(double *)flag->target = strtod(word, &end);
        errno = isfinite(*(double *)flag->target) ? errno : ERANGE;
        break;
    default: return append(arena, flag->target, word);
    }
    if (errno || end == word || *end)
        return wn_fail(WAVENN_USAGE, "--%s takes %s, not '%s'", flag->name,
                       flag->kind == CLI_INTEGER ? "a whole number" : "a number", word);
    return WN_OK;
}

static const cli_flag *flag_for(flag_list flags, int code) {
    for (size_t i = 0; i < flags.count; i++)
        if (code == FIRST_FLAG + (int)i || (flags.items[i].letter && code == flags.items[i].letter))
            return &flags.items[i];
    return NULL;
}

static wn_status make_tables(wn_arena *arena, flag_list flags, struct option **out_long,
                             char **out_short) {
    WN_NEW(arena, *out_long, flags.count + 1);
    WN_NEW(arena, *out_short, 2 * flags.count + 3);
    char *end = stpcpy(*out_short, "-:"); /* Operands come in order, and errors are ours to word. */
    for (size_t i = 0; i < flags.count; i++) {
        const cli_flag *flag = &flags.items[i];
        int has_value = flag->kind != CLI_SWITCH;
        (*out_long)[i] = (struct option){flag->name, has_value, NULL, FIRST_FLAG + (int)i};
        if (flag->letter)
            end += sprintf(end, "%c%s", flag->letter, has_value ? ":" : "");
    }
    return WN_OK;
}

/* getopt_long takes any unique prefix. We do not, as a later flag would break such a script. */
static bool is_abbreviated(const cli_flag *flag, int code, const char *word) {
    return code >= FIRST_FLAG && strcspn(word + 2, "=") != strlen(flag->name);
}

/* Reads on after a mistake, so that a later --json or --help still counts. */
static wn_status read_words(cli_call *call, flag_list flags) {
    struct option *long_flags;
    char *short_flags;
    WN_TRY(make_tables(&call->arena, flags, &long_flags, &short_flags));

    int argc = call->argc + 1;
    char **argv = call->argv - 1;
    cli_list *open_list = &call->operands;
    wn_status status = WN_OK;
    for (;;) {
        const char *word = optind < argc ? argv[optind] : "";
        int code = getopt_long(argc, argv, short_flags, long_flags, NULL);
        if (code == -1)
            break;
        const cli_flag *flag = flag_for(flags, code);
        wn_status step;
        if (code == OPERAND)
            step = append(&call->arena, open_list, optarg);
        else if (code == ':')
            step = wn_fail(WAVENN_USAGE, "%s needs a value", word);
        else if (!flag || is_abbreviated(flag, code, word))
            step = wn_fail(WAVENN_USAGE, "there is no option %s", word);
        else
            step = cli_flag_store(&call->arena, flag, optarg);
        if (flag)
            open_list = flag->kind == CLI_MANY ? flag->target : &call->operands;
        status = wn_first_failure(status, step);
    }
    while (!status && optind < argc)
        status = append(&call->arena, &call->operands, argv[optind++]);
    return status;
}

static wn_status count_operands(const cli_call *call) {
    const cli_command *command = call->command;
    if (call->operands.count < command->least_operands)
        return wn_fail(WAVENN_USAGE, "%s needs %s", command->name, command->operands);
    if (call->operands.count > command->most_operands)
        return wn_fail(WAVENN_USAGE, "'%s' is one argument too many",
                       call->operands.items[command->most_operands]);
    return WN_OK;
}

wn_status cli_use(cli_call *call, wn_use_kind kind, const char *path) {
    return wn_uses_add(&call->arena, &call->uses, kind, path);
}

static wn_status use_all(cli_call *call, wn_use_kind kind, cli_list paths) {
    for (size_t i = 0; i < paths.count; i++)
        WN_TRY(cli_use(call, kind, paths.items[i]));
    return WN_OK;
}

static wn_status collect_uses(cli_call *call, flag_list flags) {
    for (const cli_flag *flag = flags.items; flag < flags.items + flags.count; flag++)
        if (flag->use)
            WN_TRY(use_all(call, flag->use,
                           flag->kind == CLI_TEXT ? (cli_list){flag->target, 1}
                                                  : *(cli_list *)flag->target));
    WN_TRY(use_all(call, call->command->operand_use, call->operands));
    return cli_use(call, WN_WRITES_STDOUT, "standard output");
}

wn_status cli_check_outputs(cli_call *call) {
    return wn_outputs_check(call->uses, call->force);
}

wn_status cli_parse(cli_call *call, const cli_flag *flags) {
    bool help = false;
    const cli_flag table[] = {
        {"", CLI_GROUP, (void *)flags},
        {"force", CLI_SWITCH, &call->force, NULL, "replace outputs that exist"},
        {"json", CLI_SWITCH, &call->json, NULL, "print the result as one JSON object"},
        {"help", CLI_SWITCH, &help, NULL, "show this help", 'h'},
        {0}};
    flag_list all = {0};
    WN_TRY(flatten(&call->arena, table, &all));
    wn_status status = read_words(call, all);
    if (help) {
        wavenn_error_free(status);
        print_help(call->command, all);
        call->json = false;
        exit(cli_finish(call, WN_OK));
    }
    WN_TRY(wn_hint(status ? status : count_operands(call), "see `wavenn %s --help`",
                   call->command->name));
    return collect_uses(call, all);
}
