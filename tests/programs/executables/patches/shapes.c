/* Functions that compilers begin in many ways, and a tour of libc. It prints all results. */
#include <fnmatch.h>
#include <regex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define APART __attribute__((noinline))

static volatile long counter, limit = 7;
static volatile char flag;
static volatile double factor = 1.5;
static __thread volatile long own;
static const long table[] = {3, 1, 4, 1, 5, 9, 2, 6};
static jmp_buf way_out;

APART static long helper(long a)
{
    return a * 3 + limit;
}

static long (*volatile pointer)(long) = helper;

APART __attribute__((cold)) static long rarely(long a)
{
    return a ^ counter;
}

APART static long sum(int count, ...)
{
    va_list list;
    va_start(list, count);
    long total = 0;
    while (count--)
        total += (long)va_arg(list, double);
    va_end(list);
    return total;
}

// clang-format off
#define SHAPES(X) \
    X(nothing, return 0;) \
    X(first, return a;) \
    X(add, return a + b;) \
    X(constant, return 0x123456789abcdef;) \
    X(load, return counter;) \
    X(store, counter = a; return b;) \
    X(store_small, flag = 1; return b;) \
    X(store_large, counter = 0x12345678; return b;) \
    X(compare, return flag == 1 ? helper(a) : b;) \
    X(increment, return __atomic_add_fetch(&counter, a, __ATOMIC_SEQ_CST);) \
    X(look_up, return table[a & 7];) \
    X(text, return "patched!"[b & 7];) \
    X(scale, return (long)(factor * (double)a);) \
    X(literal, return (long)(2.718281828 * (double)a);) \
    X(per_thread, return own += a;) \
    X(tail_call, return helper(a);) \
    X(call_first, return helper(a) + 1;) \
    X(call_twice, return helper(a) + helper(b);) \
    X(call_pointer, return pointer(a) + 1;) \
    X(jump_pointer, return pointer(a);) \
    X(call_libc, return labs(a) + rand() % 2;) \
    X(test_zero, if (!a) return 5; return helper(b);) \
    X(test_sign, if (a < 0) return helper(a); return b;) \
    X(test_bit, if (a & 4) counter++; return counter;) \
    X(unlikely, if (__builtin_expect(a == 3, 0)) return rarely(b) + 1; return b;) \
    X(count_down, while (--limit > 0) counter++; limit = 7; return counter;) \
    X(spin, do counter++; while (counter & 3); return counter;) \
    X(divisor, while (b) { long rest = a % b; a = b; b = rest; } return a;) \
    X(recurse, return a < 2 ? b : recurse(a - 1, b) + recurse(a - 2, b);) \
    X(recurse_last, return a <= 0 ? b : recurse_last(a - 1, b + counter);) \
    X(choose, switch (a) { case 0: return helper(b); case 1: return counter; case 2: return b * 9; \
                           case 3: return limit; case 4: return own; default: return -1; }) \
    X(dispatch, for (;;) switch (counter++ & 7) { case 0: case 5: continue; case 1: own++; break; \
        case 2: flag = 0; break; case 3: own += 3; break; case 4: own ^= a; break; \
        default: return own; }) \
    X(large_frame, volatile char room[9000]; room[a & 7] = (char)b; return room[a & 7];) \
    X(variable_frame, volatile char room[(a & 7) + 1]; room[0] = (char)b; return room[0];) \
    X(variadic, return sum(2, (double)a, (double)b);) \
    X(jump_out, if (setjmp(way_out)) return 1; longjmp(way_out, 1);)

#define DEFINE(name, ...) APART long name(long a, long b) { (void)a, (void)b; __VA_ARGS__ }
#define LIST(name, ...) {#name, name},
SHAPES(DEFINE) // NOLINT(misc-no-recursion)
// clang-format on

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void tour_libc(void)
{
    char text[200], *words[20], *rest = NULL;
    struct tm parts;
    strftime(text, sizeof text, "%A %B %j %T", gmtime_r(&(time_t){1234567890}, &parts));
    size_t count = 0;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        words[count++] = strdup(word);
    qsort(words, count, sizeof *words, by_text);
    regex_t pattern;
    regcomp(&pattern, "^([a-z]+|[0-9:]{8})(ary)?$", REG_EXTENDED | REG_ICASE);
    for (size_t i = 0; i < count; i++) {
        regmatch_t match[2] = {0};
        int missed = regexec(&pattern, words[i], 2, match, 0);
        printf("%-12s %d %d %.9g\n", words[i], missed, fnmatch("F*[y]", words[i], 0),
               strtod(words[i], NULL) / 7);
        free(realloc(words[i], 200000 * i + 1));
    }
    regfree(&pattern);
}

void run_shapes(void)
{
    static const struct {
        const char *name;
        long (*volatile call)(long, long);
    } shapes[] = {SHAPES(LIST)};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        printf("%s", shapes[i].name);
        for (long a = -1; a < 7; a++)
            printf(" %ld", shapes[i].call(a, a * 5 + 2));
        printf("\n");
    }
    tour_libc();
}
