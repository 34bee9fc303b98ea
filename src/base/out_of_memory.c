/* Its inline vasprintf would clash with the one below. */
#undef _FORTIFY_SOURCE

#include "base/out_of_memory.h"

#include "base/text.h"

#include <errno.h>
#include <glib.h>
#include <jansson.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { NEAR_NULL = 1 << 16, SIGNAL_STACK_SIZE = 1 << 16, LEAST_ROOM = 1 << 18 };

static const char *command_name;
static int exit_status;
static char kept_folder[PATH_MAX];
static void (*_Atomic last_action)(const char *message);

void out_of_memory(void)
{
    static _Atomic pid_t first_thread;
    static char message[PATH_MAX + 256];
    pid_t thread = 0;
    if (!atomic_compare_exchange_strong(&first_thread, &thread, gettid()))
        while (thread != gettid())
            pause();
    snprintf(message, sizeof message, "%s: out of memory; %s%s%s\n",
             command_name ? command_name : "heapledger",
             *kept_folder ? "the recording stays in " : "raise ulimit -v, or free some",
             kept_folder, *kept_folder ? ", which heapledger report reads" : "");
    void (*action)(const char *) = atomic_exchange(&last_action, NULL);
    if (action)
        action(message);
    (void)!write(STDERR_FILENO, message, strlen(message));
    _exit(exit_status ? exit_status : EXIT_FAILURE);
}

static void on_log(const char *domain, GLogLevelFlags level, const char *text, void *data)
{
    if (level & G_LOG_LEVEL_ERROR && (strstr(text, "allocat") || strstr(text, "memory")))
        out_of_memory();
    g_log_default_handler(domain, level, text, data);
}

/* GLib words its error with one of these two. If that fails it reports an error in the same way,
 * until the stack overflows. */
int vasprintf(char **text, const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    int length = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    if (length < 0)
        return length;
    if (!(*text = malloc((size_t)length + 1)))
        out_of_memory();
    return vsnprintf(*text, (size_t)length + 1, format, arguments);
}

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's name
int __vasprintf_chk(char **text, int level, const char *format, va_list arguments);
int __vasprintf_chk(char **text, int level, const char *format, va_list arguments)
{
    (void)level;
    return vasprintf(text, format, arguments);
}
// NOLINTEND(bugprone-reserved-identifier)

static bool has_room(void)
{
    return mmap(NULL, LEAST_ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
           MAP_FAILED;
}

/* A library may abort, or use a NULL from malloc, and the stack may find no room to grow. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    bool is_fault = number == SIGSEGV && info->si_code > 0;
    bool follows_failure = errno == ENOMEM && (is_fault ? (uintptr_t)info->si_addr < NEAR_NULL
                                                        : info->si_pid == getpid());
    if (follows_failure || (is_fault && !has_room()))
        out_of_memory();
    signal(number, SIG_DFL);
    raise(number);
}

static void on_library_exit(void)
{
    if (exit_status && errno == ENOMEM)
        out_of_memory();
}

/* A signal that is ignored must still be so in the programs that this one starts. */
static void catch_if_default(int number)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(
            number,
            &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK},
            NULL);
}

void out_of_memory_init(const char *command, int status)
{
    command_name = command;
    exit_status = status;
    g_log_set_default_handler(on_log, NULL);
    /* Jansson would leave out whatever it has no memory for. */
    json_set_alloc_funcs(g_malloc, g_free);
    static char signal_stack[SIGNAL_STACK_SIZE];
    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && present.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    catch_if_default(SIGABRT);
    catch_if_default(SIGSEGV);
    atexit(on_library_exit);
}

void out_of_memory_deinit(void)
{
    exit_status = 0;
}

void out_of_memory_set_folder(const char *folder)
{
    g_autofree char *safe = folder ? text_safe(folder) : NULL;
    g_strlcpy(kept_folder, safe ? safe : "", sizeof kept_folder);
}

void out_of_memory_set_action(void (*action)(const char *message))
{
    last_action = action;
}
