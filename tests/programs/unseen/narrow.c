/* Built for 32-bit x86 without libc, for which only the loader need be installed. */
void _start(void) // NOLINT(bugprone-reserved-identifier): the linker's name
{
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0));
}
