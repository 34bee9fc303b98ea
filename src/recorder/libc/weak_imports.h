/* What the recorder uses that only glibc has. Every file of the recorder begins with this one.
 *
 * musl's loader ends a program if a preloaded library lacks a symbol, or needs glibc's loader. Weak
 * references cause neither.
 */
#ifndef RECORDER_LIBC_WEAK_IMPORTS_H
#define RECORDER_LIBC_WEAK_IMPORTS_H

__asm__(".weak _r_debug, __libc_stack_end, __libc_freeres, __stack_chk_guard");

#endif
