/* Finds the files that describe a module, and takes only those of the very same build.
 *
 * It reads nothing but headers, except for .gnu_debugdata and the checksum of a debug link with no
 * build id.
 * docs/symbols.md lists the places.
 */
#ifndef SYMBOLS_FILE_SEARCH_H
#define SYMBOLS_FILE_SEARCH_H

#include "profile/profile.h"
#include "symbols/elf_file.h"
#include "symbols/options.h"

/* Any of the files may be NULL. */
struct module_files {
    struct elf_file *binary;         /* The first that was found: its own, unless that is gone. */
    struct elf_file *names;          /* The one with the best symbol table. */
    struct elf_file *more_names;     /* Packed into `names`, which has the exported ones only. */
    char *exports;                   /* The module's, in place of `names`. */
    enum module_symbols names_level; /* What is known without `debug`. */
    struct elf_file *debug;
    struct elf_file *shared; /* What dwz moved out of `debug`. */
    GPtrArray *homes;        /* With `debug`: the paths near which its split units may be. */
    char *other_build;       /* The path of the first debug file that was of another build. */
};

void module_files_init(struct module_files *files, const struct module *module,
                       const struct symbolizer_options *options);
void module_files_deinit(struct module_files *files);

/* Where the user's options say that a copy of `path` may be. The caller frees the array. */
GPtrArray *file_search_copies(const char *path, const struct symbolizer_options *options);

#endif
