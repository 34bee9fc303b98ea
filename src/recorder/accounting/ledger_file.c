#include "recorder/accounting/ledger_file.h"

#include "recorder/accounting/deleted_ledger.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"
#include "recorder/support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { ANSWER_PATIENCE_S = 1 };

struct ledger_header *_Atomic active_ledger;

static char path[PATH_MAX]; /* Empty for a private ledger. */
static struct ledger_header *header;
static struct stat identity;
static struct retired retired_headers;

/* The latest chunk, from which the next is reached. There are two, because another thread may
 * fork between any two stores. */
static struct chunk anchors[2];
static _Atomic unsigned anchor_index;

/* It has its whole length at once: with no supervisor, a daemon that confines itself could never
 * add to it. */
static bool write_empty_ledger(long fd)
{
    struct rlimit limit = {0};
    os_call(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    uint64_t capacity = LEDGER_DEFAULT_CAPACITY;
    if (limit.rlim_cur < capacity)
        capacity = limit.rlim_cur & -(uint64_t)OS_SMALLEST_PAGE;
    if (capacity < sizeof *header || os_call(ftruncate, fd, capacity) != 0)
        return false;

    struct ledger_header *fresh = memory_create(sizeof *fresh);
    if (!fresh)
        return false;
    fresh->magic = LEDGER_MAGIC;
    fresh->version = LEDGER_VERSION;
    fresh->capacity = capacity;
    fresh->start_ns = os_now_ns(CLOCK_MONOTONIC);
    fresh->start_unix_ns = os_now_ns(CLOCK_REALTIME);
    bool written = os_call(pwrite64, fd, fresh, sizeof *fresh, 0) == sizeof *fresh;
    memory_destroy(fresh, sizeof *fresh);
    return written;
}

/* Several processes may do this at once, and the first whole file to be linked wins. */
static void create_ledger(const char *output)
{
    static char draft_path[PATH_MAX];
    struct text draft = text_in(draft_path, sizeof draft_path);
    text_add(&draft, output);
    text_add(&draft, LEDGER_FOLDER_SUFFIX);
    os_call(mkdirat, AT_FDCWD, draft_path, 0700);
    text_add(&draft, "/draft.");
    text_add_number(&draft, os_call(getpid), 10);

    long fd = os_call(openat, AT_FDCWD, draft_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    if (write_empty_ledger(fd))
        os_call(linkat, AT_FDCWD, draft_path, AT_FDCWD, path, 0);
    os_call(close, fd);
    os_call(unlinkat, AT_FDCWD, draft_path, 0);
}

void ledger_file_complain(void)
{
    static char line[PATH_MAX + 64];
    struct text text = text_in(line, sizeof line);
    text_add(&text, "heapledger: not recording: cannot create or use ");
    text_add(&text, path);
    text_add(&text, "\n");
    os_write(2, text.bytes, text.length, OS_AT_POSITION);
}

static long open_ledger(void)
{
    return os_call(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

/* Without the advice, each fault would read ahead, filling the page cache with zeros. */
static char *map_range(long fd, uint64_t offset, size_t size)
{
    long memory = os_call(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    if (os_failed(memory))
        return NULL;
    os_call(madvise, memory, size, MADV_RANDOM);
    return (char *)memory;
}

static struct ledger_header *map_header(const char *output)
{
    long fd = open_ledger();
    if (fd == -ENOENT)
        fd = deleted_ledger_open(output);
    if (fd == -ENOENT) {
        create_ledger(output);
        fd = open_ledger();
    }
    if (fd < 0)
        return NULL;

    struct ledger_header *found = NULL;
    if (os_call(fstat, fd, &identity) == 0 && S_ISREG(identity.st_mode) &&
        (size_t)identity.st_size >= sizeof *found)
        found = (struct ledger_header *)map_range(fd, 0, sizeof *found);
    os_call(close, fd);
    if (found && (found->magic != LEDGER_MAGIC || found->version != LEDGER_VERSION)) {
        memory_destroy(found, sizeof *found);
        return NULL;
    }
    return found;
}

struct ledger_header *ledger_file_open(const char *output)
{
    struct text text = text_in(path, sizeof path);
    text_add(&text, output);
    text_add(&text, LEDGER_FOLDER_SUFFIX "/" LEDGER_FILE_NAME);
    struct ledger_header *found = text.cut ? NULL : map_header(output);
    if (!found)
        return NULL;
    header = retired_replace(&retired_headers, found, sizeof *found);
    anchors[anchor_index] = (struct chunk){.memory = (char *)header};
    return header;
}

void ledger_file_close(struct ledger_header *closed)
{
    memory_blank(closed, sizeof *closed);
    retired_add(&retired_headers, closed);
}

struct ledger_header *ledger_file_open_private(void)
{
    header = memory_create(sizeof *header);
    if (header)
        header->sample_interval = LEDGER_MAX_SAMPLE_INTERVAL;
    return header;
}

bool ledger_file_is_in_reach(void)
{
    return os_call(faccessat, AT_FDCWD, path, R_OK | W_OK) == 0 ||
           (path[0] && header && deleted_ledger_is_in_reach(header));
}

/* An old size of zero makes mremap map the same file again, from the anchor's offset on. The
 * stretch before `offset` is dropped at once. */
static char *reach(struct chunk anchor, uint64_t offset, size_t size)
{
    size_t distance = offset - anchor.offset;
    long memory = os_call(mremap, anchor.memory, 0, distance + size, MREMAP_MAYMOVE);
    if (os_failed(memory))
        return NULL;
    if (distance)
        os_call(munmap, memory, distance);
    return (char *)memory + distance;
}

/* Under RLIMIT_AS a far chunk is out of reach, and is approached in shorter hops. */
static char *map_from_anchor(struct chunk anchor, uint64_t offset, size_t size)
{
    enum { SHORTEST_HOP = 1 << 20 };
    size_t page = os_page_size();
    /* The copy of a locked mapping would be read in whole. */
    os_call(munlock, anchor.memory, page);

    char *stone = NULL;
    char *memory = NULL;
    uint64_t hop = offset - anchor.offset;
    while (!(memory = reach(anchor, offset, size)) && offset > anchor.offset) {
        if (hop > offset - anchor.offset)
            hop = offset - anchor.offset;
        char *next_stone = reach(anchor, anchor.offset + hop, page);
        if (next_stone) {
            memory_destroy(stone, page);
            stone = anchor.memory = next_stone;
            anchor.offset += hop;
        } else if ((hop = hop / 2 & -page) < SHORTEST_HOP) {
            break;
        }
    }
    memory_destroy(stone, page);
    return memory;
}

/* Negative unless the name still leads to the same file. */
static long reopen_ledger(void)
{
    long fd = open_ledger();
    struct stat file = {0};
    if (fd < 0 || (os_call(fstat, fd, &file) == 0 && file.st_ino == identity.st_ino &&
                   file.st_dev == identity.st_dev))
        return fd;
    os_call(close, fd);
    return -ENOENT;
}

/* For emulators, whose mremap refuses an old size of zero. */
static char *map_from_path(uint64_t offset, size_t size)
{
    long fd = reopen_ledger();
    if (fd < 0)
        return NULL;
    char *memory = map_range(fd, offset, size);
    os_call(close, fd);
    return memory;
}

static uint64_t known_length(void)
{
    uint64_t length = ledger_length_of(header->length.steps, header->capacity);
    return length > (uint64_t)identity.st_size ? length : (uint64_t)identity.st_size;
}

/* Returns zero or an errno value. */
static int extend_by_path(uint32_t steps)
{
    long fd = reopen_ledger();
    if (fd < 0)
        return (int)-fd;
    int cause = os_write((int)fd, "", 1, (off_t)ledger_length_of(steps, header->capacity) - 1);
    os_call(close, fd);
    uint32_t seen = header->length.steps;
    while (!cause && seen < steps &&
           !atomic_compare_exchange_weak(&header->length.steps, &seen, steps)) {
    }
    return cause;
}

static void wake_supervisor(void)
{
    atomic_fetch_add(&header->length.requests, 1);
    os_call(futex, &header->length.requests, FUTEX_WAKE, 1);
}

static bool await_length(uint64_t end)
{
    struct timespec deadline = {0};
    os_call(clock_gettime, CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += ANSWER_PATIENCE_S;
    wake_supervisor();
    for (long result = 0;;) {
        uint32_t steps = header->length.steps;
        if (end <= known_length())
            return true;
        if (result != 0 && result != -EINTR && result != -EAGAIN)
            return false;
        result = os_call(futex, &header->length.steps, FUTEX_WAIT_BITSET, steps, &deadline, NULL,
                         FUTEX_BITSET_MATCH_ANY);
    }
}

/* The supervisor comes first, since a sandbox may punish the opening of a file. Returns zero or an
 * enum ledger_loss. */
static uint32_t make_room(uint64_t end)
{
    struct ledger_length *length = &header->length;
    if (end <= known_length() || (length->is_served && await_length(end)))
        return 0;
    length->is_served = false;
    int cause = extend_by_path(ledger_steps_for(end));
    if (cause == ENOSPC || cause == EDQUOT)
        return LEDGER_LOSS_NO_SPACE;
    /* It may only be slow. */
    if (!cause || (!length->was_stuck && await_length(end)))
        return 0;
    length->was_stuck = true;
    return LEDGER_LOSS_CAPACITY;
}

static uint64_t claim_range(size_t size)
{
    /* Relaxed: the claim only has to be unique. */
    return LEDGER_FIRST_CHUNK +
           atomic_fetch_add_explicit(&header->claimed, size, memory_order_relaxed);
}

uint32_t ledger_file_claim(size_t size, struct chunk *chunk)
{
    size = os_round_to_pages(size);
    uint64_t offset = claim_range(size);
    if (!path[0]) {
        *chunk = (struct chunk){memory_create(size), offset, size};
        return chunk->memory ? 0 : LEDGER_LOSS_NO_MEMORY;
    }
    /* Where the file grows, a range with a step's last byte stays unused. */
    bool grows = header->length.steps != 0;
    for (; grows && size < LEDGER_LENGTH_STEP &&
           offset % LEDGER_LENGTH_STEP + size >= LEDGER_LENGTH_STEP;
         offset = claim_range(size))
        wake_supervisor();
    uint64_t limit = grows ? header->capacity - 1 : (uint64_t)identity.st_size;
    if (size >= LEDGER_LENGTH_STEP || offset > limit || size > limit - offset)
        return LEDGER_LOSS_CAPACITY;
    uint32_t loss = make_room(offset + size);
    if (loss)
        return loss;

    unsigned index = atomic_load(&anchor_index);
    char *memory = map_from_anchor(anchors[index], offset, size);
    if (!memory)
        memory = map_from_path(offset, size);
    if (!memory)
        return LEDGER_LOSS_NO_MEMORY;
    char *moved = memory_grow(memory, size, size);
    if (moved)
        memory = moved;
    if (!os_populate(memory, size)) {
        memory_destroy(memory, size);
        return LEDGER_LOSS_NO_SPACE;
    }
    *chunk = anchors[!index] = (struct chunk){memory, offset, size};
    atomic_store(&anchor_index, !index);
    return 0;
}

void ledger_file_move(struct chunk *chunk, struct retired *retired)
{
    chunk->memory = retired_replace(retired, chunk->memory, chunk->size);
    anchors[anchor_index].memory = chunk->memory;
}
