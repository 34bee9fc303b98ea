/* mtrace.node: the functions of index.d.ts, over the recorder's log. Workers share the one log. */
#include "node_abi.h"
#include "recorder/lifecycle/control.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct name {
    char text[PATH_MAX];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct name open_log; /* Empty if there is none. */
static unsigned generated_names;

static napi_value throw_failure(napi_env env, const struct name *name, int error)
{
    char message[PATH_MAX + 128];
    snprintf(message, sizeof message, "%s: cannot write the log: %s", name->text, strerror(error));
    napi_throw_error(env, NULL, message);
    return NULL;
}

/* Leaves the name empty if none was given. */
static bool read_name(napi_env env, napi_callback_info call, struct name *name)
{
    napi_value argument;
    enum napi_type type;
    size_t count = 1, length;
    if (napi_get_cb_info(env, call, &count, &argument, NULL, NULL) ||
        napi_typeof(env, argument, &type))
        return false;
    if (type == NAPI_UNDEFINED || type == NAPI_NULL)
        return true;
    /* A name that was cut, or that holds a NUL, would be another file's. */
    return !napi_get_value_string_utf8(env, argument, NULL, 0, &length) &&
           !napi_get_value_string_utf8(env, argument, name->text, sizeof name->text, NULL) &&
           strlen(name->text) == length;
}

static int start_log(struct name *name)
{
    if (open_log.text[0]) {
        *name = open_log;
        return 0;
    }
    bool generated = !name->text[0];
    if (generated)
        snprintf(name->text, sizeof name->text, "mtrace.%d.%u", getpid(), generated_names);
    int error = hl_recorder_open_log(name->text);
    if (!error) {
        open_log = *name;
        generated_names += generated;
    }
    return error;
}

static napi_value start(napi_env env, napi_callback_info call)
{
    struct name name = {""};
    if (!read_name(env, call, &name)) {
        napi_throw_type_error(env, NULL, "mtrace() takes a file name, or nothing");
        return NULL;
    }
    pthread_mutex_lock(&lock);
    int error = start_log(&name);
    pthread_mutex_unlock(&lock);
    if (error)
        return error == EBUSY ? NULL : throw_failure(env, &name, error);
    napi_value result = NULL;
    napi_create_string_utf8(env, name.text, NAPI_AUTO_LENGTH, &result);
    return result;
}

static napi_value stop(napi_env env, napi_callback_info call)
{
    (void)call;
    pthread_mutex_lock(&lock);
    struct name name = open_log;
    int error = name.text[0] ? hl_recorder_close_log() : 0;
    open_log.text[0] = '\0';
    pthread_mutex_unlock(&lock);
    return error == EIO ? throw_failure(env, &name, error) : NULL;
}

static napi_value collect(napi_env env, napi_callback_info call)
{
    (void)call;
    if (v8_current_isolate && v8_notify_low_memory)
        v8_notify_low_memory(v8_current_isolate());
    else
        napi_throw_error(env, NULL, "gc() needs a node that runs on V8");
    return NULL;
}

static bool add_function(napi_env env, napi_value exports, const char *name, napi_callback *body)
{
    napi_value function;
    return !napi_create_function(env, name, NAPI_AUTO_LENGTH, body, NULL, &function) &&
           !napi_set_named_property(env, exports, name, function);
}

napi_value napi_register_module_v1(napi_env env, napi_value exports)
{
    bool added = add_function(env, exports, "mtrace", start) &&
                 add_function(env, exports, "muntrace", stop) &&
                 add_function(env, exports, "gc", collect);
    return added ? exports : NULL;
}
