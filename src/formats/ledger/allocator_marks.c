#include "formats/ledger/allocator_marks.h"

#include "base/cleanup.h"

#include <elf.h>
#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

enum { PIECE_SIZE = 128 << 10, LONGEST_MARK = 64, MOST_SEGMENTS = 64 };

enum mark { JEMALLOC, TCMALLOC, MIMALLOC, PYTHON };

/* Each text is in two halves, or heapledger would find it in itself. */
static const struct {
    enum mark mark;
    const char *halves[2];
} texts[] = {
    {JEMALLOC, {"<jemalloc>", ": Malformed conf string"}},
    {JEMALLOC, {"<jemalloc>", ": Error in atexit()"}},
    {TCMALLOC, {"TCMALLOC_", "TRANSFER_NUM_OBJ"}},
    {MIMALLOC, {"mimalloc", ": error: "}},
    {PYTHON, {"PYTHONMALLOC", ": unknown allocator"}},
};

static const struct {
    const char *name;
    uint64_t smallest_mapping; /* It asks for no less at a time. Python's arenas are smaller. */
} allocators[ALLOCATOR_MARKS_MOST] = {
    [JEMALLOC] = {"jemalloc", 1 << 20},
    [TCMALLOC] = {"tcmalloc", 1 << 20},
    [MIMALLOC] = {"mimalloc", 4 << 20},
};

/* Sets a bit for each mark that is in that part of the file. */
static void search(int fd, uint64_t start, uint64_t end, uint32_t *found)
{
    g_autofree char *piece = g_malloc(PIECE_SIZE + LONGEST_MARK);
    ssize_t size = 0;
    for (; start < end && (size = pread(fd, piece, PIECE_SIZE + LONGEST_MARK, (off_t)start)) > 0;
         start += PIECE_SIZE)
        for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
            const char *const *halves = texts[i].halves;
            char mark[LONGEST_MARK];
            int length = g_snprintf(mark, sizeof mark, "%s%s", halves[0], halves[1]);
            if (memmem(piece, (size_t)size, mark, (size_t)length))
                *found |= 1U << texts[i].mark;
        }
}

/* Constants lie in the read-only segments: beside the code, unless they have one of their own. */
static uint32_t search_constants(int fd)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    ssize_t size = pread(fd, segments, MIN(header.e_phnum, MOST_SEGMENTS) * sizeof *segments,
                         (off_t)header.e_phoff);
    size_t count = size > 0 ? (size_t)size / sizeof *segments : 0;
    uint32_t found = 0, wanted = PF_R | PF_X;
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags == PF_R)
            wanted = PF_R;
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags == wanted)
            search(fd, segments[i].p_offset, segments[i].p_offset + segments[i].p_filesz, &found);
    return found;
}

/* A build runs one compiler many times, and top reads one ledger many times. */
static uint32_t marks_of(const char *path)
{
    static GMutex mutex;
    static GHashTable *known;
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return 0;
    g_autofree char *key =
        g_strdup_printf("%ld.%ld %s", (long)file.st_mtim.tv_sec, file.st_mtim.tv_nsec, path);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    if (!known)
        known = g_hash_table_new(g_str_hash, g_str_equal);
    gpointer marks = NULL;
    if (!g_hash_table_lookup_extended(known, key, NULL, &marks)) {
        CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        marks = GUINT_TO_POINTER(search_constants(fd));
        g_hash_table_insert(known, g_steal_pointer(&key), marks);
    }
    return GPOINTER_TO_UINT(marks);
}

struct allocator_names allocator_marks_find(const char *path, uint64_t mapped)
{
    struct allocator_names found = {0};
    for (size_t i = 0, count = 0; i < G_N_ELEMENTS(allocators); i++)
        if (mapped >= allocators[i].smallest_mapping && marks_of(path) & 1U << i)
            found.names[count++] = allocators[i].name;
    return found;
}

/* Python has a mimalloc that it seldom uses. */
struct allocator_names allocator_marks_list(const char *path)
{
    bool is_python = marks_of(path) & 1U << PYTHON;
    return allocator_marks_find(path,
                                is_python ? allocators[MIMALLOC].smallest_mapping - 1 : UINT64_MAX);
}
