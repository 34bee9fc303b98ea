#include "supervisor/storage/ledger_prefault.h"

#include "supervisor/storage/populate.h"

enum {
    PIECE = 256 << 10, /* A multiple of every page size. */
    LEAST_GROWTH = 64 << 10,
    LENGTH_PER_GROWTH = 2,
    LONGEST = 16 << 20,
};

static bool make_piece(int fd, uint64_t offset)
{
    void *piece = mmap(NULL, PIECE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    if (piece == MAP_FAILED)
        return false;
    /* Reading ahead would make large folios, and ext4 walks a whole one at each page's fault. */
    bool made = madvise(piece, PIECE, MADV_RANDOM) == 0 && populate(piece, PIECE);
    munmap(piece, PIECE);
    return made;
}

void ledger_prefault_extend(struct ledger_prefault *prefault, const struct ledger_file *file)
{
    struct ledger_header header;
    if (!ledger_file_header(file, &header, "", &(struct error){{0}}) ||
        header.claimed > LEDGER_DEFAULT_CAPACITY)
        return;
    uint64_t claimed_end = LEDGER_FIRST_CHUNK + header.claimed;
    uint64_t growth = header.claimed - MIN(header.claimed, prefault->claimed);
    prefault->claimed = header.claimed;
    if (growth < LEAST_GROWTH)
        return;
    uint64_t end = claimed_end + MIN(growth * LENGTH_PER_GROWTH, LONGEST);
    prefault->made_end = MAX(prefault->made_end, claimed_end / PIECE * PIECE);
    while (prefault->made_end < end && make_piece(file->fd, prefault->made_end))
        prefault->made_end += PIECE;
}
