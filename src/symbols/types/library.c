#include "symbols/types/library.h"

#include <string.h>

enum { WORD = sizeof(uint64_t), MOST_STEPS = 512, MOST_ALTERNATIVES = 64, FUNCTOR_ROOM = 16 };

struct rule {
    const char *name; /* How it starts. */
    enum library_kind kind;
    const char *fields[LIBRARY_FIELDS];
    uint8_t argument, header, links;
};

/* The first whose fields are all there applies. */
static const struct rule rules[] = {
    {"std::vector<bool,", LIBRARY_BITS, .fields = {"_M_start"}},
    {"std::vector<bool,", LIBRARY_BITS, .fields = {"__begin_"}},
    {"std::vector<", LIBRARY_VECTOR, .fields = {"_M_start", "_M_finish"}},
    {"std::vector<", LIBRARY_VECTOR, .fields = {"__begin_", "__end_"}},
    {"std::list<", LIBRARY_LIST, {"_M_next"}, .header = 16, .links = 0x1},
    {"std::list<", LIBRARY_LIST, {"__next_"}, .header = 16, .links = 0x2},
    {"std::forward_list<", LIBRARY_LIST, {"_M_next"}, .header = 8, .links = 0x1},
    {"std::forward_list<", LIBRARY_LIST, {"__next_"}, .header = 8, .links = 0x1},
    {"std::_Rb_tree<", LIBRARY_TREE, {"_M_parent"}, .argument = 1, .header = 32, .links = 0xc},
    {"std::__tree<", LIBRARY_TREE, {"__left_"}, .header = 25, .links = 0x3},
    {"std::_Hashtable<", LIBRARY_HASH, {"_M_before_begin", "_M_buckets"}, 1, 8, .links = 0x1},
    {"std::__hash_table<", LIBRARY_HASH, {"__next_", "__bucket_list_"}, 0, 16, .links = 0x1},
    {"std::deque<", LIBRARY_DEQUE, .fields = {"_M_map", "_M_start", "_M_finish"}},
    {"std::deque<", LIBRARY_LIBCXX_DEQUE, .fields = {"__first_", "__start_"}},
    {"std::function<", LIBRARY_FUNCTION, .fields = {"_M_functor", "_M_manager"}},
    {"std::function<", .kind = LIBRARY_OWNER},
    {"std::map<", .kind = LIBRARY_FACADE},
    {"std::multimap<", .kind = LIBRARY_FACADE},
    {"std::set<", .kind = LIBRARY_FACADE},
    {"std::multiset<", .kind = LIBRARY_FACADE},
    {"std::unordered_", .kind = LIBRARY_FACADE},
    {"std::unique_ptr<", .kind = LIBRARY_OWNER},
    {"std::shared_ptr<", .kind = LIBRARY_OWNER},
    {"std::_Sp_counted_", .kind = LIBRARY_OWNER},
    {"std::__shared_ptr_pointer<", .kind = LIBRARY_OWNER},
    {"std::weak_ptr<", .kind = LIBRARY_WEAK},

    {"alloc::vec::Vec<", LIBRARY_VEC, .fields = {"ptr", "len", "cap"}},
    {"alloc::collections::vec_deque::VecDeque<", LIBRARY_VEC,
     .fields = {"ptr", "len", "cap", "head"}},
    {"alloc::boxed::Box<", LIBRARY_BOX, .fields = {"data_ptr", "length"}},
    {"alloc::boxed::Box<", LIBRARY_BOX, .fields = {"pointer", "vtable"}},
    {"alloc::boxed::Box<", .kind = LIBRARY_OWNER},
    {"alloc::rc::Rc<", LIBRARY_BOX, {"data_ptr", "length"}, .header = 16},
    {"alloc::rc::Rc<", LIBRARY_BOX, {"ptr", "vtable"}, .header = 16},
    {"alloc::rc::Rc<", LIBRARY_BOX, {"ptr"}, .header = 16},
    {"alloc::sync::Arc<", LIBRARY_BOX, {"data_ptr", "length"}, .header = 16},
    {"alloc::sync::Arc<", LIBRARY_BOX, {"ptr", "vtable"}, .header = 16},
    {"alloc::sync::Arc<", LIBRARY_BOX, {"ptr"}, .header = 16},
    {"alloc::rc::Weak<", .kind = LIBRARY_WEAK},
    {"alloc::sync::Weak<", .kind = LIBRARY_WEAK},
    {"hashbrown::raw::RawTable<", LIBRARY_SWISS_TABLE, .fields = {"ctrl", "bucket_mask", "items"}},
    {"alloc::collections::btree::map::BTreeMap<", .kind = LIBRARY_BTREE},
    {"alloc::collections::btree::node::LeafNode<", LIBRARY_BTREE_NODE,
     .fields = {"len", "keys", "vals"}},
    {"alloc::collections::btree::set::BTreeSet<", .kind = LIBRARY_FACADE},
    {"alloc::collections::binary_heap::BinaryHeap<", .kind = LIBRARY_FACADE},
    {"alloc::string::String", .kind = LIBRARY_FACADE},
    {"std::path::PathBuf", .kind = LIBRARY_FACADE},
    {"std::collections::hash::map::HashMap<", .kind = LIBRARY_FACADE},
    {"std::collections::hash::set::HashSet<", .kind = LIBRARY_FACADE},
    {"hashbrown::map::HashMap<", .kind = LIBRARY_FACADE},
};

static const char *const namespaces[] = {
    "std::", "__gnu_cxx::", "alloc::", "core::", "hashbrown::"};

/* Disregards the inline namespace of std. */
static bool is_named(const char *name, const char *start)
{
    static const char *const inlined[] = {"std::__cxx11::", "std::__1::"};
    for (size_t i = 0; i < G_N_ELEMENTS(inlined); i++)
        if (g_str_has_prefix(name, inlined[i]) && g_str_has_prefix(start, "std::"))
            return g_str_has_prefix(name + strlen(inlined[i]), start + strlen("std::"));
    return g_str_has_prefix(name, start);
}

static struct type *search(struct type *type, const char *name, uint64_t *offset, int *steps)
{
    const struct members *members = type_members(type);
    for (size_t i = 0; i < members->count; i++) {
        if (g_strcmp0(members->at[i].name, name) == 0) {
            *offset = members->at[i].offset;
            return members->at[i].type;
        }
    }
    for (size_t i = 0; i < members->count && ++*steps < MOST_STEPS; i++) {
        struct type *found = search(members->at[i].type, name, offset, steps);
        if (found) {
            *offset += members->at[i].offset;
            return found;
        }
    }
    return NULL;
}

/* The type of a member at any depth, or NULL. */
static struct type *find_field(struct type *type, const char *name, uint64_t *offset)
{
    int steps = 0;
    return search(type, name, offset, &steps);
}

static bool apply(const struct rule *rule, struct type *type, struct library_type *library)
{
    struct library_type made = {rule->kind, true, g_strcmp0(rule->fields[1], "vtable") == 0,
                                .header = rule->header, .links = rule->links};
    struct type *first = NULL;
    for (size_t i = LIBRARY_FIELDS; i-- > 0;) {
        made.fields[i] = NO_FIELD;
        if (rule->fields[i] && !(first = find_field(type, rule->fields[i], &made.fields[i])))
            return false;
    }
    /* A box of a slice has no arguments. */
    made.element = first && rule->kind == LIBRARY_BOX && !rule->header
                       ? type_target(first)
                       : type_argument(type, rule->argument);
    *library = made;
    return true;
}

static void describe_string(const char *name, struct library_type *library)
{
    if (g_str_has_prefix(name, LIBSTDCXX_STRING))
        *library = (struct library_type){LIBRARY_STRING, true, .fields = {0, 2 * WORD}};
    else if (g_str_has_prefix(name, LIBCXX_STRING))
        *library = (struct library_type){LIBRARY_LIBCXX_STRING, true, .fields = {2 * WORD, 0}};
    library->width = strstr(name, "<char16_t,")                                ? 2
                     : strstr(name, "<wchar_t,") || strstr(name, "<char32_t,") ? 4
                                                                               : 1;
}

static void set_alternatives(struct type *type, const char *tag_name, const struct member *list,
                             size_t count)
{
    struct members *members = type_members(type);
    uint64_t offset = 0;
    struct type *tag = find_field(type, tag_name, &offset);
    if (!tag || !tag->size || tag->size > WORD || !count)
        return;
    struct member *kept = type_table_allocate(type->table, count * sizeof *kept);
    *members = (struct members){memcpy(kept, list, count * sizeof *kept), count, offset, tag->size};
}

static void describe_optional(struct type *type, const char *tag_name)
{
    set_alternatives(type, tag_name,
                     &(struct member){.type = type_argument(type, 0), .has_tag = true, .tag = true},
                     1);
}

/* Its storage is a union of the first alternative, in a wrapper, and a union of the rest. */
static void describe_variant(struct type *type, const char *tag, const char *head, const char *tail)
{
    struct member list[MOST_ALTERNATIVES];
    size_t count = 0;
    uint64_t offset = 0;
    for (struct type *rest = type, *first;
         rest && count < MOST_ALTERNATIVES && (first = find_field(rest, head, &offset));
         rest = find_field(rest, tail, &offset), count++)
        list[count] =
            (struct member){.type = type_argument(first, 0), .has_tag = true, .tag = count};
    set_alternatives(type, tag, list, count);
}

/* Its value is in a union, which in a static holds no pointer before it is set. */
static void describe_once(struct type *type, const char *field)
{
    struct members *members = type_members(type);
    struct member value = {.type = type_argument(type, 0)};
    if (find_field(type, field, &value.offset)) {
        members->at[0] = value;
        members->count = 1;
    }
}

const struct library_type *library_type_of(struct type *type)
{
    static const struct library_type none = {.kind = LIBRARY_NONE};
    const char *name = type->whole_name;
    if (type->library)
        return type->library;
    bool is_library = false;
    for (size_t i = 0; name && i < G_N_ELEMENTS(namespaces); i++)
        is_library |= g_str_has_prefix(name, namespaces[i]);
    if (!is_library)
        return type->library = &none;
    struct library_type *library = type_table_allocate(type->table, sizeof *library);
    library->is_internal = !is_named(name, "std::pair<");
    describe_string(name, library);
    for (size_t i = 0; !library->kind && i < G_N_ELEMENTS(rules); i++)
        if (is_named(name, rules[i].name))
            apply(&rules[i], type, library);
    library->element = library->element ?: type_argument(type, 0);
    if (g_str_has_prefix(name, "std::optional<"))
        describe_optional(type, "_M_engaged");
    else if (g_str_has_prefix(name, "std::__1::optional<"))
        describe_optional(type, "__engaged_");
    else if (g_str_has_prefix(name, "std::variant<"))
        describe_variant(type, "_M_index", "_M_first", "_M_rest");
    else if (g_str_has_prefix(name, "std::__1::variant<"))
        describe_variant(type, "__index", "__head", "__tail");
    else if (g_str_has_prefix(name, "std::sync::once_lock::OnceLock<"))
        describe_once(type, "value");
    else if (g_str_has_prefix(name, "std::sync::lazy_lock::LazyLock<"))
        describe_once(type, "data");
    return type->library = library;
}

static bool has_destructor(struct type *type, int *steps)
{
    if (type->kind == TYPE_ARRAY)
        return has_destructor(type_target(type), steps);
    if (type->kind != TYPE_STRUCT)
        return false;
    if (type->is_declaration || ++*steps > MOST_STEPS)
        return true;
    Dwarf_Die child;
    FOR_EACH_CHILD (child, &type->die) {
        const char *name = dwarf_tag(&child) == DW_TAG_subprogram ? dwarf_diename(&child) : NULL;
        if (name && *name == '~' && !dwarf_hasattr(&child, DW_AT_artificial) &&
            !dwarf_hasattr(&child, DW_AT_defaulted))
            return true;
    }
    const struct members *members = type_members(type);
    for (size_t i = 0; i < members->count; i++)
        if (has_destructor(members->at[i].type, steps))
            return true;
    return false;
}

bool library_is_small_functor(struct type *type)
{
    int steps = 0;
    return type->size <= FUNCTOR_ROOM && !has_destructor(type, &steps);
}

uint64_t library_wrapper_header(const char *name)
{
    return is_named(name, "std::_Sp_counted_ptr_inplace<") ? 2 * WORD
           : is_named(name, "std::__shared_ptr_emplace<")  ? 3 * WORD
           : is_named(name, "std::__function::__func<")    ? WORD
                                                           : 0;
}
