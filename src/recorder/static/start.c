/* Starts the recorder in a static executable, in the two steps that a loader would take.
 *
 * Before the program's first instruction it relocates itself and makes room for its thread-local
 * words. Once libc has set those up, it binds to libc and runs its constructors.
 */
#include "boot.h"

#include "recorder/loader/dynamic.h"
#include "recorder/static/hooks.h"
#include "recorder/static/host.h"
#include "recorder/static/modules.h"
#include "recorder/static/stand_ins.h"
#include "recorder/static/storage.h"
#include "recorder/support/os.h"

#include <string.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ ABI's name
int __cxa_atexit(void (*function)(void *), void *argument, void *module);

#define BASE ((uintptr_t)&__ehdr_start)

typedef void procedure(void);

static intptr_t tls_offset;
static struct arch_far_jump displaced;

static uint64_t own_tag(int64_t tag)
{
    return host_tag((const Elf64_Dyn *)(BASE + host_guest_header(PT_DYNAMIC)->p_vaddr), tag);
}

/* The rest of the last page that came from the file belongs to the zeroed variables. */
static void clear_variables(const struct boot_request *request)
{
    const Elf64_Phdr *header = host_guest_header(PT_LOAD);
    for (const struct boot_segment *segment = request->segments;
         segment->size && segment < request->segments + BOOT_MOST_SEGMENTS; segment++, header++)
        for (uintptr_t at = header->p_vaddr + header->p_filesz;
             header->p_flags & PF_W && at < segment->address + segment->size; at++)
            *(volatile char *)(BASE + at) = 0;
}

/* Without `find`, it does those that name no symbol. Fails if a strong import is missing. */
static bool relocate_table(int64_t table_tag, int64_t size_tag, const void *(*find)(const char *))
{
    const Elf64_Sym *symbols = (const Elf64_Sym *)(BASE + own_tag(DT_SYMTAB));
    const char *names = (const char *)(BASE + own_tag(DT_STRTAB));
    const Elf64_Rela *entry = (const Elf64_Rela *)(BASE + own_tag(table_tag));
    for (size_t count = own_tag(size_tag) / sizeof *entry; count--; entry++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entry->r_info)];
        uint32_t type = ELF64_R_TYPE(entry->r_info);
        uintptr_t value = 0;
        if (!find != (type == ARCH_RELOCATE_RELATIVE))
            continue;
        if (type == ARCH_RELOCATE_TLS)
            value = tls_offset + symbol->st_value;
        else if (type == ARCH_RELOCATE_RELATIVE || symbol->st_shndx != SHN_UNDEF)
            value = BASE + symbol->st_value;
        else if (!(value = (uintptr_t)find(names + symbol->st_name)) &&
                 ELF64_ST_BIND(symbol->st_info) != STB_WEAK)
            return false;
        *(uintptr_t *)(BASE + entry->r_offset) = value + entry->r_addend;
    }
    return true;
}

static NOINLINE bool relocate(const void *(*find)(const char *))
{
    return relocate_table(DT_RELA, DT_RELASZ, find) && relocate_table(DT_JMPREL, DT_PLTRELSZ, find);
}

static const void *find_in_libc(const char *name)
{
    return dynamic_address(dynamic_find_in(name, &modules_libc));
}

static void protect_relocated(void)
{
    const Elf64_Phdr *header = host_guest_header(PT_GNU_RELRO);
    uintptr_t mask = -*host_auxiliary(AT_PAGESZ);
    if (header)
        os_call(mprotect, (BASE + header->p_vaddr) & mask,
                ((header->p_vaddr + header->p_memsz) & mask) - (header->p_vaddr & mask), PROT_READ);
}

static void run_destructors(void *unused)
{
    (void)unused;
    procedure **functions = (procedure **)(BASE + own_tag(DT_FINI_ARRAY));
    for (size_t i = own_tag(DT_FINI_ARRAYSZ) / sizeof *functions; i-- > 0;)
        functions[i]();
}

/* Apart from the binding, so that no import's address is read before that. */
static NOINLINE void run_constructors(void)
{
    static_hooks_prepare();
    procedure **functions = (procedure **)(BASE + own_tag(DT_INIT_ARRAY));
    for (size_t i = 0; i < own_tag(DT_INIT_ARRAYSZ) / sizeof *functions; i++)
        functions[i]();
    __cxa_atexit(run_destructors, NULL, NULL);
}

static void on_first_call(void)
{
    procedure *function = (procedure *)(host.bias + host.libc.first_call);
    host_write(function, &displaced, sizeof displaced);
    if (tls_offset) {
        relocate(find_in_libc);
        protect_relocated();
        run_constructors();
    }
    function();
}

static NOINLINE void prepare(const struct boot_request *request)
{
    host.stack = (uintptr_t *)request->program_stack;
    host.bias = request->program_bias;
    host.libc = request->libc;
    memcpy(host.library, request->library, sizeof host.library);
    uintptr_t *word = host.stack + 1 + host.stack[0] + 1;
    while (*word++) {
    }
    host.auxiliary = (Elf64_auxv_t *)word;
    modules_create();
    stand_ins_export();

    struct arch_far_jump *entry = (struct arch_far_jump *)(host.bias + host.libc.first_call);
    struct arch_far_jump jump = arch_far_jump_to((uintptr_t)on_first_call);
    displaced = *entry;
    intptr_t offset = 0;
    if (host_write(entry, &jump, sizeof jump) && storage_enlarge(&offset))
        tls_offset = offset;
}

/* The library's ELF entry. */
INTERNAL void boot_recorder(const struct boot_request *request);

void boot_recorder(const struct boot_request *request)
{
    if (request->size != sizeof *request)
        return;
    clear_variables(request);
    if (relocate(NULL) && relocate(stand_ins_find))
        prepare(request);
}
