/* unpacker HOW (LIBRARY FUNCTION)...: loads a copy of each library that is gone by the time that it
 * reads its input to the end. The Nth is asked for 5000 - N bytes. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    int is_memfd = strcmp(arguments[1], "memfd") == 0;
    for (int i = 1; 2 * i < count; i++) {
        int copy = is_memfd ? memfd_create("copy", 0) : open("copy", O_WRONLY | O_CREAT, 0700);
        char path[64] = "./copy";
        if (is_memfd)
            sprintf(path, "/proc/self/fd/%d", copy);
        sendfile(copy, open(arguments[2 * i], O_RDONLY), NULL, 1 << 24);
        void *library = dlopen(path, RTLD_NOW);
        if (strcmp(arguments[1], "before") == 0)
            unlink(path);
        ((void (*)(size_t))dlsym(library, arguments[2 * i + 1]))(5000 - i);
        if (!is_memfd) {
            unlink(path);
            close(copy);
            dlclose(library);
        }
    }
    puts("loaded");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    return 0;
}
