#include "recorder/static/stand_ins.h"

#include "boot.h"
#include "ledger/musl_layout.h"
#include "recorder/static/handlers.h"
#include "recorder/static/host.h"
#include "recorder/static/modules.h"

/* Keeps the compiler from turning a loop back into a call of the function that it is. */
#define STEP(variable) __asm__ volatile("" : "+r"(variable))

static void *own_memmove(char *to, const char *from, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        size_t at = to < from ? i : size - 1 - i;
        STEP(at);
        to[at] = from[at];
    }
    return to;
}

static void *own_memset(char *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        STEP(i);
        to[i] = (char)byte;
    }
    return to;
}

static void own_bzero(char *to, size_t size)
{
    own_memset(to, 0, size);
}

static int compare(const char *one, const char *other, size_t size, bool are_strings)
{
    for (size_t i = 0; i < size; i++) {
        STEP(i);
        if (one[i] != other[i] || (are_strings && !one[i]))
            return (uint8_t)one[i] - (uint8_t)other[i];
    }
    return 0;
}

static int own_memcmp(const char *one, const char *other, size_t size)
{
    return compare(one, other, size, false);
}

static int own_strncmp(const char *one, const char *other, size_t size)
{
    return compare(one, other, size, true);
}

static int own_strcmp(const char *one, const char *other)
{
    return compare(one, other, SIZE_MAX, true);
}

static const char *own_memchr(const char *bytes, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        STEP(i);
        if (bytes[i] == (char)byte)
            return bytes + i;
    }
    return NULL;
}

static size_t own_strlen(const char *text)
{
    return own_memchr(text, '\0', SIZE_MAX) - text;
}

static const char *own_strchr(const char *text, int letter)
{
    return own_memchr(text, letter, own_strlen(text) + 1);
}

static const char *own_strrchr(const char *text, int letter)
{
    for (size_t i = own_strlen(text) + 1; i-- > 0;)
        if (text[i] == (char)letter)
            return text + i;
    return NULL;
}

static const char *own_strstr(const char *text, const char *part)
{
    for (size_t length = own_strlen(part); own_strncmp(text, part, length) != 0; text++)
        if (!*text)
            return NULL;
    return text;
}

/* The recorder is its own loader. */
static unsigned long own_getauxval(unsigned long type)
{
    return type == AT_BASE ? (uintptr_t)&__ehdr_start : *host_auxiliary(type);
}

/* Only mtrace() asks, and that is not hooked. */
static char *own_secure_getenv(void)
{
    return NULL;
}

static const struct boot_symbol *errno_variable;

static int *own_errno_location(void)
{
    static int unread;
    return errno_variable
               ? (int *)(arch_thread_pointer() + host.tls_offset + errno_variable->address)
               : &unread;
}

/* Where glibc does not tell it, the program has no threads, and too much does no harm. */
static size_t descriptor_size = 2304;

static uintptr_t own_pthread_self(void)
{
    return arch_thread_pointer() - (ARCH_TLS_IS_BELOW ? 0 : descriptor_size);
}

static void own_measure_storage(size_t *size, size_t *alignment)
{
    *size = descriptor_size + host.storage_end - host.storage_start;
    *alignment = 1;
}

INTERNAL int stand_ins_clone(void);
__asm__(".pushsection .text\n"
        ".balign 4\n"
        "stand_ins_clone:\n" ARCH_CLONE_CODE ".popsection\n");

static void own_stack_check_failure(void)
{
    __builtin_trap();
}

static char **no_environment, *program_name;
static uintptr_t stack_guard;

static const struct stand_in {
    const char *name;
    const void *address;
} stand_ins[] = {
    {"memcpy", own_memmove},
    {"memmove", own_memmove},
    {"memset", own_memset},
    {"explicit_bzero", own_bzero},
    {"memcmp", own_memcmp},
    {"bcmp", own_memcmp},
    {"memchr", own_memchr},
    {"strlen", own_strlen},
    {"strcmp", own_strcmp},
    {"strncmp", own_strncmp},
    {"strchr", own_strchr},
    {"strrchr", own_strrchr},
    {"strstr", own_strstr},
    {"getauxval", own_getauxval},
    {"__getauxval", own_getauxval},
    {"secure_getenv", own_secure_getenv},
    {"environ", &no_environment},
    {"__environ", &no_environment},
    {"program_invocation_name", &program_name},
    {"__progname_full", &program_name},
    {"__errno_location", own_errno_location},
    {"pthread_self", own_pthread_self},
    {"_dl_get_tls_static_info", own_measure_storage},
    {"clone", stand_ins_clone},
    {"__stack_chk_fail", own_stack_check_failure},
    {"__stack_chk_guard", &stack_guard},
    {"__libc_stack_end", &host.stack},
    {"_r_debug", &modules_list},
    {"dl_iterate_phdr", modules_iterate},
    {"__cxa_atexit", handlers_add_for_exit},
    {"__cxa_at_quick_exit", handlers_add_for_quick_exit},
    {"at_quick_exit", handlers_add_for_quick_exit},
    {"__register_atfork", handlers_add_for_fork},
    {"pthread_atfork", handlers_add_for_fork},
};

const void *stand_ins_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        if (own_strcmp(stand_ins[i].name, name) == 0)
            return stand_ins[i].address;
    return NULL;
}

void stand_ins_export(void)
{
    static struct r_debug *const list = &modules_list;
    const uint32_t *size = host_address("_thread_db_sizeof_pthread");
    if (size || host.libc.is_musl)
        descriptor_size = size ? *size : sizeof(struct musl_thread);
    errno_variable = host_symbol("errno");
    program_name = (char *)host.stack[1];
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        modules_export(stand_ins[i].name, stand_ins[i].address);
    /* The names by which the two are told apart. */
    modules_export(host.libc.is_musl ? "_dl_debug_addr" : "gnu_get_libc_version", &list);
}
