/* Exports as much as makes it look like a CPython of a version to come. */
#include <stdlib.h>

const char *Py_GetVersion(void)
{
    return "3.99.0 (main)";
}

void PyMem_SetAllocator(void)
{
    abort();
}

void *volatile kept;

int main(void)
{
    kept = malloc(1234);
    return 0;
}
