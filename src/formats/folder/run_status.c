#include "formats/folder/run_status.h"

#include "base/cleanup.h"
#include "formats/command_line.h"
#include "formats/folder/files.h"

#include <string.h>
#include <unistd.h>

#define STATUS_MAGIC "HLSTATE5"

/* Far more than a ledger has room for. */
enum { MOST_SUMMED = 1 << 24 };

/* Follows the command. Then come the summary and the images. */
struct summary_head {
    uint64_t summed, size;
};

static struct run_status status_empty(int folder_fd)
{
    return (struct run_status){NULL, g_array_new(FALSE, TRUE, sizeof(struct image_status)), -1,
                               .folder_fd = folder_fd};
}

static size_t summary_size(const struct run_status *status)
{
    return status->summary ? g_bytes_get_size(status->summary) : 0;
}

static bool write_all(int fd, const void *bytes, size_t size)
{
    return !size || write(fd, bytes, size) == (ssize_t)size;
}

bool run_status_rewrite(struct run_status *status)
{
    fd_close(&status->fd);
    status->fd = folder_update_begin(status->folder_fd, FOLDER_STATUS, STATUS_MAGIC, true);
    struct summary_head head = {status->summed, summary_size(status)};
    if (!write_all(status->fd, status->command, strlen(status->command) + 1) ||
        !write_all(status->fd, &head, sizeof head) ||
        (head.size && !write_all(status->fd, g_bytes_get_data(status->summary, NULL), head.size)) ||
        !write_all(status->fd, status->images->data,
                   status->images->len * sizeof(struct image_status)) ||
        !folder_update_end(status->folder_fd, FOLDER_STATUS, true))
        fd_close(&status->fd);
    return status->fd >= 0;
}

void run_status_create(struct run_status *status, int folder_fd, char *const *command)
{
    *status = status_empty(folder_fd);
    status->command = command_line_join(command);
    run_status_rewrite(status);
}

void run_status_read(struct run_status *status, int folder_fd)
{
    *status = status_empty(folder_fd);
    struct reader reader;
    G_GNUC_UNUSED g_autofree uint8_t *bytes =
        folder_file_load(folder_fd, FOLDER_STATUS, STATUS_MAGIC, &reader);
    status->command = g_strdup(reader_string(&reader));
    struct summary_head head = {0};
    folder_file_take(&reader, &head, sizeof head);
    const uint8_t *summary = head.size ? reader_take(&reader, head.size) : NULL;
    status->summary = summary ? g_bytes_new(summary, head.size) : NULL;
    status->summed = MIN(head.summed, MOST_SUMMED);
    struct image_status image;
    for (uint32_t before = 0; folder_file_take(&reader, &image, sizeof image) && image.offset;) {
        before = image.summed_before = CLAMP(image.summed_before, before, status->summed);
        image.is_only_named = false;
        g_array_append_val(status->images, image);
    }
}

void run_status_deinit(struct run_status *status)
{
    if (status->images && status->fd >= 0)
        close(status->fd);
    g_clear_pointer(&status->images, g_array_unref);
    g_clear_pointer(&status->command, g_free);
    g_clear_pointer(&status->summary, g_bytes_unref);
}

struct image_status *run_status_image(const struct run_status *status, uint32_t index)
{
    struct image_status *images = (struct image_status *)status->images->data;
    uint32_t low = 0, high = status->images->len - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (middle + images[middle].summed_before < index)
            low = middle + 1;
        else
            high = middle;
    }
    return &images[low];
}

bool run_status_save(const struct run_status *status, uint32_t index)
{
    const struct image_status *image = run_status_image(status, index);
    size_t offset = FOLDER_MAGIC_SIZE + strlen(status->command) + 1 + sizeof(struct summary_head) +
                    summary_size(status) + (index - image->summed_before) * sizeof *image;
    return pwrite(status->fd, image, sizeof *image, (off_t)offset) == sizeof *image;
}
