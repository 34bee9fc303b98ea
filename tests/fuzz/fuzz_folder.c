/* Whatever lies beside a ledger in its folder, the reader must give a profile that can be saved.
 *
 * An input is the files of `names`, in order, with SEPARATOR between them. The ledger has a fuzzer
 * of its own, so the mutator leaves it alone.
 */
#include "base/cleanup.h"
#include "formats/folder/files.h"
#include "formats/folder/folder.h"
#include "formats/heap/check.h"
#include "ledger/layout.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATOR "<next file>"

static const char *const names[] = {FOLDER_STATUS,  FOLDER_SCANS, FOLDER_TIMELINE,
                                    FOLDER_HISTORY, FOLDER_PAGES, LEDGER_FILE_NAME};
static char *folder;
static int folder_fd;

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Returns the size of the file that starts at `*offset`, and moves that on to the next. */
static size_t skip_file(const uint8_t *data, size_t size, size_t *offset)
{
    const uint8_t *start = data + *offset;
    const uint8_t *end = memmem(start, size - *offset, SEPARATOR, strlen(SEPARATOR));
    *offset = end ? end - data + strlen(SEPARATOR) : size;
    return (end ? end : data + size) - start;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    size_t start = 0, next = 0, length = 0;
    for (size_t i = 0; i <= seed % (G_N_ELEMENTS(names) - 1); i++) {
        start = next;
        length = skip_file(data, size, &next);
    }
    if (!length)
        return LLVMFuzzerMutate(data, size, max_size);
    LLVMFuzzerMutate(data + start, length, length);
    return size;
}

static void remove_folder(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        unlinkat(folder_fd, names[i], 0);
    rmdir(folder);
}

static void store(const uint8_t *data, size_t size)
{
    if (!folder) {
        folder = g_dir_make_tmp("fuzz_folder-XXXXXX", NULL);
        folder_fd = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
        atexit(remove_folder);
    }
    for (size_t i = 0, next = 0; i < G_N_ELEMENTS(names); i++) {
        const uint8_t *start = data + next;
        size_t length = skip_file(data, size, &next);
        CLEANUP(fd_close) int fd = folder_file_create(folder_fd, names[i]);
        if (fd < 0 || write(fd, start, length) != (ssize_t)length)
            g_error("cannot store the input");
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    store(data, size);
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    struct error error;
    const char *fault = folder_read(&profile, folder, &error) ? heap_find_fault(&profile) : NULL;
    if (fault)
        g_error("%s", fault);
    return 0;
}
