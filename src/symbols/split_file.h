/* Finds the sections of a unit that -gsplit-dwarf moved out, in a .dwp package or its .dwo file. */
#ifndef SYMBOLS_SPLIT_FILE_H
#define SYMBOLS_SPLIT_FILE_H

#include "base/reader.h"
#include "symbols/elf_file.h"

enum split_section {
    SPLIT_INFO,
    SPLIT_TYPES,
    SPLIT_ABBREV,
    SPLIT_STR,
    SPLIT_STR_OFFSETS,
    SPLIT_RNGLISTS,
    SPLIT_SECTIONS
};

/* Without ".debug_" and ".dwo". */
extern const char *const split_section_names[SPLIT_SECTIONS];

/* The files of one module, which stay open. */
struct split_files {
    const GPtrArray *homes;
    GHashTable *opened; /* By path. NULL stands for one that cannot be read. */
};

/* What a skeleton unit says of its other part. `folder` may be NULL. */
struct split_link {
    uint64_t id;
    const char *folder, *name;
};

/* `homes` are as in struct module_files, and must outlive it. */
void split_files_init(struct split_files *files, const GPtrArray *homes);
void split_files_deinit(struct split_files *files);

/* Offers each file's sections until `accept` finds the unit in them. A missing section is empty. */
typedef bool split_acceptor(void *context, const struct reader sections[SPLIT_SECTIONS]);
bool split_files_search(struct split_files *files, struct split_link link, split_acceptor *accept,
                        void *context);

#endif
