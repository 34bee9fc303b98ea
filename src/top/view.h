/* What `top` is showing, and how keys change that. */
#ifndef TOP_VIEW_H
#define TOP_VIEW_H

#include "top/table.h"

#include <wchar.h>

/* Beside characters, and beyond any of them. */
enum view_key {
    VIEW_UP = 0x200000,
    VIEW_DOWN,
    VIEW_PAGE_UP,
    VIEW_PAGE_DOWN,
    VIEW_HOME,
    VIEW_END,
    VIEW_OPEN,
    VIEW_BACK,
    VIEW_ERASE
};

struct view {
    struct feed *feed;
    struct table_query query;
    struct table table;
    uint32_t cursor, first_row; /* Indexes of rows. */
    uint32_t page_rows;         /* How many were last drawn. */
    bool follows_row;           /* The user has picked one, so the cursor moves with it. */
    bool shows_frames;          /* Those of the stack under the cursor, in place of the list. */
    uint32_t first_frame;
    GString *typed; /* The filter being typed, or NULL. */
};

void view_init(struct view *view, struct feed *feed, uint32_t process);
void view_deinit(struct view *view);

/* Due after each update of the feed. */
void view_rebuild(struct view *view);

/* Returns false if the key means quit. */
bool view_press(struct view *view, wint_t key);

/* NULL if the list is empty. */
const struct table_row *view_current_row(const struct view *view);

#endif
