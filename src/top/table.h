/* Adds up a feed's sites into the sorted rows of one of top's lists. */
#ifndef TOP_TABLE_H
#define TOP_TABLE_H

#include "top/feed.h"

enum table_kind { TABLE_LINES, TABLE_STACKS, TABLE_PROCESSES };
enum table_order { ORDER_LIVE, ORDER_GROWTH, ORDER_RATE };

struct table_query {
    enum table_kind kind;
    enum table_order order;
    uint32_t process; /* An id. With zero, the lists of code show those that run, or else all. */
    char *filter;     /* A pattern, or NULL. */
    uint64_t line;    /* For stacks: the identity of the row that they lie under. */
};

struct table_row {
    uint64_t live, blocks;
    struct change change;
    struct site_id site; /* One of its sites; none in the row of all processes. */
    uint64_t identity;   /* The same in every reading. A process's is its id. */
};

struct table {
    GArray *rows;
    struct table_row total;
};

/* The rows last until the feed is updated. */
void table_init(struct table *table, struct feed *feed, const struct table_query *query);
void table_deinit(struct table *table);

#endif
