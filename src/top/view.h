/* What `top` is showing, and how keys change that. */
#ifndef TOP_VIEW_H
#define TOP_VIEW_H

#include "top/table.h"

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

/* `key` is a character, or one of ncurses' key codes negated. Returns false if it means quit. */
bool view_press(struct view *view, int key);

/* NULL if the list is empty. */
const struct table_row *view_current_row(const struct view *view);

#endif
