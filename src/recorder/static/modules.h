/* The list of modules that a loader would have made, so that the rest of the recorder looks up
 * names as it does in any program.
 *
 * After the executable and the recorder comes a module without code, which plays libc: it exports
 * the program's symbols that the supervisor has found, and then the stand-ins.
 */
#ifndef RECORDER_STATIC_MODULES_H
#define RECORDER_STATIC_MODULES_H

#include "recorder/support/compiler.h"

#include <link.h>

extern INTERNAL struct r_debug modules_list;
extern INTERNAL struct link_map modules_libc;

void modules_create(void);

/* An earlier symbol hides a later one of its name. The name must last. */
void modules_export(const char *name, const void *address);

/* The export of host.libc.symbols[index]. */
Elf64_Sym *modules_symbol(size_t index);

int modules_iterate(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data);

#endif
