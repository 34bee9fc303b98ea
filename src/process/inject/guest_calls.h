/* The system calls that attaching makes a process perform: the stub's, dlopen's and the
 * recorder's. A call that the recorder gains must be added here, unless it avoids it under a
 * filter. */
#ifndef PROCESS_INJECT_GUEST_CALLS_H
#define PROCESS_INJECT_GUEST_CALLS_H

/* An argument that varies. As a value, it makes a call fail without doing anything. */
enum { GUEST_ANY = -1, GUEST_ARGUMENTS = 6 };

struct guest_call {
    const char *name;
    long number;
    long arguments[GUEST_ARGUMENTS];
};

/* Each list ends with a NULL name. Hooking needs both. */
extern const struct guest_call guest_calls_to_unhook[], guest_calls_to_record[];

#endif
