#include "plan/linked_libc.h"

#include "base/cleanup.h"
#include "base/copy.h"
#include "plan/code/displace.h"
#include "plan/code/functions.h"

#include <string.h>

enum { GLIBC = 1, MUSL = 2, BOTH = GLIBC | MUSL };

/* The recorder's own first jump takes so many bytes. */
enum { LEAST_FIRST_CALL_SIZE = 16 };

/* A program may use a plain name for a function of its own, so a reserved alias comes first. */
struct wanted {
    const char *name, *alias;
    unsigned libcs;
};

/* Whatever else starts a program, ends the process or sets a handler calls one of these. */
static const struct wanted hooked[] = {
    {"mmap", "__mmap", BOTH},
    {"munmap", "__munmap", BOTH},
    {"mremap", "__mremap", BOTH},
    {"brk", "__brk", GLIBC},
    {"sbrk", "__sbrk", GLIBC},
    {"mlockall", NULL, BOTH},
    {"execve", "__execve", BOTH},
    {"execveat", NULL, BOTH},
    {"fexecve", NULL, BOTH},
    {"posix_spawn", "__posix_spawn", BOTH},
    {"posix_spawnp", "__posix_spawnp", BOTH},
    {"pidfd_spawn", NULL, GLIBC},
    {"pidfd_spawnp", NULL, GLIBC},
    {"fork", "__libc_fork", BOTH},
    {"_Fork", NULL, BOTH},
    {"clone", "__clone", BOTH},
    {"syscall", NULL, BOTH},
    {"_exit", "_Exit", BOTH},
    {"__libc_exit_fini", NULL, MUSL},
    {"sigaction", "__sigaction", BOTH},
    {"sigaltstack", NULL, BOTH},
    {"swapcontext", NULL, BOTH},
    {"setcontext", NULL, BOTH},
    {"pthread_create", "__pthread_create", BOTH},
    {"pthread_setname_np", NULL, BOTH},
    {"__nptl_deallocate_tsd", NULL, GLIBC},
    {"__pthread_exit", NULL, MUSL},
    {"prctl", "__prctl", BOTH},
    {"confstr", NULL, BOTH},
    {"_dl_init", NULL, GLIBC},
};

static const struct wanted looked_up[] = {
    {"memcpy", NULL, BOTH},
    {"memset", NULL, BOTH},
    {"memcmp", NULL, BOTH},
    {"strlen", NULL, BOTH},
    {"environ", "__environ", BOTH},
    {"errno", NULL, GLIBC},
    {"__errno_location", NULL, BOTH},
    {"exit", NULL, BOTH},
    {"quick_exit", NULL, BOTH},
    {"__cxa_atexit", NULL, GLIBC},
    {"pthread_self", NULL, BOTH},
    {"pthread_key_create", "__pthread_key_create", BOTH},
    {"pthread_setspecific", "__pthread_setspecific", BOTH},
    {"pthread_cancel", NULL, MUSL},
    {"pidfd_getpid", NULL, GLIBC},
    {"_dl_stack_used", "stack_used", GLIBC},
    {"_thread_db_sizeof_pthread", NULL, GLIBC},
    {"_thread_db_pthread_list", NULL, GLIBC},
    {"_thread_db_pthread_start_routine", NULL, GLIBC},
};

/* Those by which recorder/scan/cancellable.c tells an interrupted call. */
// clang-format off
#define WAIT(name) {#name, NULL, GLIBC},
static const struct wanted waits[] = {
    WAIT(pause) WAIT(poll) WAIT(ppoll) WAIT(select) WAIT(pselect) WAIT(epoll_wait)
    WAIT(epoll_pwait) WAIT(epoll_pwait2) WAIT(clock_nanosleep) WAIT(msgrcv) WAIT(msgsnd) WAIT(read)
    WAIT(readv) WAIT(recv) WAIT(recvfrom) WAIT(recvmsg) WAIT(recvmmsg) WAIT(write) WAIT(writev)
    WAIT(send) WAIT(sendto) WAIT(sendmsg) WAIT(sendmmsg) WAIT(accept) WAIT(accept4) WAIT(connect)
    WAIT(splice) WAIT(sigsuspend) WAIT(sigtimedwait)
};
// clang-format on

_Static_assert(G_N_ELEMENTS(hooked) + G_N_ELEMENTS(looked_up) + G_N_ELEMENTS(waits) <=
                   BOOT_MOST_SYMBOLS,
               "all must fit");

/* Besides the allocator. In a shared libc no hook would see what these map, and what the loader
 * allocates is never a leak. */
// clang-format off
static const char *const own_memory_prefixes[] = {
    "_dl_", "_nl_", "__nptl_", "__nscd_get_mapping", "__nscd_unmap", "__sem_", "__pthread_create",
    "__pthread_timedjoin", "__spawni", "__gconv_load_cache", "__libc_message", "__libc_setup_tls",
    "__assert_fail_base", "__open_catalog", "_IO_file_close_mmap", "__sbrk", "__glibc_morecore",
    "__default_morecore", "__map_file", "__get_locale", "__free_stacks", "__deallocate_stack",
    "__free_tcb",
};
static const char *const own_memory_names[] = {
    "allocate_dtv", "allocate_stack", "free_stacks", "decide_maybe_mmap", "mmap_remap_check",
    "sem_open", "sem_close", "do_catopen", "catclose", "dcngettext", "do_tzset",
    "pthread_getattr_np",
};
// clang-format on

struct search {
    struct module_code *code;
    struct boot_libc *libc;
    GHashTable *symbols; /* Elf64_Sym, or NULL so far, by each wanted name. */
};

static bool is_named(const char *symbol, const char *name)
{
    return symbol_name_length(symbol) == strlen(name) && g_str_has_prefix(symbol, name);
}

static void add_names(GHashTable *symbols, const struct wanted *rows, size_t count)
{
    for (const struct wanted *row = rows; row < rows + count; row++) {
        g_hash_table_insert(symbols, (char *)row->name, NULL);
        g_hash_table_insert(symbols, (char *)(row->alias ? row->alias : row->name), NULL);
    }
}

/* A file's static symbol is not libc's, unless its name is reserved. */
static bool may_be_libcs(const Elf64_Sym *symbol, const char *name, const char *file)
{
    return ELF64_ST_BIND(symbol->st_info) != STB_LOCAL || name[0] == '_' || !*file ||
           ELF64_ST_VISIBILITY(symbol->st_other) != STV_DEFAULT ||
           g_str_equal(file, "pthread_create.o");
}

static void find_symbols(struct search *search, Elf *elf)
{
    Elf_Scn *section = elf_section_of_type(elf, SHT_SYMTAB);
    Elf_Data *data = elf_getdata(section, NULL);
    const char *file = "";
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, elf64_getshdr(section)->sh_link, symbol.st_name);
        gpointer key = NULL;
        if (name && ELF64_ST_TYPE(symbol.st_info) == STT_FILE)
            file = name;
        else if (name && symbol.st_shndx != SHN_UNDEF && may_be_libcs(&symbol, name, file) &&
                 g_hash_table_lookup_extended(search->symbols, name, &key, NULL))
            g_hash_table_insert(search->symbols, key, copy_of(&symbol, sizeof symbol));
    }
}

static void add_symbol(struct search *search, const struct wanted *row, bool is_hooked)
{
    const Elf64_Sym *found = row->alias ? g_hash_table_lookup(search->symbols, row->alias) : NULL;
    found = found ? found : g_hash_table_lookup(search->symbols, row->name);
    if (!found || !(row->libcs & (search->libc->is_musl ? MUSL : GLIBC)))
        return;
    struct boot_symbol *symbol = &search->libc->symbols[search->libc->symbol_count++];
    uint8_t type = ELF64_ST_TYPE(found->st_info);
    *symbol = (struct boot_symbol){"", found->st_value, found->st_size, type, is_hooked, {0}};
    g_strlcpy(symbol->name, row->name, sizeof symbol->name);
    struct function *function = is_hooked && type == STT_FUNC
                                    ? module_code_function_at(search->code, found->st_value)
                                    : NULL;
    if (function && (function->start != found->st_value ||
                     displace_entry(search->code, function, NULL, &symbol->patch)))
        symbol->patch = (struct plan_patch){0};
}

static void note_own_memory(const struct code_symbol *symbol, void *functions)
{
    bool is_listed = false;
    for (size_t i = 0; symbol->name[0] == '_' && i < G_N_ELEMENTS(own_memory_prefixes); i++)
        is_listed |= g_str_has_prefix(symbol->name, own_memory_prefixes[i]);
    for (size_t i = 0; symbol->name[0] != '_' && i < G_N_ELEMENTS(own_memory_names); i++)
        is_listed |= is_named(symbol->name, own_memory_names[i]);
    if (is_listed)
        g_hash_table_add(functions, GSIZE_TO_POINTER(symbol->address));
}

static void add_ranges(struct search *search)
{
    g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
    module_code_each_symbol(search->code, note_own_memory, starts);
    struct boot_libc *libc = search->libc;
    size_t count = 0;
    const struct function *functions = module_code_functions(search->code, &count);
    for (size_t i = 0, after = SIZE_MAX; i < count; i++) {
        if (!g_hash_table_contains(starts, GSIZE_TO_POINTER(functions[i].start)))
            continue;
        if (i != after && libc->range_count == BOOT_MOST_RANGES)
            return;
        if (i != after)
            libc->ranges[libc->range_count++].start = functions[i].start;
        libc->ranges[libc->range_count - 1].end = functions[i].end;
        after = i + 1;
    }
}

static bool find_first_call(struct search *search)
{
    const struct function *of_musl = module_code_find(search->code, "__libc_start_init");
    const struct function *first =
        of_musl ? of_musl : module_code_find(search->code, "_dl_non_dynamic_init");
    search->libc->is_musl = of_musl != NULL;
    search->libc->first_call = first ? first->start : 0;
    return first && first->end - first->start >= LEAST_FIRST_CALL_SIZE;
}

enum ledger_obstacle linked_libc_describe(struct boot_libc *libc, const struct module *module,
                                          const struct symbolizer_options *options)
{
    *libc = (struct boot_libc){0};
    CLEANUP(module_code_release) struct module_code *code = module_code_open(module, options);
    if (!code)
        return LEDGER_OBSTACLE_NOT_LOADED;
    struct search search = {.code = code, libc};
    if (!code->has_all_symbols)
        return elf_section_named(code->files.binary->elf, ".go.buildinfo")
                   ? LEDGER_OBSTACLE_NO_LIBC
                   : LEDGER_OBSTACLE_NO_SYMBOLS;
    if (!find_first_call(&search))
        return module_code_find(code, "__libc_start_main") ? LEDGER_OBSTACLE_NO_SYMBOLS
                                                           : LEDGER_OBSTACLE_NO_LIBC;
    g_autoptr(GHashTable) symbols = search.symbols =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    add_names(symbols, hooked, G_N_ELEMENTS(hooked));
    add_names(symbols, looked_up, G_N_ELEMENTS(looked_up));
    add_names(symbols, waits, G_N_ELEMENTS(waits));
    find_symbols(&search, code->files.names->elf);
    /* Part of the table is not enough. */
    if (!g_hash_table_lookup(symbols, "__environ") ||
        (!libc->is_musl && !g_hash_table_lookup(symbols, "__cxa_atexit")))
        return LEDGER_OBSTACLE_NO_SYMBOLS;
    for (size_t i = 0; i < G_N_ELEMENTS(hooked); i++)
        add_symbol(&search, &hooked[i], true);
    for (size_t i = 0; i < G_N_ELEMENTS(looked_up); i++)
        add_symbol(&search, &looked_up[i], false);
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
        add_symbol(&search, &waits[i], false);
    add_ranges(&search);
    libc->has_malloc = module_code_find(code, "malloc") || module_code_find(code, "__libc_malloc");
    return LEDGER_OBSTACLE_NONE;
}
