/* Gives libdw a file's debug sections, uncompressed.
 *
 * Left to itself, libdw inflates every section, one after another, with zlib, and older versions
 * cannot read zstd. Here only the sections that locate code are inflated, side by side, into a
 * small ELF image in memory. A file with nothing compressed is used as it is. Files must come
 * from elf_file_open().
 */
#ifndef SYMBOLS_DEBUG_IMAGE_H
#define SYMBOLS_DEBUG_IMAGE_H

#include "base/reader.h"

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

struct debug_image {
    Dwarf *dwarf;
    Elf *elf; /* Of `memory`; both are NULL if the file is used as it is. */
    void *memory;
    size_t size;
};

/* Fails if a section is damaged. `file` must outlive the image. */
bool debug_image_init(struct debug_image *image, Elf *file);
/* The same, with the sections of types and of variables' places. */
bool debug_image_init_for_data(struct debug_image *image, Elf *file);
void debug_image_deinit(struct debug_image *image);

/* One section's contents, which may point into its file. NULL if it is NULL or damaged. */
GBytes *debug_section_unpack(Elf_Scn *source);

/* Returns how many bytes the stream holds, or zero unless the section is compressed with zlib. */
size_t debug_section_zlib_stream(Elf_Scn *source, struct reader *stream);

enum { DEBUG_HEADERS_MOST_SECTIONS = 13 };

/* The start of an ELF file that has only debug sections. */
struct debug_headers {
    Elf64_Ehdr file;
    Elf64_Shdr none, names, sections[DEBUG_HEADERS_MOST_SECTIONS];
    char name_text[DEBUG_HEADERS_MOST_SECTIONS + 1][24];
};

/* For zeroed headers. The names lack ".debug_", and `model` is a file for the same CPU. The caller
 * gives each section its offset and size. */
void debug_headers_init(struct debug_headers *headers, Elf *model, const char *const *names,
                        size_t count);

#endif
