#include "plan/named/places.h"

#include "plan/named/names.h"

#include <elf.h>

enum { WORD = 8, FLOAT_REGISTERS = 8, LARGEST_RESULT_IN_REGISTERS = 16 };

/* What is passed on of the caller's stack where nothing says how much the function reads. */
enum { UNKNOWN_STACK_WORDS = 64 };

/* What the arguments so far have taken. Both CPUs give each scalar on the stack one word. */
struct places {
    uint32_t registers, integers, floats, stack_words;
    bool is_lost; /* After a value that is no scalar. */
};

static uint32_t next_place(struct places *places, enum value_kind kind)
{
    places->is_lost |= kind == VALUE_OTHER;
    if (kind == VALUE_FLOAT) {
        places->stack_words += ++places->floats > FLOAT_REGISTERS;
        return 0;
    }
    return ++places->integers <= places->registers ? places->integers
                                                   : places->registers + ++places->stack_words;
}

/* People write a method's arguments as they call it. Returns -1 if there is no telling. */
static int omits_this(const struct named_function *function, const char *symbol,
                      const struct prototype *prototype)
{
    if (named_function_has(function, ARGUMENT_THIS))
        return false;
    if (prototype->is_known)
        return prototype->is_method && function->argument_count < prototype->parameter_count;
    if (function->is_static || !symbol_may_be_method(symbol, function->argument_count))
        return false;
    return g_str_has_prefix(symbol, "_ZNK") ? true : -1;
}

static char *check_prototype(const struct named_function *function,
                             const struct prototype *prototype)
{
    if (prototype->is_changed)
        return g_strdup_printf("the compiler has changed the arguments of %s", function->name);
    if (!prototype->is_known)
        return NULL;
    if (function->argument_count > prototype->parameter_count && !prototype->is_variadic)
        return g_strdup_printf("%s is named with more arguments than its %u", function->name,
                               prototype->parameter_count);
    struct value_type result = prototype->result;
    if (named_function_allocates(function) && result.kind != VALUE_POINTER &&
        (result.kind != VALUE_INTEGER || result.bytes != WORD))
        return g_strdup_printf("%s returns no pointer", function->name);
    return NULL;
}

static bool suits(enum argument_role role, struct value_type type)
{
    if (role == ARGUMENT_SIZE || role == ARGUMENT_COUNT)
        return type.kind == VALUE_INTEGER;
    return type.kind == VALUE_POINTER ||
           (type.kind == VALUE_INTEGER && (role == ARGUMENT_POOL || type.bytes == WORD));
}

/* x86-64 passes the address of a result in memory as a first argument. In C++ a small one may be
 * in memory too, if its class has a destructor. */
static void place_result(struct places *places, const struct prototype *prototype, unsigned machine)
{
    if (machine != EM_X86_64 || prototype->result.kind != VALUE_OTHER)
        return;
    if (prototype->result.bytes > LARGEST_RESULT_IN_REGISTERS)
        next_place(places, VALUE_POINTER);
    else
        places->is_lost = !prototype->is_c;
}

static uint64_t count_stack_words(struct places places, uint32_t placed,
                                  const struct prototype *prototype)
{
    if (!prototype->is_known)
        return places.stack_words + UNKNOWN_STACK_WORDS;
    uint32_t listed = MIN(prototype->parameter_count, G_N_ELEMENTS(prototype->parameters));
    for (uint32_t i = placed; i < listed; i++)
        next_place(&places, prototype->parameters[i].kind);
    bool is_exact = !places.is_lost && listed == prototype->parameter_count;
    return (is_exact ? places.stack_words : prototype->parameter_bytes / WORD + 1) +
           (prototype->is_variadic ? UNKNOWN_STACK_WORDS : 0);
}

/* An object that the user has left out comes before the first. */
static enum argument_role role_of(const struct named_function *function, int index)
{
    enum argument_role role = index < 0 ? ARGUMENT_THIS : function->arguments[index];
    return role == ARGUMENT_THIS && !named_function_has(function, ARGUMENT_POOL) ? ARGUMENT_POOL
                                                                                 : role;
}

char *places_find(struct plan_pool_call *call, const struct named_function *function,
                  const struct code_symbol *symbol, const struct prototype *prototype,
                  unsigned machine)
{
    static const char *const words[] = {"pool", "block", "size", "count"};
    char *refusal = check_prototype(function, prototype);
    if (refusal)
        return refusal;
    int omitted = omits_this(function, symbol->name, prototype);
    if (omitted < 0)
        return g_strdup_printf("no debug information says whether %s is a method: make this its "
                               "first argument, or put static before its name",
                               function->name);
    *call = (struct plan_pool_call){.fixed_size = function->fixed_size};
    struct plan_argument *const targets[] = {&call->pool, &call->block, &call->size, &call->count};
    struct places places = {.registers = machine == EM_X86_64 ? PLAN_REGISTERS_X86_64
                                                              : PLAN_REGISTERS_AARCH64};
    place_result(&places, prototype, machine);
    uint32_t count = function->argument_count + omitted;
    for (uint32_t i = 0; i < count; i++) {
        enum argument_role role = role_of(function, (int)i - omitted);
        bool is_typed = i < prototype->parameter_count;
        struct value_type type = {role == ARGUMENT_FLOAT ? VALUE_FLOAT : VALUE_INTEGER, WORD};
        if (is_typed)
            type = prototype->parameters[i];
        uint32_t place = next_place(&places, type.kind);
        if (role >= ARGUMENT_OTHER)
            continue;
        if (!suits(role, type))
            return g_strdup_printf("argument %u of %s has the wrong type for a %s", i + 1 - omitted,
                                   function->name, words[role]);
        if (is_typed && symbol->is_static && i >= prototype->kept_count)
            return g_strdup_printf("the compiler may have dropped arguments of %s", function->name);
        if (places.is_lost)
            return g_strdup_printf("a struct by value hides where the %s of %s is passed",
                                   words[role], function->name);
        *targets[role] = (struct plan_argument){place, is_typed ? type.bytes : 0};
    }
    uint64_t stack_words = count_stack_words(places, count, prototype);
    if (stack_words > PLAN_MOST_STACK_WORDS)
        return g_strdup_printf("the arguments of %s take over %d bytes", function->name,
                               PLAN_MOST_STACK_WORDS * WORD);
    call->stack_words = stack_words;
    return NULL;
}
