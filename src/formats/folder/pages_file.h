/* The censuses of pages of a recording in progress, and the folder's `pages` file.
 *
 * A record is a struct page_census, whose process is the image's index plus one, a count, and so
 * many struct waste with the ledger's site ids. It replaces any earlier one of that image and
 * moment. The file is a log of records, which is written afresh when half of it is needless. As
 * with the history, failing to write it is no error, and reading takes as much of it as is whole.
 */
#ifndef FORMATS_FOLDER_PAGES_FILE_H
#define FORMATS_FOLDER_PAGES_FILE_H

#include "profile/profile.h"

struct pages_file {
    GHashTable *records; /* By image and moment. */
    GByteArray *unsaved;
    uint64_t needed, saved; /* Bytes of those, and in the file. */
};

void pages_file_init(struct pages_file *file);
void pages_file_deinit(struct pages_file *file);

/* Keeps a reference to `wastes`. With NULL for it, there is no census of that moment any more. */
void pages_file_put(struct pages_file *file, const struct page_census *census, GArray *wastes);

/* NULL if there is none. */
const struct page_census *pages_file_get(const struct pages_file *file, uint32_t image,
                                         enum waste_moment moment);

void pages_file_save(struct pages_file *file, int folder_fd);
void pages_file_rewrite(struct pages_file *file, int folder_fd);
void pages_file_read(struct pages_file *file, int folder_fd);

/* Adds an image's censuses. `site_ids` gives the profile's uint32_t for each of the ledger's. */
void pages_file_export(const struct pages_file *file, uint32_t image, struct process_id process,
                       const GArray *site_ids, struct profile *profile);

#endif
