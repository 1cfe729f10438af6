#include "commands.h"
#include "messages.h"
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#define ADDRESS(name) &name##_command,
const struct command *const commands[] = {COMMANDS(ADDRESS)};
const size_t command_count = LENGTH(commands);

static int find_command(const char *word, const struct command **command,
                        struct dramstat_error *error)
{
    TABLE_EACH (candidate, commands)
        if (strcasecmp(word, (*candidate)->name) == 0) {
            *command = *candidate;
            return 0;
        }
    error_set(error, EINVAL, "'%s' is not a dramstat command", word);
    error_remedy(
        error, "to measure a program: dramstat -- %s; to see the commands: dramstat --help", word);
    return -EINVAL;
}

static int run(int argc, char **argv, struct dramstat_error *error)
{
    const struct command *command = &traffic_command;
    AUTO(call_free) struct call call = {0};
    bool wants_help = argc > 1 && strcasecmp(argv[1], "help") == 0;

    argc -= wants_help, argv += wants_help;
    if (argc > 1 && looks_like_name(argv[1])) {
        TRY(find_command(argv[1], &command, error));
        argc--, argv++;
    }
    int result = call_parse(&call, command, argc, argv, error);
    if (result < 0) {
        error_remedy(error, "see `dramstat %s%s--help`", command->name, *command->name ? " " : "");
        return result;
    }
    if (wants_help || call_flag(&call, "help"))
        return print_help(command, error);
    if (call_flag(&call, "version"))
        return dprintf(STDOUT_FILENO, "dramstat %s\n", dramstat_version()) < 0;
    return command->run(&call, error);
}

/* Else a file that we open, even one of registers, would take a closed stream's place and get its
 * text. These refuse writes as a closed one does, and a COMMAND does not inherit them. */
static void reserve_closed_streams(void)
{
    int fd;

    do
        fd = open("/", O_PATH | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close_descriptor(&fd);
}

int main(int argc, char **argv)
{
    struct dramstat_error error = {0};

    reserve_closed_streams();
    int status = run(argc, argv, &error);

    return status < 0 ? report_error(&error) : status;
}
