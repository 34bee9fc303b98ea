#include "analysis/stacks/static_libc.h"

#include "analysis/stacks/roles.h"

#include <string.h>

/* One of these is near the root of every whole stack. */
static const char *const starters[] = {"__libc_start_main*",
                                       "__libc_start_call_main",
                                       "libc_start_main_stage2",
                                       "__clone",
                                       "__clone3",
                                       NULL};

/* Those that allocate or call back, without any leading underscores. */
static const char *const public_functions[] = {"aio_read",
                                               "aio_write",
                                               "asprintf",
                                               "bsearch",
                                               "call_once",
                                               "ctime",
                                               "dl_iterate_phdr",
                                               "dlopen",
                                               "duplocale",
                                               "exit",
                                               "fclose",
                                               "fdopen",
                                               "fdopendir",
                                               "fgets",
                                               "fmemopen",
                                               "fopen",
                                               "fopen64",
                                               "fopencookie",
                                               "fprintf",
                                               "fputs",
                                               "fread",
                                               "ftw",
                                               "fwrite",
                                               "get_current_dir_name",
                                               "getaddrinfo",
                                               "getcwd",
                                               "getdelim",
                                               "getgrgid",
                                               "getgrnam",
                                               "gethostbyname*",
                                               "getifaddrs",
                                               "getline",
                                               "getpwnam",
                                               "getpwuid",
                                               "glob",
                                               "hcreate",
                                               "hsearch",
                                               "iconv_open",
                                               "localtime*",
                                               "mktime",
                                               "newlocale",
                                               "nftw",
                                               "open_memstream",
                                               "opendir",
                                               "popen",
                                               "printf",
                                               "pthread_atfork",
                                               "pthread_create",
                                               "pthread_once",
                                               "putenv",
                                               "puts",
                                               "qsort",
                                               "qsort_r",
                                               "raise",
                                               "realpath",
                                               "regcomp",
                                               "regexec",
                                               "scandir",
                                               "setenv",
                                               "setlocale",
                                               "snprintf",
                                               "strdup",
                                               "strftime",
                                               "strndup",
                                               "thrd_create",
                                               "tmpfile",
                                               "tsearch",
                                               "twalk",
                                               "tzset",
                                               "vasprintf",
                                               "vfprintf",
                                               "vsnprintf",
                                               "wcsdup",
                                               "wordexp",
                                               NULL};

/* libgcc's unwinder is linked next to it, and allocates for its tables. */
static const char *const unwinder_functions[] = {"_Unwind_*", "uw_*", "search_object",
                                                 "frame_dummy", NULL};

static const char *const private_functions[] = {"__*", "_IO_*", "_dl_*", "_nl_*", "_nss_*", NULL};

/* Before glibc 2.34, libpthread.a could have lines where libc.a had none. */
static const char *const libpthread_files[] = {"nptl/*", "./nptl/*", "sysdeps/unix/*", NULL};

/* The function that the others were inlined into, or NULL if that has no name. */
static const struct location *function_of(const struct profile *profile, const struct frame *frame)
{
    const struct location *location =
        frame->location_count
            ? profile_location(profile, frame->first_location + frame->location_count - 1)
            : NULL;
    return location && location->function ? location : NULL;
}

static bool is_known(const char *name)
{
    return name_is_listed(name + strspn(name, "_"), public_functions) ||
           name_is_listed(name, unwinder_functions);
}

static void find_starts(struct static_libc *libcs, const struct profile *profile)
{
    for (struct frame_id id = {1}; id.index < profile->frames->len; id.index++) {
        const struct frame *frame = profile_frame(profile, id);
        const struct location *function = function_of(profile, frame);
        struct static_libc *libc = &libcs[frame->module.index];
        if (function && name_is_listed(function->function, starters) &&
            (!libc->first || frame->address < libc->first))
            *libc = (struct static_libc){frame->address, frame->address, function->file != NULL};
    }
}

struct static_libc *static_libc_find(const struct profile *profile)
{
    struct static_libc *libcs = g_new0(struct static_libc, profile->modules->len);
    g_autofree uint64_t *mains = g_new0(uint64_t, profile->modules->len);
    find_starts(libcs, profile);
    for (struct frame_id id = {1}; id.index < profile->frames->len; id.index++) {
        const struct frame *frame = profile_frame(profile, id);
        struct static_libc *libc = &libcs[frame->module.index];
        const struct location *function = libc->first ? function_of(profile, frame) : NULL;
        if (!function)
            continue;
        if (strcmp(function->function, "main") == 0)
            mains[frame->module.index] = frame->address;
        if ((libc->has_lines || !function->file) && frame->address > libc->last &&
            (name_is_listed(function->function, private_functions) || is_known(function->function)))
            libc->last = frame->address;
    }
    /* The linker was told to sort the functions in some other way. */
    for (uint32_t i = 0; i < profile->modules->len; i++)
        if (libcs[i].first < mains[i] && mains[i] < libcs[i].last)
            libcs[i].last = libcs[i].first;
    return libcs;
}

bool static_libc_has(const struct static_libc *libcs, const struct profile *profile,
                     const struct frame *frame)
{
    const struct static_libc *libc = &libcs[frame->module.index];
    const struct location *function = libc->first ? function_of(profile, frame) : NULL;
    if (!libc->first)
        return false;
    if (function && function->file && !libc->has_lines)
        return name_is_listed(function->file, libpthread_files);
    return (libc->first <= frame->address && frame->address <= libc->last) ||
           (function && is_known(function->function));
}
