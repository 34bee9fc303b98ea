#include "supervisor/static/unseen_image.h"

#include "base/clock.h"
#include "formats/command_line.h"
#include "process/procfs/pid_finder.h"
#include "scan/hold/shared_words.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static bool set_header_word(int ledger_fd, size_t offset, uint64_t value)
{
    return shared_write(ledger_fd, offset, &value, sizeof value);
}

bool unseen_image_add(int ledger_fd, pid_t pid, const char *path, char **command,
                      enum ledger_obstacle obstacle)
{
    g_autofree char *executable = realpath(path, NULL);
    g_autoptr(GString) texts = g_string_new(executable);
    size_t path_size = texts->len;
    g_auto(GStrv) masked = command_line_mask(command);
    for (char **word = masked; *word && texts->len + strlen(*word) < path_size + PATH_MAX; word++)
        g_string_append_len(texts, *word, (gssize)strlen(*word) + 1);

    uint64_t start = LEDGER_FIRST_CHUNK + sizeof(struct ledger_image);
    struct ledger_image image = {.start_ns = clock_ns(CLOCK_MONOTONIC),
                                 .pid = (uint32_t)pid,
                                 .parent_pid = (uint32_t)getpid(),
                                 .flags = (uint32_t)obstacle << LEDGER_IMAGE_OBSTACLE_SHIFT,
                                 .executable = {start, path_size},
                                 .arguments = {start + path_size, texts->len - path_size},
                                 .pid_namespace = pid_namespace_of((uint32_t)pid)};
    _Static_assert(sizeof image + 2 * (size_t)PATH_MAX <= LEDGER_FIRST_CHUNK, "it fits the claim");
    return shared_write(ledger_fd, LEDGER_FIRST_CHUNK, &image, sizeof image) &&
           shared_write(ledger_fd, start, texts->str, texts->len) &&
           shared_store(ledger_fd, offsetof(struct ledger_header, first_pid), image.pid) &&
           set_header_word(ledger_fd, offsetof(struct ledger_header, claimed),
                           LEDGER_FIRST_CHUNK) &&
           set_header_word(ledger_fd, offsetof(struct ledger_header, newest_image),
                           LEDGER_FIRST_CHUNK);
}
