#include "cli/options/pid.h"

#include "cli/options/arguments.h"
#include "supervisor/attach/running.h"

error_t pid_argument_parse(int key, const char *word, const struct argp_state *state, uint32_t *pid,
                           struct error *error)
{
    const char *command = state->argv[0];
    if (key == ARGP_KEY_NO_ARGS)
        error_set(error, "%s needs a process id, as in: heapledger %s 4711", command, command);
    else if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    else if (*pid)
        error_set(error, "%s takes one process id, and '%s' is a second", command, word);
    else if (!running_parse_pid(word, pid))
        error_set(error, "'%s' is not a process id; pgrep finds one by name", word);
    else
        return 0;
    return EINVAL;
}

struct request {
    uint32_t pid;
    struct error *error;
};

static error_t parse_alone(int key, char *word, struct argp_state *state)
{
    struct request *request = state->input;
    return pid_argument_parse(key, word, state, &request->pid, request->error);
}

bool pid_argument_alone(int argc, char **argv, const char *doc, uint32_t *pid, struct error *error)
{
    struct argp argp = {.parser = parse_alone, .args_doc = "PID", .doc = doc};
    struct request request = {.error = error};
    bool parsed = arguments_parse(&argp, argc, argv, 0, &request, error);
    *pid = request.pid;
    return parsed;
}
