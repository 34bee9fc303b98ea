#include <stdlib.h>

void *plugin_make(void)
{
    void *volatile block = malloc(7777);
    return block;
}

void pass_gate(void) __attribute__((weak));

__attribute__((constructor)) static void wait_for_host(void)
{
    if (pass_gate)
        pass_gate();
}

void plugin_spin(const volatile int *is_done)
{
    while (!*is_done) {
    }
}
