/* Holds children of this process, and reads cores that no writer here would make. */
#include "base/cleanup.h"
#include "process/core/core_file.h"
#include "process/core/hold.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_stat.h"
#include "process/procfs/proc_status.h"

#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cmocka.h>

enum { LONG_WRITE = 1 << 20 };

static const struct frozen_files no_files;

/* Shared with the child. */
static struct board {
    atomic_uint ready, interruptions, signals;
    atomic_ulong steps, thread_pointer;
    atomic_long written;
} * board;

static pid_t child;
static int channel[2];
static uint64_t private_mark;

#define AWAIT(condition)                                                                           \
    for (int naps = 0; !(condition); naps++, g_usleep(500))                                        \
    assert_true(naps < 60000)

static uintptr_t thread_pointer(void)
{
#ifdef __x86_64__
    return (uintptr_t)pthread_self();
#else
    return (uintptr_t)__builtin_thread_pointer();
#endif
}

static void start_child(void *(*work)(void *))
{
    *board = (struct board){0};
    assert_int_equal(pipe(channel), 0);
    child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        private_mark = 0x1234abcd;
        work(NULL);
        _exit(0);
    }
    AWAIT(board->ready);
}

static int end_child(void **state)
{
    (void)state;
    kill(child, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    close(channel[0]);
    close(channel[1]);
    return 0;
}

static void start_thread(void *(*work)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) == 0)
        pthread_detach(thread);
}

static void *wait_for_events(void *unused)
{
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(set, EPOLL_CTL_ADD, channel[0], &event);
    prctl(PR_SET_NAME, "waiter");
    board->thread_pointer = thread_pointer();
    board->ready = (unsigned)gettid();
    while (epoll_wait(set, &event, 1, -1) < 0)
        board->interruptions++;
    board->steps++;
    for (;;)
        pause();
    return unused;
}

static void start_waiter(void *(*work)(void *))
{
    start_child(work);
    struct proc_call call;
    AWAIT(proc_call_read((uint32_t)child, board->ready, &call));
}

static void check_undisturbed(void)
{
    assert_int_equal(write(channel[1], "x", 1), 1);
    AWAIT(board->steps);
    assert_int_equal(board->interruptions, 0);
}

static void hold(struct frozen_process *process)
{
    struct error error;
    if (!process_hold(process, (uint32_t)child, &no_files, &error))
        fail_msg("%s", error.message);
}

static const struct frozen_thread *thread_at(const struct frozen_process *process, guint index)
{
    return &g_array_index(process->threads, struct frozen_thread, index);
}

static bool mentions(const GPtrArray *sentences, const char *text)
{
    for (guint i = 0; i < sentences->len; i++)
        if (strstr(sentences->pdata[i], text))
            return true;
    return false;
}

static void *leave_a_waiter(void *unused)
{
    start_thread(wait_for_events);
    syscall(SYS_exit, 0);
    return unused;
}

static void a_process_without_its_first_thread_is_read_and_goes_on(void **state)
{
    (void)state;
    start_waiter(leave_a_waiter);
    AWAIT(!proc_has_memory((uint32_t)child, (uint32_t)child));
    CLEANUP(frozen_deinit) struct frozen_process process;
    hold(&process);
    uint64_t mark;
    address_space_read(&process.space, (uintptr_t)&private_mark, &mark, sizeof mark);
    assert_true(process_release(&process, NULL));
    assert_int_equal(mark, 0x1234abcd);
    assert_int_equal(process.threads->len, 1);
    assert_string_equal(thread_at(&process, 0)->name, "waiter");
    assert_int_equal(thread_at(&process, 0)->thread_pointer, board->thread_pointer);
    assert_int_equal(process.missing->len + process.notes->len, 0);
    assert_true(g_str_has_suffix(process.executable, "/test_frozen"));
    check_undisturbed();
}

static void hold_and_die(void)
{
    pid_t holder = fork();
    if (holder == 0) {
        struct frozen_process process;
        if (process_hold(&process, (uint32_t)child, &no_files, &(struct error){0}))
            raise(SIGKILL);
        _exit(1);
    }
    int status;
    waitpid(holder, &status, 0);
    assert_true(WIFSIGNALED(status));
}

static void a_process_goes_on_when_its_holder_is_killed(void **state)
{
    (void)state;
    start_waiter(wait_for_events);
    hold_and_die();
    check_undisturbed();
}

static void count_signal(int number)
{
    (void)number;
    board->signals++;
}

static void *signal_itself(void *unused)
{
    signal(SIGRTMIN, count_signal);
    for (board->ready = 1; board->ready == 1; board->steps++)
        raise(SIGRTMIN);
    board->ready = 0;
    return unused;
}

static void no_signal_is_lost(void **state)
{
    (void)state;
    start_child(signal_itself);
    for (int i = 0; i < 20; i++) {
        CLEANUP(frozen_deinit) struct frozen_process process;
        hold(&process);
        process_release(&process, NULL);
        hold_and_die();
    }
    board->ready = 2;
    AWAIT(!board->ready);
    assert_int_equal(board->signals, board->steps);
}

static void *pass_on(void *unused)
{
    board->ready = 1;
    board->steps++;
    start_thread(pass_on);
    return unused;
}

static void *start_relays(void *unused)
{
    for (int i = 0; i < 3; i++)
        start_thread(pass_on);
    for (;;)
        pause();
    return unused;
}

static void threads_that_start_meanwhile_are_held(void **state)
{
    (void)state;
    start_child(start_relays);
    for (int i = 0; i < 10; i++) {
        CLEANUP(frozen_deinit) struct frozen_process process;
        hold(&process);
        unsigned long before = board->steps;
        g_usleep(2000);
        unsigned long after = board->steps;
        process_release(&process, NULL);
        assert_int_equal(before, after);
        AWAIT(board->steps > after);
    }
}

static void *allocate_and_count(void *unused)
{
    board->ready = 1;
    for (;;) {
        void *volatile block = calloc(1, 20000);
        free(block);
        for (int i = 0; i < 50; i++)
            board->steps++;
    }
    return unused;
}

static void a_thread_is_held_outside_malloc(void **state)
{
    (void)state;
    start_child(allocate_and_count);
    for (int i = 0; i < 30; i++) {
        CLEANUP(frozen_deinit) struct frozen_process process;
        hold(&process);
        unsigned long steps = board->steps;
        process_release(&process, NULL);
        const char *module = address_space_area(&process.space, thread_at(&process, 0)->pc)->name;
        assert_null(strstr(module, "/libc"));
        AWAIT(board->steps > steps);
    }
}

static void *write_much(void *unused)
{
    static char bytes[LONG_WRITE];
    board->thread_pointer = thread_pointer();
    board->ready = (unsigned)gettid();
    board->written = write(channel[1], bytes, sizeof bytes);
    return unused;
}

static void a_long_write_is_not_cut_short(void **state)
{
    (void)state;
    start_waiter(write_much);
    CLEANUP(frozen_deinit) struct frozen_process process;
    hold(&process);
    process_release(&process, NULL);
    assert_false(thread_at(&process, 0)->is_held);
    assert_true(mentions(process.missing, "could not be held"));
#ifdef __x86_64__
    assert_int_equal(thread_at(&process, 0)->thread_pointer, board->thread_pointer);
#endif
    static char bytes[LONG_WRITE];
    fcntl(channel[0], F_SETFL, O_NONBLOCK);
    AWAIT(read(channel[0], bytes, sizeof bytes) < 0 && board->written);
    assert_int_equal(board->written, LONG_WRITE);
}

static bool is_stopped(void)
{
    g_autofree char *text = status_text((uint32_t)child, "State", STATUS_FIRST);
    return text[0] == 'T';
}

static void a_stopped_process_stays_stopped(void **state)
{
    (void)state;
    start_waiter(wait_for_events);
    kill(child, SIGSTOP);
    AWAIT(is_stopped());
    CLEANUP(frozen_deinit) struct frozen_process process;
    hold(&process);
    process_release(&process, NULL);
    assert_true(thread_at(&process, 0)->is_held);
    AWAIT(is_stopped());
}

static void a_debugger_is_named(void **state)
{
    (void)state;
    start_waiter(wait_for_events);
    assert_int_equal(ptrace(PTRACE_SEIZE, child, NULL, NULL), 0);
    struct frozen_process process;
    struct error error;
    assert_false(process_hold(&process, (uint32_t)child, &no_files, &error));
    assert_non_null(strstr(error.message, "detach that debugger"));
}

static void a_death_while_held_is_noticed(void **state)
{
    (void)state;
    start_waiter(wait_for_events);
    CLEANUP(frozen_deinit) struct frozen_process process;
    hold(&process);
    kill(child, SIGKILL);
    AWAIT(address_space_is_gone(&process.space));
    assert_false(process_release(&process, NULL));
}

enum { PAGE = 4096, MANY_SEGMENTS = 70000, FIRST_ADDRESS = 1 << 20, REGISTERS_AT = 112 };
enum { LAST_ADDRESS = FIRST_ADDRESS + (MANY_SEGMENTS - 1) * PAGE };

static void put(int fd, uint64_t offset, const void *bytes, size_t size)
{
    assert_int_equal(pwrite(fd, bytes, size, (off_t)offset), size);
}

/* As the kernel lays it out. Each segment is one page: a hole, but for the last, whose first word
 * is 7. Returns where that lies. */
static uint64_t write_aarch64_core(int fd)
{
    struct {
        Elf64_Nhdr status;
        char status_owner[8];
        uint64_t status_words[49];
        Elf64_Nhdr tls;
        char tls_owner[8];
        uint64_t thread_pointer;
    } __attribute__((packed)) notes = {{5, sizeof notes.status_words, NT_PRSTATUS},
                                       "CORE",
                                       {[4] = 42, [REGISTERS_AT / 8 + 31] = LAST_ADDRESS},
                                       {6, 8, NT_ARM_TLS},
                                       "LINUX",
                                       0x6000};
    size_t table_size = MANY_SEGMENTS * sizeof(Elf64_Phdr);
    uint64_t notes_at = sizeof(Elf64_Ehdr) + table_size, at = (notes_at / PAGE + 2) * PAGE;
    g_autofree Elf64_Phdr *segments = g_malloc(table_size);
    segments[0] = (Elf64_Phdr){PT_NOTE, .p_offset = notes_at, .p_filesz = sizeof notes};
    for (uint64_t i = 1; i < MANY_SEGMENTS; i++, at += PAGE)
        segments[i] =
            (Elf64_Phdr){PT_LOAD, PF_R | PF_W, at, FIRST_ADDRESS + i * PAGE, 0, PAGE, PAGE, PAGE};
    Elf64_Ehdr header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
                         ET_CORE,
                         EM_AARCH64,
                         .e_phoff = sizeof header,
                         .e_shoff = at,
                         .e_phentsize = sizeof *segments,
                         .e_phnum = PN_XNUM};
    put(fd, 0, &header, sizeof header);
    put(fd, sizeof header, segments, table_size);
    put(fd, notes_at, &notes, sizeof notes);
    put(fd, at - PAGE, &(uint64_t){7}, sizeof(uint64_t));
    put(fd, at, &(Elf64_Shdr){.sh_info = MANY_SEGMENTS}, sizeof(Elf64_Shdr));
    return at - PAGE;
}

static void a_sparse_core_of_many_segments_is_read_even_if_truncated(void **state)
{
    (void)state;
    CLEANUP(fd_close) int fd = memfd_create("core", 0);
    uint64_t last_offset = write_aarch64_core(fd), word;
    uint64_t last = LAST_ADDRESS;
    g_autofree char *path = proc_descriptor_path(PROC_SELF, (uint32_t)fd);
    CLEANUP(frozen_deinit) struct frozen_process core;
    assert_true(core_file_open(&core, path, &no_files, &(struct error){0}));
    assert_int_equal(core.missing->len, 0);
    assert_int_equal(thread_at(&core, 0)->tid, 42);
    assert_int_equal(thread_at(&core, 0)->sp, LAST_ADDRESS);
    assert_int_equal(thread_at(&core, 0)->thread_pointer, 0x6000);
    assert_true(address_space_read(&core.space, last, &word, sizeof word));
    assert_int_equal(word, 7);
    assert_false(address_space_read(&core.space, last + PAGE - 4, &word, sizeof word));
    g_autoptr(GArray) touched =
        address_space_pages(&core.space, (struct span){last / 2, UINT64_MAX}, PAGES_TOUCHED);
    assert_int_equal(touched->len, 1);
    assert_true(g_array_index(touched, struct span, 0).start > last / 2);

    assert_int_equal(ftruncate(fd, (off_t)last_offset), 0);
    CLEANUP(frozen_deinit) struct frozen_process cut;
    assert_true(core_file_open(&cut, path, &no_files, &(struct error){0}));
    assert_true(mentions(cut.missing, "truncated"));
    assert_int_equal(cut.space.map.areas->len, MANY_SEGMENTS - 1);
    assert_true(address_space_read(&cut.space, last - PAGE, &word, sizeof word));
    assert_false(address_space_read(&cut.space, last, &word, sizeof word));
}

static void zeros_in_place_of_notes_are_damage(void **state)
{
    (void)state;
    CLEANUP(fd_close) int fd = memfd_create("core", 0);
    uint64_t last_offset = write_aarch64_core(fd);
    Elf64_Phdr notes = {PT_NOTE, .p_offset = last_offset + 24, .p_filesz = 10 * sizeof(Elf64_Nhdr)};
    put(fd, sizeof(Elf64_Ehdr), &notes, sizeof notes);
    g_autofree char *path = proc_descriptor_path(PROC_SELF, (uint32_t)fd);
    CLEANUP(frozen_deinit) struct frozen_process core;
    assert_true(core_file_open(&core, path, &no_files, &(struct error){0}));
    assert_true(mentions(core.missing, "damaged"));
}

static void other_files_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"", "is empty"},
                                           {"\x28\xb5\x2f\xfd", "zstd -d"},
                                           {"\x1f\x8b\x08", "gzip -d"},
                                           {ELFMAG, "is truncated"},
                                           {"some text", "is not a core file"}};
    struct frozen_process core;
    struct error error;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        CLEANUP(fd_close) int fd = memfd_create("core", 0);
        put(fd, 0, cases[i][0], strlen(cases[i][0]));
        g_autofree char *path = proc_descriptor_path(PROC_SELF, (uint32_t)fd);
        assert_false(core_file_open(&core, path, &no_files, &error));
        assert_non_null(strstr(error.message, cases[i][1]));
    }
    assert_false(core_file_open(&core, "/proc/self/exe", &no_files, &error));
    assert_non_null(strstr(error.message, "is a program"));
}

int main(void)
{
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
#define WITH_CHILD(test) cmocka_unit_test_teardown(test, end_child)
    const struct CMUnitTest tests[] = {
        WITH_CHILD(a_process_without_its_first_thread_is_read_and_goes_on),
        WITH_CHILD(a_process_goes_on_when_its_holder_is_killed),
        WITH_CHILD(no_signal_is_lost),
        WITH_CHILD(threads_that_start_meanwhile_are_held),
        WITH_CHILD(a_thread_is_held_outside_malloc),
        WITH_CHILD(a_long_write_is_not_cut_short),
        WITH_CHILD(a_stopped_process_stays_stopped),
        WITH_CHILD(a_debugger_is_named),
        WITH_CHILD(a_death_while_held_is_noticed),
        cmocka_unit_test(a_sparse_core_of_many_segments_is_read_even_if_truncated),
        cmocka_unit_test(zeros_in_place_of_notes_are_damage),
        cmocka_unit_test(other_files_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
