"""Usage: core_seed.py CORE SEED. Packs a core into an input of tests/fuzz/fuzz_core.c."""
import struct
import sys
from pathlib import Path
from typing import Iterator, Tuple

LINE = 64
MODULE_HEAD = 1024  # Enough for the table of segments and the build id.
PT_NOTE = 4
PF_W = 2


def parts_to_keep(core: bytes) -> Iterator[Tuple[int, int]]:
    """Offsets and sizes. Code and constants would only draw the mutations away."""
    table, size, count = struct.unpack_from("<32xQ14xHH", core)
    yield 0, table + size * count
    for index in range(count):
        kind, flags, offset, length = struct.unpack_from("<IIQ16xQ", core, table + size * index)
        if kind == PT_NOTE or flags & PF_W:
            yield offset, length
        elif core.startswith(b"\x7fELF", offset):
            yield offset, min(length, MODULE_HEAD)


def pack(core: bytes) -> Iterator[bytes]:
    yield struct.pack("<Q", len(core))
    for start, size in sorted(parts_to_keep(core)):
        for offset in range(start, start + size, LINE):
            line = core[offset:offset + LINE].ljust(LINE, b"\0")
            if line != bytes(LINE):
                yield struct.pack("<Q", offset) + line


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(b"".join(pack(Path(sys.argv[1]).read_bytes())))
