#include "recorder/lifecycle/musl.h"

#include "recorder/accounting/image.h"
#include "recorder/hooks/next.h"
#include "recorder/libc/libc.h"
#include "recorder/lifecycle/environment.h"
#include "recorder/lifecycle/launches.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"

#include <limits.h>
#include <sys/auxv.h>

bool musl_is_in_use(void)
{
    return libc_in_use() == &libc_musl;
}

void musl_bind(void)
{
    const struct link_map *self = libc_first_module();
    while (self->l_ld != _DYNAMIC)
        self = self->l_next;
#define BIND(name) next.name = dynamic_address(dynamic_find(#name, self->l_next));
    MEMORY_HOOKS(BIND)
    OTHER_HOOKS(BIND)
}

static void describe(struct image *image, const char *path)
{
    static char buffer[PATH_MAX];
    struct text executable = text_in(buffer, sizeof buffer);
    text_add_absolute(&executable, path);
    struct ledger_image *shared = image->shared;
    shared->pid = os_call(getpid);
    shared->parent_pid = os_call(getppid);
    shared->pid_namespace = os_pid_namespace();
    shared->start_ns = os_now_ns(CLOCK_MONOTONIC);
    shared->flags = LEDGER_IMAGE_MUSL;
    shared->executable = image_add_bytes(image, executable.bytes, executable.length);
    shared->arguments = image_add_bytes(image, path, strlen(path) + 1);
    memory_describe(&shared->addresses);
}

void musl_announce(void)
{
    const char *output = environment_find(environ, LEDGER_OUTPUT_VARIABLE "=");
    const char *path = (const char *)getauxval(AT_EXECFN);
    struct ledger_header *header =
        output && *output && path && !getauxval(AT_SECURE) ? ledger_file_open(output) : NULL;
    if (!header)
        return;
    uint32_t nobody = 0, pid = os_call(getpid);
    atomic_compare_exchange_strong(&header->first_pid, &nobody, pid);
    static struct image image;
    if ((header->options & LEDGER_OPTION_NO_CHILDREN && header->first_pid != pid) ||
        !image_init(&image))
        return;
    describe(&image, path);
    image_publish(&image, header);
    launches_arrive(header, path);
}
