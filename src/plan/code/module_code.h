/* A module's machine code and symbols, read from files that may be anything.
 *
 * Addresses are the module's own ELF addresses. Opening reads little but headers. One thread may
 * use it.
 */
#ifndef PLAN_CODE_MODULE_CODE_H
#define PLAN_CODE_MODULE_CODE_H

#include "plan/code/decode.h"
#include "symbols/file_search.h"

/* Aliases share one, so pointers can be compared. It lasts as long as the module's code. */
struct function {
    uint64_t start, end; /* A symbol with no size ends at the next. */
    const char *name;    /* The best known alias. Empty if only the unwind tables show it. */
    bool is_static;      /* Only its own source file can name it. */
    bool is_exported;    /* It is global, and not hidden. */
    bool is_ifunc;
    struct flow *flow; /* flow.c's, in one block. */
};

struct code_symbol {
    const char *name;
    uint64_t address, size;
    bool is_static, is_exported, is_ifunc;
};

struct module_code {
    struct module_files files; /* `binary` is never NULL. */
    uint16_t machine;          /* EM_X86_64 or EM_AARCH64 */
    const char *soname;        /* Or NULL. */
    bool is_executable;
    bool is_static; /* An executable that names no loader. */
    bool has_text_relocations;
    bool has_all_symbols; /* Not only the exported ones. */

    /* The rest is private. */
    GArray *segments, *stubs;
    GArray *functions;   /* functions.c's */
    GHashTable *by_name; /* functions.c's */
    GArray *exits;       /* flow.c's */
    struct decoder *decoder;
    bool lacks_decoder;
};

/* Returns NULL if the module's own file is gone or is for another CPU. It asks no server. */
struct module_code *module_code_open(const struct module *module,
                                     const struct symbolizer_options *options);
void module_code_close(struct module_code *code);

static inline void module_code_release(struct module_code **code)
{
    module_code_close(*code);
}

/* The bytes loaded at `address`, code or data, and how many follow. NULL if the file has none. */
const uint8_t *module_code_read(const struct module_code *code, uint64_t address, size_t *size);

/* How many bytes of machine code follow from `address` on. */
uint64_t module_code_room_at(const struct module_code *code, uint64_t address);

/* Finds the first program header of a type. */
bool module_code_header(const struct module_code *code, uint32_t type, GElf_Phdr *header);

/* Fails on bytes that the file lacks or that cannot be decoded. */
bool module_code_decode(struct module_code *code, uint64_t address, struct instruction *decoded);

/* Whether the address is in a PLT. */
bool module_code_is_stub(const struct module_code *code, uint64_t address);

/* Visits each defined function symbol, in no order, and allocates nothing. */
void module_code_each_symbol(const struct module_code *code,
                             void (*visit)(const struct code_symbol *symbol, void *context),
                             void *context);

/* The address of the variable of this name and size, or zero unless there is just one. */
uint64_t module_code_find_variable(const struct module_code *code, const char *name, size_t size);

/* How much of a symbol's name the source gave it: all but such additions. */
size_t symbol_name_length(const char *name);

#endif
