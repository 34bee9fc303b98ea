"""The leak scan's time and memory, and a whole run beside LeakSanitizer and Valgrind."""
import subprocess

from measure import WORKLOADS, Bench, Run, Tool, print_table, size_text

SHAPES = ("list", "table with random links", "shuffled tree with parent links",
          "shuffled hash table with chains", "shuffled list, doubly linked",
          "shuffled tree, all leaked")


def scanned(bench: Bench, count: int, shape: int) -> Run:
    command = [bench.program("linked"), str(count), str(shape)]
    return bench.run(bench.under(Tool.HEAPLEDGER, command, "--leaks"))


def scan_bytes(bench: Bench, count: int, shape: int) -> int:
    """The supervisor's own peak, which a shell that outlives the program reads."""
    script = '"$@" >/dev/null; grep VmHWM /proc/$PPID/status'
    command = ["sh", "-c", script, "sh", bench.program("linked"), str(count), str(shape)]
    return int(bench.run(bench.under(Tool.HEAPLEDGER, command, "--leaks")).output.split()[1]) * 1024


def leaks(bench: Bench) -> None:
    rows, fixed_bytes = [], scan_bytes(bench, 1, 0)
    for shape, name in enumerate(SHAPES):
        for count in (bench.scaled(1000000), bench.scaled(10000000)):
            scans = [scanned(bench, count, shape) for _ in range(bench.rounds)]
            seconds = min(run.seconds - int(run.output) / 1e9 for run in scans)
            rows.append([name, f"{count:,}", f"{seconds:.2f} s",
                         f"{(scan_bytes(bench, count, shape) - fixed_bytes) / count:.0f}"])
    print_table(f"The leak scan with exit and sealing, beyond a fixed {size_text(fixed_bytes)}",
                ["shape", "blocks of 96 bytes", "time", "bytes a block"], rows)

    count, plain, sanitized = bench.scaled(1000000), bench.program("linked"), bench.scratch / "lsan"
    subprocess.run(["cc", "-O2", "-g", "-D_GNU_SOURCE", "-fsanitize=leak", WORKLOADS / "linked.c",
                    "-o", sanitized], check=True)
    arguments = [str(count), "1"]
    runs = [bench.run([plain, *arguments]), scanned(bench, count, 1),
            bench.run([str(sanitized), *arguments]),
            bench.run(["valgrind", "--leak-check=full", plain, *arguments])]
    print_table("A whole run with a leak check",
                ["blocks", "untraced", "heapledger", "LeakSanitizer", "Valgrind"],
                [[f"{count:,}", *(f"{run.seconds:.2f} s" for run in runs)]])
