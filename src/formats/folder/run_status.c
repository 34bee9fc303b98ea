#include "formats/folder/run_status.h"

#include "base/cleanup.h"
#include "formats/command_line.h"
#include "formats/folder/files.h"

#include <string.h>
#include <unistd.h>

#define STATUS_MAGIC "HLSTATE4"

static struct run_status status_empty(int folder_fd)
{
    return (struct run_status){NULL, g_array_new(FALSE, TRUE, sizeof(struct image_status)), -1,
                               folder_fd};
}

void run_status_rewrite(struct run_status *status)
{
    fd_close(&status->fd);
    g_autofree char *head = g_strconcat(STATUS_MAGIC, status->command, NULL);
    size_t size = strlen(head) + 1;
    status->fd = folder_file_create(status->folder_fd, FOLDER_STATUS);
    if (status->fd >= 0 && write(status->fd, head, size) != (ssize_t)size)
        fd_close(&status->fd);
    for (uint32_t i = 0; i < status->images->len; i++)
        run_status_save(status, i);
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
    struct image_status image;
    while (folder_file_take(&reader, &image, sizeof image) && image.offset)
        g_array_append_val(status->images, image);
}

void run_status_deinit(struct run_status *status)
{
    if (status->images && status->fd >= 0)
        close(status->fd);
    g_clear_pointer(&status->images, g_array_unref);
    g_clear_pointer(&status->command, g_free);
}

bool run_status_save(const struct run_status *status, uint32_t index)
{
    const struct image_status *image = run_status_image(status, index);
    size_t offset = FOLDER_MAGIC_SIZE + strlen(status->command) + 1 + index * sizeof *image;
    return pwrite(status->fd, image, sizeof *image, (off_t)offset) == sizeof *image;
}
