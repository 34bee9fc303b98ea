/* The static executable that the recorder has been put into, where it is its own loader.
 *
 * Until libc has set up thread-local storage, only this folder's code may run: it alone is built
 * without a stack protector.
 */
#ifndef RECORDER_STATIC_HOST_H
#define RECORDER_STATIC_HOST_H

#include "ledger/boot_layout.h"
#include "ledger/hold_layout.h"
#include "recorder/support/os.h"

#include <link.h>
#include <stdbool.h>
#include <sys/auxv.h>

struct host {
    uintptr_t *stack; /* Where argc is. NULL in a dynamic program. */
    Elf64_auxv_t *auxiliary;
    uintptr_t bias;
    /* From the thread pointer: the program's own TLS, and that together with the recorder's. */
    intptr_t tls_offset, storage_start, storage_end;
    char library[sizeof((struct boot_request *)0)->library];
    struct boot_libc libc;
};

extern INTERNAL struct host host;

static inline bool host_is_static(void)
{
    return host.stack != NULL;
}

/* The kernel's word, which is zero if it gave none. */
uintptr_t *host_auxiliary(uint64_t type);

/* The program's first header of that type, or NULL. */
Elf64_Phdr *host_header(uint32_t type);

/* The same for the recorder. What is INTERNAL can be called before relocation. */
INTERNAL const Elf64_Phdr *host_guest_header(uint32_t type);

const struct boot_symbol *host_symbol(const char *name);

/* The address of one that is no IFUNC, or NULL. */
void *host_address(const char *name);

/* The segment that has libc's variables, among the program's. */
struct hold_range host_libc_data(void);

/* Zero if the dynamic section lacks it. */
INTERNAL uint64_t host_tag(const Elf64_Dyn *entry, int64_t tag);

/* Writes over the program's code or constants. */
bool host_write(void *address, const void *bytes, size_t size);

#endif
