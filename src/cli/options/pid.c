#include "cli/options/pid.h"

#include "supervisor/attach/running.h"

bool pid_argument_parse(struct arguments *arguments, const struct usage *usage, int argc,
                        char **argv, uint32_t *pid, struct error *error)
{
    if (!arguments_parse(arguments, usage, argc, argv, error))
        return false;
    char **words = arguments->operands;
    if (!words[0])
        return error_set(error, "%s needs a process id, as in: heapledger %s 4711", argv[0],
                         argv[0]);
    if (!running_parse_pid(words[0], pid))
        return error_set(error, "'%s' is not a process id; pgrep finds one by name", words[0]);
    return !words[1] ||
           error_set(error, "%s takes one process id, and '%s' is a second", argv[0], words[1]);
}
