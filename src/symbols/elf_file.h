/* Opens ELF files that may be anything, and reads what identifies them. */
#ifndef SYMBOLS_ELF_FILE_H
#define SYMBOLS_ELF_FILE_H

#include <gelf.h>
#include <glib.h>
#include <stdint.h>

struct elf_file {
    Elf *elf;
    char *path;
    char *build_id; /* Lower-case hexadecimal, or NULL. */
    uint64_t modified_ns;
    void *memory; /* What `elf` reads, if that is no file. */
};

/* Returns a descriptor, or -1 unless the file is regular: opening a FIFO or a device may block. */
int regular_file_open(const char *path);

/* Returns NULL unless it is a regular, 64-bit, little-endian ELF file. Holds no descriptor. */
struct elf_file *elf_file_open(const char *path);
/* The file of symbols that Fedora and RHEL pack into .gnu_debugdata, or NULL. */
struct elf_file *elf_file_open_embedded(const struct elf_file *outer);
/* Drops one reference, as g_rc_box_acquire() adds one. Accepts NULL. */
void elf_file_close(struct elf_file *file);

static inline void elf_file_release(struct elf_file **file)
{
    elf_file_close(*file);
}

/* Takes a file's pages out of resident memory, until they are next read. Accepts NULL. */
void elf_file_drop_pages(const struct elf_file *file);
/* The same for a part of a file that elf_file_open() opened. It would wipe any other memory. */
void elf_file_drop_part(const void *bytes, size_t size);

/* A section that has contents in the file, or NULL. */
Elf_Scn *elf_section_named(Elf *elf, const char *name);
Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type);

/* ".debug_NAME", or the older ".zdebug_NAME". */
Elf_Scn *elf_debug_section(Elf *elf, const char *name);

/* Where the first executable section starts. */
uint64_t elf_code_start(Elf *elf);

#endif
