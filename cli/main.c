/* Finds the command, runs it, and turns its outcome into output and an exit code. */
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "interrupt.h"
#include "output.h"

#define CLI_COMMAND(name) extern const cli_command cli_##name;
#include "commands.def"
#undef CLI_COMMAND

static const cli_command *const commands[] = {
#define CLI_COMMAND(name) &cli_##name,
#include "commands.def"
#undef CLI_COMMAND
    NULL};

static bool starts_with_word(const char *name, const char *word) {
    size_t length = strlen(word);
    return strncmp(name, word, length) == 0 && (name[length] == '\0' || name[length] == ' ');
}

/* Lists the commands whose first word is `family`, or all of them. Returns how many. */
static int list_commands(FILE *stream, const char *family) {
    int count = 0;
    for (const cli_command *const *command = commands; *command; command++) {
        if (family && !starts_with_word((*command)->name, family))
            continue;
        if (count++ == 0)
            fputs("Usage: wavenn COMMAND [OPTIONS]\n\nCommands:\n", stream);
        fprintf(stream, "  %-15s %s\n", (*command)->name, (*command)->summary);
    }
    if (count)
        fputs("\n`wavenn COMMAND --help` lists a command's options.\n", stream);
    return count;
}

/* Sets the command and the words that are left for it. */
static bool find_command(cli_call *call, int argc, char **argv) {
    for (const cli_command *const *command = commands; *command; command++) {
        const char *second = strchr((*command)->name, ' ');
        int words = second ? 2 : 1;
        if (argc <= words || !starts_with_word((*command)->name, argv[1]) ||
            (second && strcmp(second + 1, argv[2]) != 0))
            continue;
        call->command = *command;
        call->argc = argc - 1 - words;
        call->argv = argv + 1 + words;
        return true;
    }
    return false;
}

static bool is_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static int without_command(cli_call *call, int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("wavenn " WN_VERSION) < 0;
    bool asked = argc > 1 && is_help(argv[argc - 1]);
    const char *family = argc > 1 && !is_help(argv[1]) ? argv[1] : NULL;
    if (list_commands(asked ? stdout : stderr, family))
        return asked ? 0 : WAVENN_USAGE;
    return cli_finish(
        call, wn_fail(WAVENN_USAGE, "there is no command '%s'; see `wavenn --help`", argv[1]));
}

/* Otherwise an output file would take a closed stream's number, and get our messages. Reading and
 * printing results still fail. */
static void occupy_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDOUT_FILENO ? O_RDONLY : O_WRONLY);
}

int main(int argc, char **argv) {
#ifdef M_MXFAST
    /* glibc would put off merging a large report's many small values, and then go over them twice.
     */
    mallopt(M_MXFAST, 0);
#endif
    occupy_closed_streams();
    cli_interrupt_start();
    cli_call call = {0};
    wn_status status = cli_start(&call);
    if (status)
        return cli_finish(&call, status);
    if (find_command(&call, argc, argv))
        return cli_finish(&call, call.command->run(&call));
    int code = without_command(&call, argc, argv);
    wn_arena_release(&call.arena);
    return code;
}
