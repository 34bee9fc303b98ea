/* Tells whether a file holds a log's callers, and where it was loaded.
 *
 * A log has no build ids. But each caller is a return address, so in the right file at the right
 * bias it follows a call instruction, and agrees with the symbol that was logged beside it.
 * A bias is what must be taken from a logged address to get the file's own.
 */
#ifndef SYMBOLS_LOG_FIT_H
#define SYMBOLS_LOG_FIT_H

#include "profile/log_facts.h"
#include "symbols/elf_file.h"

struct log_fit {
    struct elf_file *file;
    const uint8_t *bytes;
    GArray *code;        /* The executable segments, as Elf64_Phdr. */
    uint64_t first_page; /* The address of the file's first mapping. */
};

enum fit_verdict { FIT_OTHER_BUILD, FIT_AMBIGUOUS, FIT_FOUND };

/* Fails as elf_file_open() does. */
bool log_fit_open(struct log_fit *fit, const char *path);
void log_fit_close(struct log_fit *fit);

bool log_fit_follows_call(const struct log_fit *fit, uint64_t address);

/* `callers` points to struct logged_caller, and is not empty. `loaded_at` is the address of the
 * file's first mapping, or zero if that is unknown. All the callers must be the file's. */
enum fit_verdict log_fit_all(const struct log_fit *fit, const GPtrArray *callers,
                             uint64_t loaded_at, uint64_t *bias);

/* The same, where at least one must be. */
bool log_fit_some(const struct log_fit *fit, const GPtrArray *callers, uint64_t loaded_at,
                  uint64_t *bias);

#endif
