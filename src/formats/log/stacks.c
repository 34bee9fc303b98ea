#include "formats/log/stacks.h"

#include "formats/log/mtrace.h"

void log_stacks_init(struct log_stacks *stacks, struct profile *profile)
{
    *stacks = (struct log_stacks){.profile = profile,
                                  .modules = g_hash_table_new(NULL, NULL),
                                  .texts = g_ptr_array_new(),
                                  .names = g_ptr_array_new()};
    g_ptr_array_add(stacks->names, NULL);
}

void log_stacks_deinit(struct log_stacks *stacks)
{
    g_clear_pointer(&stacks->modules, g_hash_table_unref);
    g_clear_pointer(&stacks->texts, g_ptr_array_unref);
    g_clear_pointer(&stacks->names, g_ptr_array_unref);
    log_table_deinit(&stacks->by_text);
    log_table_deinit(&stacks->by_address);
    log_table_deinit(&stacks->by_callee);
    log_table_deinit(&stacks->functions);
}

/* NULL for an empty text. */
static const char *intern(struct profile *profile, struct span text)
{
    g_autofree char *copy = span_copy(text);
    return *copy ? profile_intern(profile, copy) : NULL;
}

static struct module_id module_at(struct log_stacks *stacks, const char *path)
{
    path = path ? path : profile_intern(stacks->profile, LOG_NO_MODULE);
    struct module_id id = {GPOINTER_TO_UINT(g_hash_table_lookup(stacks->modules, path))};
    if (!id.index) {
        id = profile_add_module(stacks->profile, (struct module){.path = path});
        g_hash_table_insert(stacks->modules, (gpointer)path, GUINT_TO_POINTER(id.index));
    }
    return id;
}

/* A symbol that starts after the address is merely the nearest. */
static void name_frame(struct profile *profile, struct frame_id id)
{
    const struct logged_caller *caller = logged_caller(profile, id);
    if (!caller->symbol || caller->offset < 0)
        return;
    struct frame *frame = profile_frame(profile, id);
    frame->first_location =
        profile_add_location(profile, (struct location){.function = caller->symbol});
    frame->location_count = 1;
}

static struct frame_id add_frame(struct log_stacks *stacks, struct logged_caller caller)
{
    struct profile *profile = stacks->profile;
    struct frame frame = {.module = module_at(stacks, caller.module), .address = caller.address};
    struct frame_id id = profile_add_frame(profile, frame);
    g_array_append_val(profile->log->callers, caller);
    name_frame(profile, id);
    return id;
}

static inline uint64_t hash_pair(uint64_t hash, const char *bytes)
{
    uint64_t words[2];
    memcpy(words, bytes, sizeof words);
    __uint128_t product = (__uint128_t)(words[0] ^ UINT64_C(0x9fb21c651e98df25)) *
                          (words[1] ^ hash ^ UINT64_C(0xc2b2ae3d27d4eb4f));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_text(struct span text)
{
    char padded[2 * sizeof(uint64_t)] = {0};
    uint64_t hash = span_size(text);
    if (span_size(text) < sizeof padded)
        return hash_pair(hash, memcpy(padded, text.start, span_size(text)));
    const char *last = text.end - sizeof padded;
    for (; text.start < last; text.start += sizeof padded)
        hash = hash_pair(hash, text.start);
    return hash_pair(hash, last);
}

/* Returns the text's frame, or zero and the key under which it belongs. Texts with the same hash
 * take the keys that follow it. */
static inline uint32_t find_text(const struct log_stacks *stacks, struct span text, uint64_t *key)
{
    const struct log_entry *entry;
    for (*key = hash_text(text); (entry = log_table_find(&stacks->by_text, *key)); ++*key)
        if (entry->amount == span_size(text) &&
            memcmp(stacks->texts->pdata[entry->id], text.start, span_size(text)) == 0)
            return entry->id;
    return 0;
}

static void remember_text(struct log_stacks *stacks, struct span text, struct frame_id frame)
{
    uint64_t key = 0;
    find_text(stacks, text, &key);
    g_ptr_array_set_size(stacks->texts, (gint)stacks->profile->frames->len);
    stacks->texts->pdata[frame.index] =
        g_string_chunk_insert_len(stacks->profile->strings, text.start, (gssize)span_size(text));
    *log_table_claim(&stacks->by_text, key) = (struct log_entry){key, span_size(text), frame.index};
}

__attribute__((noinline)) static bool add_caller(struct log_stacks *stacks, struct span text,
                                                 struct stack_id *stack)
{
    struct profile *profile = stacks->profile;
    struct mtrace_caller parts;
    if (!mtrace_parse_caller(text, &parts))
        return false;
    if (!profile)
        return true;
    struct logged_caller caller = {intern(profile, text), intern(profile, parts.module),
                                   intern(profile, parts.symbol), parts.offset, parts.address};
    struct frame_id frame = add_frame(stacks, caller);
    remember_text(stacks, text, frame);
    *stack = profile_add_stack(profile, (struct stack){.frame = frame});
    return true;
}

bool log_stacks_of_caller(struct log_stacks *stacks, struct span text, struct stack_id *stack)
{
    uint64_t key = 0;
    /* Each caller is one frame and one stack, so their ids agree. */
    stack->index = text.start == text.end ? 0 : find_text(stacks, text, &key);
    return stack->index || text.start == text.end || add_caller(stacks, text, stack);
}

struct frame_id log_stacks_known_frame(const struct log_stacks *stacks, struct span text)
{
    uint64_t key = 0;
    return (struct frame_id){find_text(stacks, text, &key)};
}

static const char *function_name(struct profile *profile, struct span name)
{
    return span_is(name, "?") ? NULL : intern(profile, name);
}

void log_stacks_define_function(struct log_stacks *stacks, const struct libmtrace_line *line)
{
    if (!stacks->profile)
        return;
    struct log_entry *entry = log_table_claim(&stacks->functions, line->function);
    if (!entry->id) {
        entry->id = stacks->names->len;
        g_ptr_array_add(stacks->names, NULL);
    }
    stacks->names->pdata[entry->id] = (gpointer)function_name(stacks->profile, line->name);
}

/* Returns whether the line settles the name: another thread may not have defined it yet. */
static bool learn_name(struct log_stacks *stacks, struct frame_id id,
                       const struct libmtrace_line *line)
{
    const struct log_entry *function = log_table_find(&stacks->functions, line->function);
    if (!function && line->name.start == line->name.end)
        return false;
    struct logged_caller *caller = logged_caller(stacks->profile, id);
    caller->symbol =
        function ? stacks->names->pdata[function->id] : function_name(stacks->profile, line->name);
    caller->offset = (int64_t)line->offset;
    /* libmtrace.so gives the module in place of a function that is not exported. */
    if (caller->symbol && caller->symbol[0] == '/') {
        *caller = (struct logged_caller){.module = caller->symbol, .address = line->offset};
        *profile_frame(stacks->profile, id) =
            (struct frame){.module = module_at(stacks, caller->module), .address = caller->address};
    }
    name_frame(stacks->profile, id);
    return true;
}

struct frame_id log_stacks_frame(struct log_stacks *stacks, const struct libmtrace_line *line,
                                 struct span text)
{
    if (!stacks->profile) {
        const struct log_entry *known = log_table_find(&stacks->by_address, line->address);
        return (struct frame_id){known ? known->id : 0};
    }
    struct log_entry *entry = log_table_claim(&stacks->by_address, line->address);
    if (!entry->id)
        entry->id = add_frame(stacks, (struct logged_caller){.address = line->address}).index;
    struct frame_id id = {entry->id};
    if (!entry->amount && learn_name(stacks, id, line)) {
        entry->amount = true;
        remember_text(stacks, text, id);
    }
    return id;
}

struct stack_id log_stacks_of_frames(struct log_stacks *stacks, const struct frame_id *frames,
                                     size_t count)
{
    struct stack_id stack = {0};
    while (count-- > 0) {
        uint64_t key = (uint64_t)stack.index << 32 | frames[count].index;
        const struct log_entry *known = log_table_find(&stacks->by_callee, key);
        if (known) {
            stack.index = known->id;
        } else if (stacks->profile) {
            stack = profile_add_stack(stacks->profile, (struct stack){stack, frames[count]});
            log_table_claim(&stacks->by_callee, key)->id = stack.index;
        } else {
            return (struct stack_id){0};
        }
    }
    return stack;
}
