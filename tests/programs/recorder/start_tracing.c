/* Preloaded beside glibc's tracer, it starts that where libmtraceall.so starts its log. */
#include <mcheck.h>

__attribute__((constructor)) static void start(void)
{
    mtrace();
}
