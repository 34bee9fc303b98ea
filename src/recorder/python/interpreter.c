#include "recorder/python/interpreter.h"

#include "recorder/libc/libc.h"
#include "recorder/loader/dynamic.h"
#include "recorder/python/evaluator.h"

struct interpreter interpreter;

void interpreter_consider(const struct loaded_module *module)
{
    if (!interpreter.is_wanted || interpreter.module ||
        !dynamic_find_in("PyMem_SetAllocator", module->link_map).symbol)
        return;
    interpreter.module = module->link_map;
    interpreter.description =
        (struct ledger_python){.module = {module->range.start, module->range.end}};
    interpreter_await();
}

void interpreter_note_unload(const void *link_map)
{
    if (link_map != interpreter.module)
        return;
    interpreter.awaited = (struct range){0};
    interpreter.description = (struct ledger_python){0};
    interpreter.module = NULL;
}

static void *find(const char *name)
{
    return dynamic_address(dynamic_find_in(name, interpreter.module));
}

/* An executable that refers to a library's variable has the copy that counts. */
static uintptr_t find_variable(const char *name)
{
    void *copy = dynamic_address(dynamic_find_in(name, libc_first_module()));
    return (uintptr_t)(copy ? copy : find(name));
}

static unsigned take_number(const char **text)
{
    unsigned number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (**text - '0');
    *text += **text == '.';
    return number;
}

static bool find_functions(void)
{
    bool renamed = interpreter.layout.minor >= 13;
    return (interpreter.current_thread =
                find(renamed ? "PyThreadState_GetUnchecked" : "_PyThreadState_UncheckedGet")) &&
           (interpreter.is_finalizing = find(renamed ? "Py_IsFinalizing" : "_Py_IsFinalizing")) &&
           (interpreter.own_thread = find("PyGILState_GetThisThreadState")) &&
           (interpreter.main_interpreter = find("PyInterpreterState_Main")) &&
           (interpreter.newest_interpreter = find("PyInterpreterState_Head")) &&
           (interpreter.get_allocator = find("PyMem_GetAllocator")) &&
           (interpreter.set_allocator = find("PyMem_SetAllocator"));
}

static enum ledger_python_state examine(struct ledger_python *description)
{
    const char *(*get_version)(void) = find("Py_GetVersion");
    const char *version = get_version ? get_version() : "";
    description->major = take_number(&version);
    description->minor = take_number(&version);
    const struct python_layout *layout = python_layout_of(description->major, description->minor);
    if (!layout)
        return LEDGER_PYTHON_UNKNOWN_VERSION;
    interpreter.layout = *layout;
    interpreter.code_type = find_variable("PyCode_Type");
    description->string_type = find_variable("PyUnicode_Type");
    bool is_usual = interpreter.code_type &&
                    python_word(interpreter.code_type, PYTHON_TYPE_BASIC_SIZE) == layout->code.size;
    return is_usual && find_functions() &&
                   evaluator_find(interpreter.module, description->evaluator)
               ? LEDGER_PYTHON_FOLLOWED
               : LEDGER_PYTHON_UNKNOWN_BUILD;
}

bool interpreter_examine(void)
{
    struct ledger_python *description = &interpreter.description;
    if (description->state == LEDGER_PYTHON_ABSENT)
        description->state = examine(description);
    return description->state == LEDGER_PYTHON_FOLLOWED;
}
