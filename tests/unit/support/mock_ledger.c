#include "mock_ledger.h"

#include "base/cleanup.h"
#include "formats/folder/files.h"
#include "formats/folder/folder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

int mock_ledger_setup(void **state)
{
    struct mock_ledger *ledger = *state = g_new0(struct mock_ledger, 1);
    ledger->header =
        mmap(NULL, MOCK_LEDGER_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ledger->header->magic = LEDGER_MAGIC;
    ledger->header->version = LEDGER_VERSION;
    ledger->size = sizeof *ledger->header;
    ledger->folder = g_dir_make_tmp("heapledger-test-XXXXXX", NULL);
    ledger->folder_fd = open(ledger->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return ledger->folder_fd < 0;
}

int mock_ledger_teardown(void **state)
{
    g_autofree struct mock_ledger *ledger = *state;
    g_autofree char *folder = ledger->folder;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));)
        unlinkat(ledger->folder_fd, name, 0);
    close(ledger->folder_fd);
    munmap(ledger->header, MOCK_LEDGER_SIZE);
    profile_deinit(&ledger->profile);
    return rmdir(folder);
}

uint64_t mock_offset(const struct mock_ledger *ledger, const void *part)
{
    return (uint64_t)((const char *)part - (const char *)ledger->header);
}

static void *claim(struct mock_ledger *ledger, size_t size)
{
    void *start = (char *)ledger->header + ledger->size;
    ledger->size += (size + 63) / 64 * 64;
    g_assert_true(ledger->size <= MOCK_LEDGER_SIZE);
    return start;
}

static struct ledger_bytes store(struct mock_ledger *ledger, const char *bytes, size_t size)
{
    return (struct ledger_bytes){mock_offset(ledger, memcpy(claim(ledger, size), bytes, size)),
                                 size};
}

static void *append(struct mock_ledger *ledger, struct ledger_table *table, const void *entry,
                    size_t size)
{
    uint64_t *link = &table->first_segment;
    for (uint64_t index = table->count++;;) {
        if (!*link) {
            size_t capacity = MAX(MOCK_SEGMENT_ENTRIES, table->count);
            struct ledger_segment *fresh = claim(ledger, sizeof *fresh + capacity * size);
            fresh->capacity = capacity;
            *link = mock_offset(ledger, fresh);
        }
        struct ledger_segment *segment = (void *)((char *)ledger->header + *link);
        if (index < segment->capacity)
            return memcpy((char *)(segment + 1) + index * size, entry, size);
        index -= segment->capacity;
        link = &segment->next;
    }
}

uint32_t mock_entry(struct mock_ledger *ledger, struct ledger_image *image,
                    enum ledger_table_kind kind, const void *entry)
{
    append(ledger, &image->tables[kind], entry, ledger_entry_size(kind));
    return image->tables[kind].count;
}

uint32_t mock_python_name(struct mock_ledger *ledger, struct ledger_image *image, const char *name)
{
    struct ledger_bytes bytes = store(ledger, name, strlen(name));
    return mock_entry(ledger, image, LEDGER_PYTHON_NAMES, &bytes);
}

struct ledger_image *mock_image(struct mock_ledger *ledger, uint32_t pid, uint32_t parent_pid)
{
    static const char arguments[] = "app\0two words";
    struct ledger_image *image = claim(ledger, sizeof *image);
    uint64_t newest = ledger->header->newest_image;
    const struct ledger_image *previous = (void *)((char *)ledger->header + newest);
    image->previous = newest;
    image->start_ns = (newest ? previous->start_ns : ledger->header->start_ns) + 1000;
    image->pid = pid;
    image->parent_pid = parent_pid;
    image->executable = store(ledger, "/bin/app", strlen("/bin/app"));
    image->arguments = store(ledger, arguments, sizeof arguments);
    struct ledger_thread_name name = {"app", 1};
    append(ledger, &image->tables[LEDGER_THREAD_NAMES], &name, sizeof name);
    ledger->header->newest_image = mock_offset(ledger, image);
    return image;
}

uint32_t mock_module(struct mock_ledger *ledger, struct ledger_image *image, const char *path)
{
    struct ledger_module module = {.path = store(ledger, path, strlen(path)),
                                   .build_id = store(ledger, "\x0a\xbc", 2)};
    return mock_entry(ledger, image, LEDGER_MODULES, &module);
}

uint32_t mock_frame(struct mock_ledger *ledger, struct ledger_image *image, uint32_t module,
                    uint64_t address)
{
    struct ledger_frame frame = {.address = address, .module = module};
    return mock_entry(ledger, image, LEDGER_FRAMES, &frame);
}

uint32_t mock_stack(struct mock_ledger *ledger, struct ledger_image *image, uint32_t caller,
                    uint32_t frame)
{
    struct ledger_stack stack = {caller, frame};
    return mock_entry(ledger, image, LEDGER_STACKS, &stack);
}

uint32_t mock_site(struct mock_ledger *ledger, struct ledger_image *image, uint32_t stack,
                   enum ledger_call call)
{
    struct ledger_site site = {stack, 1, call, 0};
    return mock_entry(ledger, image, LEDGER_SITES, &site);
}

struct ledger_account *mock_account(struct mock_ledger *ledger, struct ledger_image *image,
                                    uint32_t site)
{
    append(ledger, &image->tables[LEDGER_ACCOUNT_SITES], &site, sizeof site);
    struct ledger_account empty = {0};
    return append(ledger, &image->tables[LEDGER_ACCOUNTS], &empty, sizeof empty);
}

bool mock_read(struct mock_ledger *ledger)
{
    CLEANUP(fd_close) int fd = folder_file_create(ledger->folder_fd, LEDGER_FILE_NAME);
    g_assert_true(write(fd, ledger->header, ledger->size) == (ssize_t)ledger->size);
    profile_deinit(&ledger->profile);
    profile_init(&ledger->profile);
    return folder_read(&ledger->profile, ledger->folder, &ledger->error);
}
