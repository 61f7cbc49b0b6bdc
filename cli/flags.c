/* A command's table of flags, turned into getopt_long's tables and into its help. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "output.h"
#include "tools/outputs.h"

/* getopt_long returns OPERAND for a word that is no flag, and FIRST_FLAG + i for long flag i. */
enum { OPERAND = 1, FIRST_FLAG = 256, HELP_COLUMN = 28 };

static void print_help(const cli_command *command, wn_flag_list flags) {
    printf("Usage: wavenn %s [OPTIONS] %s\n\n%s\n\nOptions:\n", command->name,
           command->operands ? command->operands : "", command->summary);
    for (const wn_flag *flag = flags.items; flag < flags.items + flags.count; flag++) {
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

static const wn_flag *flag_for(wn_flag_list flags, int code) {
    for (size_t i = 0; i < flags.count; i++)
        if (code == FIRST_FLAG + (int)i || (flags.items[i].letter && code == flags.items[i].letter))
            return &flags.items[i];
    return NULL;
}

static wn_status make_tables(wn_arena *arena, wn_flag_list flags, struct option **out_long,
                             char **out_short) {
    WN_NEW(arena, *out_long, flags.count + 1);
    WN_NEW(arena, *out_short, 2 * flags.count + 3);
    char *end = stpcpy(*out_short, "-:"); /* Operands come in order, and errors are ours to word. */
    for (size_t i = 0; i < flags.count; i++) {
        const wn_flag *flag = &flags.items[i];
        int has_value = flag->kind != WN_FLAG_SWITCH;
        (*out_long)[i] = (struct option){flag->name, has_value, NULL, FIRST_FLAG + (int)i};
        if (flag->letter)
            end += sprintf(end, "%c%s", flag->letter, has_value ? ":" : "");
    }
    return WN_OK;
}

/* getopt_long takes any unique prefix. We do not, as a later flag would break such a script. */
static bool is_abbreviated(const wn_flag *flag, int code, const char *word) {
    return code >= FIRST_FLAG && strcspn(word + 2, "=") != strlen(flag->name);
}

/* Reads on after a mistake, so that a later --json or --help still counts. */
static wn_status read_words(cli_call *call, wn_flag_list flags) {
    struct option *long_flags;
    char *short_flags;
    WN_TRY(make_tables(&call->arena, flags, &long_flags, &short_flags));

    int argc = call->argc + 1;
    char **argv = call->argv - 1;
    const wn_flag operands = {"", WN_FLAG_MANY, &call->operands}, *open_list = &operands;
    wn_status status = WN_OK;
    for (;;) {
        const char *word = optind < argc ? argv[optind] : "";
        int code = getopt_long(argc, argv, short_flags, long_flags, NULL);
        if (code == -1)
            break;
        const wn_flag *flag = flag_for(flags, code);
        wn_status step;
        if (code == OPERAND)
            step = wn_flag_store(&call->arena, open_list, optarg);
        else if (code == ':')
            step = wn_fail(WAVENN_USAGE, "%s needs a value", word);
        else if (!flag || is_abbreviated(flag, code, word))
            step = wn_fail(WAVENN_USAGE, "there is no option %s", word);
        else
            step = wn_flag_store(&call->arena, flag, optarg);
        if (flag)
            open_list = flag->kind == WN_FLAG_MANY ? flag : &operands;
        status = wn_first_failure(status, step);
    }
    while (!status && optind < argc)
        status = wn_flag_store(&call->arena, &operands, argv[optind++]);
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

static wn_status collect_uses(cli_call *call, wn_flag_list flags) {
    WN_TRY(wn_flags_add_uses(&call->arena, flags, &call->uses));
    for (size_t i = 0; i < call->operands.count; i++)
        WN_TRY(cli_use(call, call->command->operand_use, call->operands.items[i]));
    return cli_use(call, WN_WRITES_STDOUT, "standard output");
}

wn_status cli_check_outputs(cli_call *call) {
    return wn_outputs_check(call->uses, call->force);
}

wn_status cli_parse(cli_call *call, const wn_flag *flags) {
    bool help = false;
    const wn_flag table[] = {
        {"", WN_FLAG_GROUP, (void *)flags},
        {"force", WN_FLAG_SWITCH, &call->force, NULL, "replace outputs that exist"},
        {"json", WN_FLAG_SWITCH, &call->json, NULL, "print the result as one JSON object"},
        {"help", WN_FLAG_SWITCH, &help, NULL, "show this help", 'h'},
        {0}};
    wn_flag_list all = {0};
    WN_TRY(wn_flags_flatten(&call->arena, table, &all));
    wn_status status = read_words(call, all);
    if (help) {
        wavenn_error_free(status);
        print_help(call->command, all);
        call->json = false;
        exit(cli_finish(call, WN_OK));
    }
    WN_TRY(wn_hint(status ? status : count_operands(call), "see `wavenn %s --help`",
                   call->command->name));
    call->flags = all;
    return collect_uses(call, all);
}
