"""How fast logs are read, beside glibc's mtrace script."""
import random
from pathlib import Path
from typing import Iterator

from measure import Bench, print_table, size_text

LIVE_BLOCKS = 50000
SCRIPT_BYTES = 50 * 10**6  # The script would take minutes over the whole log.


def mtrace_lines(block: int, site: int, size: int) -> Iterator[str]:
    yield f"@ /usr/bin/server:[{0x21000 + site * 40:#x}] + {block:#x} {size:#x}\n"
    yield f"@ /usr/lib/libstore.so.1:(store_drop+{site:x})[{0x9000 + site:#x}] - {block:#x}\n"


def libmtrace_lines(block: int, site: int, size: int) -> Iterator[str]:
    header = "[t:4711][t:1700000000.000123]"
    frames = "".join(f"#{0x55c35d700000 + (site >> depth) * 64 + depth:x}#{depth}#1c\n"
                     for depth in range(8))
    yield f"{header} MA$({size})={block:#x}\n{frames}"
    yield f"{header} FR$({block:#x})\n"


def write_log(path: Path, dialect: str, size: int) -> None:
    """Rounds in which the blocks are allocated, and then freed in another order."""
    chance = random.Random(1)
    lines = mtrace_lines if dialect == "mtrace" else libmtrace_lines
    made, freed = zip(*(lines(0x55c35d73c000 + 96 * i, chance.randrange(500), chance.randint(1, 88))
                        for i in range(LIVE_BLOCKS)))
    one_round = "".join([*made, *chance.sample(freed, len(freed))])
    with path.open("w") as log:
        if dialect == "libmtrace":
            log.write("[t:4711][t:1700000000.000100] FR$(0x0)\n")
            log.writelines(f"[f:{depth}][55c35d700000-55c35d800000][level{depth}]\n"
                           for depth in range(8))
        for _ in range(max(1, size // len(one_round))):
            log.write(one_round)


def logs(bench: Bench) -> None:
    path, rows = bench.scratch / "bench.log", []
    ours = [str(bench.heapledger), "report"]
    for name, dialect, command, size in (("glibc's `mtrace`", "mtrace", ["mtrace"], SCRIPT_BYTES),
                                         ("heapledger", "mtrace", ours, SCRIPT_BYTES),
                                         ("heapledger", "mtrace", ours, 10**9),
                                         ("heapledger", "libmtrace", ours, 10**9)):
        write_log(path, dialect, bench.scaled(size))
        peak = bench.scratch / "peak"
        timed = ["/usr/bin/time", "-f", "%M", "-o", str(peak), *command, str(path)]
        seconds = min(bench.run(timed).seconds for _ in range(min(bench.rounds, 3)))
        megabytes = path.stat().st_size / 10**6
        rows.append([name, dialect, f"{megabytes:,.0f} MB", f"{seconds:.2f} s",
                     f"{megabytes / seconds:,.0f} MB/s", size_text(int(peak.read_text()) * 1024)])
    path.unlink()
    print_table(f"Reading a log with {LIVE_BLOCKS:,} live blocks",
                ["reader", "log", "size", "time", "speed", "resident"], rows)
