/* Usage: host LIBPYTHON STEP...
 * A step is "open", "start", "finalize", "close", or else code to run. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **words)
{
    void *library = RTLD_DEFAULT;
    for (int i = 2; i < count; i++) {
        int failed = 0;
        if (strcmp(words[i], "open") == 0)
            failed = !(library = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL));
        else if (strcmp(words[i], "start") == 0)
            ((void (*)(void))dlsym(library, "Py_Initialize"))();
        else if (strcmp(words[i], "finalize") == 0)
            failed = ((int (*)(void))dlsym(library, "Py_FinalizeEx"))();
        else if (strcmp(words[i], "close") == 0)
            failed = dlclose(library);
        else
            failed = ((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(words[i]);
        if (failed)
            return 1;
        void *volatile block = malloc(100);
        free(block);
    }
    return 0;
}
