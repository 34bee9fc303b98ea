/* What only the supervisor knows of a run, and the folder's `status` file: the command, and when
 * each image had its peak and how it ended. As with the timeline, writing is a best effort. */
#ifndef FORMATS_FOLDER_RUN_STATUS_H
#define FORMATS_FOLDER_RUN_STATUS_H

#include "profile/profile.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Times are since the recording began. */
struct image_status {
    uint64_t offset;        /* In the ledger. */
    uint64_t end_ns;        /* Zero until it is seen to have ended. */
    uint64_t peak, peak_ns; /* The heap's peak when last read, and when it was first that. */
    uint32_t ending;        /* ENDING_EXITED, ENDING_KILLED or ENDING_UNKNOWN. */
    uint32_t ending_code;
    /* Its index counts all older images: those before it here, and so many that are summed up. */
    uint32_t summed_before;
    uint32_t local_pid; /* Zero if the supervisor never found the process. */
    uint64_t
        program; /* The offset of its nearest ancestor by fork that exec started, or its own. */
    uint8_t is_late, was_replaced, has_replaced;
    uint8_t is_only_named; /* A reader is to skip its figures. No file has this set. */
    /* The highest measurement and the latest. Until there is one, their times are zero. */
    struct resident highest, latest;
    char title[128]; /* What a forked process last showed as its one argument, masked; or "". */
    char missed_allocators[128]; /* Of an attached one, such as "the jemalloc in server"; or "". */
};

struct run_status {
    char *command;   /* As command_line.h says. NULL if there was no supervisor. */
    GArray *images;  /* struct image_status, oldest first. */
    int fd;          /* For writing, or -1. */
    int folder_fd;   /* Borrowed, for the files beside this one. */
    uint64_t summed; /* How many images are no longer among those, */
    GBytes *summary; /* and their sum as a .heap file, or NULL. */
};

/* Starts the file in the open folder. */
void run_status_create(struct run_status *status, int folder_fd, char *const *command);
void run_status_read(struct run_status *status, int folder_fd);
void run_status_deinit(struct run_status *status);

/* For an image that is not summed up. */
struct image_status *run_status_image(const struct run_status *status, uint32_t index);

/* Replaces the file in one step, with all that is known. */
bool run_status_rewrite(struct run_status *status);

/* Writes out one image's record. */
bool run_status_save(const struct run_status *status, uint32_t index);

#endif
