/* Draws a view on ncurses' screen, whatever its size. The user's text is made safe on its way. */
#ifndef TOP_DRAW_H
#define TOP_DRAW_H

#include "top/view.h"

/* It also scrolls the view, so that the cursor is on the screen. */
void draw_view(struct view *view);

#endif
