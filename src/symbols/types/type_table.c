#include "symbols/types/type_table.h"

#include "base/text.h"
#include "symbols/scope_tree.h"
#include "symbols/types/short_name.h"

#include <inttypes.h>
#include <string.h>

enum { WORD = sizeof(uint64_t), LARGEST_ALIGNMENT = 4096 };
#define LARGEST_TYPE (UINT64_C(1) << 40)

struct type_table {
    module_lister *list;
    void *context;
    GHashTable *by_entry, *by_key;
    GPtrArray *types, *memory;
    GStringChunk *texts;
    struct type *opaque;
};

static void type_destroy(void *data)
{
    struct type *type = data;
    g_clear_pointer(&type->far_slots, g_hash_table_unref);
    g_free(type);
}

static struct type *add_type(struct type_table *table, struct type model)
{
    struct type *type = g_new(struct type, 1);
    *type = model;
    type->table = table;
    g_ptr_array_add(table->types, type);
    return type;
}

struct type_table *type_table_create(module_lister *list, void *context)
{
    struct type_table *table = g_new(struct type_table, 1);
    *table = (struct type_table){list,
                                 context,
                                 g_hash_table_new(NULL, NULL),
                                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                 g_ptr_array_new_with_free_func(type_destroy),
                                 g_ptr_array_new_with_free_func(g_free),
                                 .texts = g_string_chunk_new(1 << 14)};
    table->opaque = add_type(table, (struct type){.kind = TYPE_OPAQUE});
    return table;
}

void type_table_destroy(struct type_table *table)
{
    if (!table)
        return;
    g_hash_table_unref(table->by_entry);
    g_hash_table_unref(table->by_key);
    g_ptr_array_unref(table->types);
    g_ptr_array_unref(table->memory);
    g_string_chunk_free(table->texts);
    g_free(table);
}

void *type_table_allocate(struct type_table *table, size_t size)
{
    void *memory = g_malloc0(MAX(size, 1));
    g_ptr_array_add(table->memory, memory);
    return memory;
}

const char *type_table_intern(struct type_table *table, const char *text)
{
    return text ? g_string_chunk_insert_const(table->texts, text) : NULL;
}

/* `alias` becomes the last typedef on the way, which names a struct that has no name. */
static bool peel(Dwarf_Die *die, Dwarf_Die *alias)
{
    for (int i = 0; i < DEEPEST_TYPE; i++) {
        int tag = dwarf_tag(die);
        if (tag == DW_TAG_typedef)
            *alias = *die;
        bool wraps = tag == DW_TAG_typedef || tag == DW_TAG_const_type ||
                     tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
                     tag == DW_TAG_atomic_type;
        if (!wraps && !dwarf_hasattr(die, DW_AT_signature))
            return true;
        if (!die_follow(die, wraps ? DW_AT_type : DW_AT_signature, die))
            break;
    }
    return false;
}

/* Zero if a bound is unknown, as a flexible array's is. */
static uint64_t array_size(Dwarf_Die *array, uint64_t size)
{
    Dwarf_Die range;
    FOR_EACH_CHILD (range, array) {
        uint64_t count = 0;
        if (!die_number(&range, DW_AT_count, &count) &&
            die_number(&range, DW_AT_upper_bound, &count))
            count++;
        if (__builtin_mul_overflow(size, count, &size))
            return 0;
    }
    return size;
}

/* Of a class without a name. clang may list none of a closure's functions. */
static bool is_closure(struct type *type)
{
    Dwarf_Die child, scopes[DEEPEST_SCOPE];
    FOR_EACH_CHILD (child, &type->die) {
        const char *name = dwarf_tag(&child) == DW_TAG_subprogram ? dwarf_diename(&child) : NULL;
        if (name && (g_str_has_prefix(name, "operator()") || strstr(name, "<lambda")))
            return true;
    }
    size_t depth = die_index_scopes(type->index, type->die, scopes);
    return dwarf_tag(&type->die) == DW_TAG_class_type &&
           (!depth || dwarf_tag(&scopes[depth - 1]) == DW_TAG_subprogram);
}

/* What tells it from the other types of all units, or NULL if its name does not. In C, two files
 * may each have a struct of one name. */
static char *key_of(struct type *type)
{
    const char *name = type->whole_name;
    if (!name || strstr(name, "<lambda") || strstr(name, "anonymous") || strstr(name, "unnamed "))
        return NULL;
    uint64_t line = 0;
    Dwarf_Die child;
    bool is_plain = !strchr(name, '<') && !type->is_declaration;
    if (is_plain)
        die_number(&type->die, DW_AT_decl_line, &line);
    const char *first =
        is_plain && dwarf_child(&type->die, &child) == 0 ? dwarf_diename(&child) : NULL;
    return g_strdup_printf("%d %p %" PRIu64 " %" PRIu64 " %s %s", type->kind,
                           type->is_declaration ? (void *)type->index : NULL, type->size, line,
                           first ?: "", name);
}

/* By the ABI, since clang leaves its definition to the library's own debug information. */
static void define_string(struct type *type)
{
    type->size = g_str_has_prefix(type->whole_name, LIBSTDCXX_STRING) ? 4 * WORD
                 : g_str_has_prefix(type->whole_name, LIBCXX_STRING)  ? 3 * WORD
                                                                      : 0;
    type->is_declaration = !type->size || !g_str_has_suffix(type->whole_name, ">");
    type->size *= !type->is_declaration;
    type->alignment = WORD;
}

static struct type *read_type(struct type_table *table, struct die_index *index, Dwarf_Die die,
                              int depth);

static void describe(struct type *type, Dwarf_Die alias, int depth)
{
    int tag = dwarf_tag(&type->die);
    uint64_t encoding = 0;
    Dwarf_Die element;
    type->is_declaration = !die_number(&type->die, DW_AT_byte_size, &type->size);
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
        tag == DW_TAG_rvalue_reference_type) {
        type->kind = TYPE_POINTER;
        type->size = WORD;
        type->whole_name = type_table_intern(type->table, dwarf_diename(&type->die));
    } else if (tag == DW_TAG_array_type && die_follow(&type->die, DW_AT_type, &element)) {
        type->kind = TYPE_ARRAY;
        type->target = type_define(read_type(type->table, type->index, element, depth + 1));
        type->size = array_size(&type->die, type->target->size);
    } else if (tag_is_record(tag) || tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) {
        type->kind = tag == DW_TAG_union_type ? TYPE_UNION
                     : tag_is_record(tag)     ? TYPE_STRUCT
                                              : TYPE_NUMBER;
        type->is_integer = die_number(&type->die, DW_AT_encoding, &encoding) &&
                           (encoding == DW_ATE_signed || encoding == DW_ATE_unsigned);
        g_autofree char *name = die_index_name(type->index, type->die);
        type->is_closure = !name && type->kind == TYPE_STRUCT && is_closure(type);
        if (!name && alias.addr && !type->is_closure)
            name = die_index_name(type->index, alias);
        type->whole_name = type_table_intern(type->table, name);
    }
    type->is_declaration &= tag_is_record(tag);
    if (type->is_declaration && type->whole_name)
        define_string(type);
}

static struct type *read_type(struct type_table *table, struct die_index *index, Dwarf_Die die,
                              int depth)
{
    Dwarf_Die alias = {0};
    if (depth > DEEPEST_TYPE || !peel(&die, &alias))
        return table->opaque;
    struct type *type = g_hash_table_lookup(table->by_entry, die.addr);
    if (type)
        return type;
    struct type model = {.table = table, .index = index, .die = die};
    describe(&model, alias, depth);
    g_autofree char *key = key_of(&model);
    if (model.kind == TYPE_OPAQUE || model.size > LARGEST_TYPE)
        type = table->opaque;
    else if (!key || !(type = g_hash_table_lookup(table->by_key, key)))
        type = add_type(table, model);
    if (key)
        g_hash_table_insert(table->by_key, g_steal_pointer(&key), type);
    g_hash_table_insert(table->by_entry, die.addr, type);
    return type;
}

struct type *type_table_read(struct type_table *table, struct die_index *index, Dwarf_Die die)
{
    return read_type(table, index, die, 0);
}

struct type *type_table_type_of(struct type_table *table, struct die_index *index, Dwarf_Die die)
{
    return die_follow(&die, DW_AT_type, &die) ? read_type(table, index, die, 0) : table->opaque;
}

struct type *type_table_find(struct type_table *table, struct die_index *first, const char *name)
{
    Dwarf_Die die;
    if (first && die_index_definition(first, name, &die))
        return read_type(table, first, die, 0);
    struct type *found = NULL;
    struct die_index *index = NULL;
    for (size_t i = 0; table->list(table->context, i, &index); i++) {
        if (!index || !die_index_definition(index, name, &die))
            continue;
        struct type *type = read_type(table, index, die, 0);
        if (found && !types_are_alike(found, type))
            return NULL;
        found = type;
    }
    return found;
}

struct type *type_define(struct type *type)
{
    if (!type->is_declaration || !type->whole_name)
        return type;
    if (!type->definition)
        type->definition = type_table_find(type->table, type->index, type->whole_name) ?: type;
    return type->definition;
}

struct type *type_target(struct type *type)
{
    if (!type->target)
        type->target = type->kind == TYPE_POINTER
                           ? type_table_type_of(type->table, type->index, type->die)
                           : type->table->opaque;
    return type->target;
}

static char *closure_name(struct type *type)
{
    GString *name = g_string_new("lambda");
    Dwarf_Die scopes[DEEPEST_SCOPE], place = type->die, child;
    for (size_t depth = die_index_scopes(type->index, type->die, scopes); depth-- > 0;) {
        const char *own = dwarf_diename(&scopes[depth]);
        if (dwarf_tag(&scopes[depth]) != DW_TAG_subprogram || !own ||
            g_str_has_prefix(own, "operator()"))
            continue;
        g_autofree char *function = die_index_name(type->index, scopes[depth]);
        g_string_append_printf(name, " in %s", function);
        break;
    }
    int line = 0;
    FOR_EACH_CHILD (child, &type->die)
        if (!dwarf_hasattr(&place, DW_AT_decl_line))
            place = child;
    const char *file = die_file(&place);
    if (file && dwarf_decl_line(&place, &line) == 0)
        g_string_append_printf(name, " %s:%d", text_basename(file), line);
    return g_string_free(name, FALSE);
}

const char *type_name(struct type *type)
{
    if (type->name)
        return type->name;
    g_autoptr(GString) suffix = g_string_new(NULL);
    struct type *inner = type;
    for (; !inner->whole_name && suffix->len < DEEPEST_TYPE &&
           (inner->kind == TYPE_POINTER || inner->kind == TYPE_ARRAY);
         inner = type_target(inner))
        g_string_prepend(suffix, inner->kind == TYPE_POINTER ? "*" : "[]");
    g_autofree char *whole = inner->is_closure ? closure_name(inner) : g_strdup(inner->whole_name);
    if (!whole)
        return NULL;
    g_autofree char *name = short_name_of(whole);
    return type->name = type_table_intern(type->table, g_string_prepend(suffix, name)->str);
}

static bool read_member(struct type *type, Dwarf_Die *die, struct member *member)
{
    int tag = dwarf_tag(die);
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || dwarf_hasattr(die, DW_AT_bit_size) ||
        dwarf_hasattr(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_virtuality))
        return false;
    *member = (struct member){dwarf_diename(die), .is_base = tag == DW_TAG_inheritance};
    if (dwarf_hasattr(die, DW_AT_data_member_location) &&
        !die_number(die, DW_AT_data_member_location, &member->offset))
        return false;
    member->type = type_table_type_of(type->table, type->index, *die);
    return member->offset <= type->size;
}

/* Of a Rust enum. One that has a single variant has no tag. */
static void read_variants(struct type *type, Dwarf_Die *part, GArray *list)
{
    Dwarf_Die variant, child;
    struct member member;
    if (die_follow(part, DW_AT_discr, &child)) {
        if (!read_member(type, &child, &member) || !member.type->size || member.type->size > WORD)
            return;
        type->members->tag_offset = member.offset;
        type->members->tag_size = member.type->size;
    }
    FOR_EACH_CHILD (variant, part) {
        if (dwarf_tag(&variant) != DW_TAG_variant || dwarf_child(&variant, &child) != 0 ||
            !read_member(type, &child, &member))
            continue;
        member.has_tag = die_number(&variant, DW_AT_discr_value, &member.tag);
        g_array_append_val(list, member);
    }
}

struct members *type_members(struct type *type)
{
    if (type->members)
        return type->members;
    type->members = type_table_allocate(type->table, sizeof *type->members);
    if (type->kind != TYPE_STRUCT && type->kind != TYPE_UNION)
        return type->members;
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct member));
    Dwarf_Die child;
    FOR_EACH_CHILD (child, &type->die) {
        struct member member;
        if (dwarf_tag(&child) == DW_TAG_variant_part)
            read_variants(type, &child, list);
        else if (read_member(type, &child, &member))
            g_array_append_val(list, member);
    }
    type->members->count = list->len;
    type->members->at = (void *)g_array_free(list, FALSE);
    g_ptr_array_add(type->table->memory, type->members->at);
    return type->members;
}

struct type *type_argument(struct type *type, int number)
{
    Dwarf_Die child, found = {0};
    int count = 0;
    if (type->kind == TYPE_STRUCT)
        FOR_EACH_CHILD (child, &type->die)
            if (dwarf_tag(&child) == DW_TAG_template_type_parameter &&
                (number < 0 || count++ == number))
                found = child;
    return found.addr ? type_table_type_of(type->table, type->index, found) : type->table->opaque;
}

static uint64_t find_alignment(struct type *type, int depth)
{
    if (type->alignment || depth > DEEPEST_TYPE)
        return MAX(type->alignment, 1);
    type->alignment = 1;
    uint64_t most = type->is_declaration                                      ? WORD
                    : type->kind == TYPE_NUMBER || type->kind == TYPE_POINTER ? type->size
                    : type->kind == TYPE_ARRAY ? find_alignment(type->target, depth + 1)
                                               : 1;
    if (type->kind == TYPE_OPAQUE || !die_number(&type->die, DW_AT_alignment, &most)) {
        const struct members *members = type_members(type);
        for (size_t i = 0; i < members->count; i++) {
            uint64_t own = find_alignment(members->at[i].type, depth + 1);
            most = MAX(most, own);
        }
    }
    /* A packed struct has less than its members. */
    most = MIN(most, type->size ? type->size & -type->size : WORD);
    return type->alignment = CLAMP(most, 1, LARGEST_ALIGNMENT);
}

uint64_t type_alignment(struct type *type)
{
    return find_alignment(type, 0);
}
