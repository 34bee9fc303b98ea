/* The code that maps the recorder into a static executable, as ledger/boot_layout.h describes.
 *
 * It runs at any address, with the stack pointer at a struct boot_request.
 */
#ifndef SUPERVISOR_STATIC_BOOT_STUB_H
#define SUPERVISOR_STATIC_BOOT_STUB_H

extern const char boot_stub[], boot_stub_end[];

#endif
