/* A program that links neither libdl nor libpthread, and with PLUGIN a name service that brings
 * both in. From glibc 2.34 on, libc holds them. */
#include <dlfcn.h>
#include <nss.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef PLUGIN
static void *volatile kept;

__attribute__((noinline)) static void *on_late_thread(void *unused)
{
    free(kept = malloc(1));
    pthread_setname_np(pthread_self(), "latecomer");
    kept = malloc(1234);
    return unused;
}

enum nss_status _nss_late_getpwnam_r(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, on_late_thread, NULL) || pthread_join(thread, NULL) ||
        dlclose(dlopen("libm.so.6", RTLD_NOW)))
        abort();
    return NSS_STATUS_NOTFOUND;
}
#else
#pragma weak pthread_create
#pragma weak dlclose

int main(void)
{
    printf("%d %d\n", pthread_create != NULL, dlclose != NULL);
    __nss_configure_lookup("passwd", "late");
    return getpwnam("nobody") != NULL;
}
#endif
