#include "top/session.h"

#include "base/clock.h"
#include "base/out_of_memory.h"
#include "top/draw.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { IDLE_PER_BUSY = 32, ESCAPE_DELAY_MS = 50, LONGEST_WAIT_MS = 1000 };

/* Returns false when it is time to quit. A change of size comes as a key too. */
static bool take_keys(struct view *view)
{
    wint_t key = 0;
    for (int kind; (kind = get_wch(&key)) != ERR;)
        if (!view_press(view, kind == KEY_CODE_YES ? -(int)key : (int)key))
            return false;
    return true;
}

/* Returns false if the terminal has gone. */
static bool wait_for_key(uint64_t time_ns)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    poll(&input, 1, (int)MIN(time_ns / MILLISECOND_NS + 1, LONGEST_WAIT_MS));
    return !(input.revents & (POLLHUP | POLLERR | POLLNVAL));
}

static void interact(struct view *view, uint64_t interval_ns)
{
    uint64_t due_ns = clock_ns(CLOCK_MONOTONIC) + interval_ns;
    while (take_keys(view)) {
        if (view->feed->folder && clock_ns(CLOCK_MONOTONIC) >= due_ns) {
            uint64_t before_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
            feed_update(view->feed);
            view_rebuild(view);
            uint64_t cost_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns;
            due_ns = clock_ns(CLOCK_MONOTONIC) + MAX(interval_ns, cost_ns * IDLE_PER_BUSY);
        }
        draw_view(view);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (!wait_for_key(view->feed->folder ? due_ns - MIN(now_ns, due_ns) : UINT64_MAX))
            return;
    }
}

static void restore_terminal(G_GNUC_UNUSED const char *message)
{
    endwin();
}

bool session_run(struct feed *feed, uint32_t process, uint64_t interval_ns, struct error *error)
{
    /* Like the reports, it writes UTF-8 whatever the locale. */
    if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        setlocale(LC_CTYPE, "C.UTF-8");
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen || !tigetstr("cup")) {
        endwin();
        return error_set(error, "TERM=%s: top cannot draw on this terminal; try TERM=xterm",
                         getenv("TERM") ? getenv("TERM") : "");
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    struct view view;
    out_of_memory_set_action(restore_terminal);
    view_init(&view, feed, process);
    interact(&view, interval_ns);
    view_deinit(&view);
    out_of_memory_set_action(NULL);
    endwin();
    delscreen(screen);
    return true;
}
