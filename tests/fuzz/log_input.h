/* What the fuzz targets of both log parsers check. */
#ifndef FUZZ_LOG_INPUT_H
#define FUZZ_LOG_INPUT_H

#include "base/cleanup.h"
#include "formats/heap/check.h"
#include "formats/log/blocks.h"
#include "formats/log/file.h"

#include <string.h>
#include <sys/mman.h>

static bool count_block(const struct event *event, void *context)
{
    *(uint64_t *)context += event_makes_block(event);
    return true;
}

/* A log is refused, or gives a sound profile whose events agree with its accounts. The first line
 * picks the parser, except for input that starts like a compressed file. */
static void check_log(const char *first_line, const uint8_t *data, size_t size)
{
    size_t lead = size > 0 && (data[0] == 0x1f || data[0] == 0x28) ? 0 : strlen(first_line);
    CLEANUP(fd_close) int fd = memfd_create("log", MFD_CLOEXEC);
    if (write(fd, first_line, lead) + write(fd, data, size) != (ssize_t)(lead + size))
        g_error("cannot store the log");
    CLEANUP(profile_deinit) struct profile profile = {0};
    profile_init(&profile);
    struct error error;
    if (!log_file_read(&profile, &(struct log_origin){fd, "log", true, lead + size, NULL, 0, NULL},
                       &error))
        return;
    if (heap_find_fault(&profile))
        g_error("%s", heap_find_fault(&profile));
    uint64_t blocks = 0;
    if (!profile.events->visit(profile.events, count_block, &blocks, &error))
        g_error("%s", error.message);
    for (struct site_id id = {1}; id.index < profile.sites->len; id.index++)
        if (profile_site(&profile, id)->space == SPACE_HEAP)
            blocks -= profile_site(&profile, id)->account.allocations;
    if (blocks)
        g_error("the events and the accounts disagree");
}

#endif
