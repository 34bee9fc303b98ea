/* Lengthens a ledger's file when its processes ask, from a thread that allocates nothing. */
#ifndef SUPERVISOR_STORAGE_EXTENDER_H
#define SUPERVISOR_STORAGE_EXTENDER_H

/* Borrows the descriptor. If it returns NULL, the processes lengthen the file themselves. */
struct extender *extender_create(int ledger_fd);
void extender_destroy(struct extender *extender);

#endif
