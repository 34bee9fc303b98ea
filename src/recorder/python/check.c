/* The checking build: reads each allocation's Python stack back from the ledger, and has an oracle
 * compare it with the interpreter's. The tally goes to standard error at exit. */
#include "recorder/accounting/check.h"
#include "recorder/accounting/attribution.h"
#include "recorder/lifecycle/startup.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>

#define VIEW_SIZE (UINT64_C(1) << 34)

struct claim {
    const char *name, *file;
    size_t name_size, file_size;
    long line;
};

/* From a library that is built with the interpreter's headers. The leaf comes first. */
extern bool python_oracle_agrees(const struct claim *claims, size_t count, bool holds_gil)
    __attribute__((weak, visibility("default")));

static _Atomic uint64_t compared, frames, differing;
static const char *view;
static __thread struct claim *claims;

static const void *entry_of(const struct ledger_image *image, enum ledger_table_kind kind,
                            uint64_t id)
{
    const struct ledger_segment *segment = (const void *)(view + image->tables[kind].first_segment);
    for (; id > segment->capacity; segment = (const void *)(view + segment->next))
        id -= segment->capacity;
    return (const char *)(segment + 1) + (id - 1) * ledger_entry_size(kind);
}

/* The oracle knows only whole stacks. */
#define CUT SIZE_MAX

static size_t read_claims(const struct ledger_image *image, uint32_t site_id)
{
    const struct ledger_site *site = entry_of(image, LEDGER_SITES, site_id);
    if (!site->python_stack && image->flags & LEDGER_IMAGE_STACKS_CUT)
        return CUT;
    size_t count = 0;
    for (uint32_t id = site->python_stack; id && count < LEDGER_MAX_DEPTH;) {
        const struct ledger_stack *stack = entry_of(image, LEDGER_PYTHON_STACKS, id);
        const struct ledger_python_frame *frame =
            entry_of(image, LEDGER_PYTHON_FRAMES, stack->frame);
        id = stack->caller;
        if (!frame->name && !frame->is_entry)
            return CUT;
        if (!frame->name)
            continue;
        const struct ledger_bytes *name = entry_of(image, LEDGER_PYTHON_NAMES, frame->name);
        const struct ledger_bytes *file = entry_of(image, LEDGER_PYTHON_NAMES, frame->file);
        claims[count++] = (struct claim){view + name->offset, view + file->offset, name->size,
                                         file->size, frame->line};
    }
    return count;
}

void check_python_stack(struct thread *thread, unsigned call, uint32_t site)
{
    if (!view)
        return;
    if (!claims)
        claims = memory_create(LEDGER_MAX_DEPTH * sizeof *claims);
    size_t count = read_claims(thread->image, site - thread->process->site_base);
    if (count == CUT)
        return;
    compared++;
    frames += count;
    differing += !python_oracle_agrees(claims, count, call & PYTHON_CALL);
}

__attribute__((constructor)) static void open_view(void)
{
    const char *output = getenv(LEDGER_OUTPUT_VARIABLE);
    if (!python_oracle_agrees || !output)
        return;
    startup();
    char buffer[PATH_MAX] = "";
    struct text path = text_in(buffer, sizeof buffer - 1);
    text_add(&path, output);
    text_add(&path, ".d/ledger");
    long fd = os_call(openat, AT_FDCWD, buffer, O_RDONLY);
    long address = os_call(mmap, NULL, VIEW_SIZE, PROT_READ, MAP_SHARED, fd, 0);
    os_call(close, fd);
    view = address < 0 ? NULL : (const char *)address;
}

__attribute__((destructor)) static void print_tally(void)
{
    if (python_oracle_agrees)
        check_print((struct check_count[]){
            {"Python stacks", compared}, {"frames", frames}, {"differing", differing}});
}
