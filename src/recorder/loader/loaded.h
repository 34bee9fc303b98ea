/* Describes the modules that the dynamic loader has mapped, without taking its locks. */
#ifndef RECORDER_LOADER_LOADED_H
#define RECORDER_LOADER_LOADED_H

#include "recorder/support/text.h"

#include <link.h>

struct range {
    uintptr_t start, end;
};

static inline bool range_holds(struct range range, uintptr_t address)
{
    return address - range.start < range.end - range.start;
}

struct loaded_module {
    const struct link_map *link_map;
    uintptr_t bias;
    const Elf64_Phdr *headers;
    size_t header_count;
    struct range range;
};

/* Call once, before the rest. */
void loaded_init(void);

/* The module must stay loaded meanwhile, as one with a frame on the caller's stack does. */
bool loaded_find(uintptr_t address, struct loaded_module *module);
bool loaded_describe(const struct link_map *link_map, struct loaded_module *module);

/* What loaded_find() does before glibc 2.35. */
bool loaded_find_by_walking(uintptr_t address, struct loaded_module *module);

/* Whether it was loaded after loaded_init(). */
bool loaded_came_later(const struct loaded_module *module);

/* Both return an empty range if there is none. */
struct range loaded_segment(const struct loaded_module *module, uint32_t type);
struct range loaded_build_id(const struct loaded_module *module);

/* The PT_LOAD header that covers an address, or NULL. */
const Elf64_Phdr *loaded_header_at(const struct loaded_module *module, uintptr_t address);

/* Adds the absolute path of the module's file. */
void loaded_path(const struct loaded_module *module, struct text *path);
const char *loaded_executable_path(void);

/* When the file at that path was last changed, which tells a module that has no build id. */
uint64_t loaded_modified_ns(const struct loaded_module *module, const char *path);

/* Whether the mapped file has since been removed, or another has taken its name. */
bool loaded_file_is_gone(const struct loaded_module *module, struct text *scratch);

#endif
