"""What it costs to keep every call: in an mtrace log, and in a recording."""
import subprocess
from dataclasses import replace
from typing import Dict, List, Sequence

from measure import WORKLOADS, Bench, Command, Tool, print_table, size_text
from programs import Workload

STARTER = WORKLOADS.parents[1] / "tests/programs/recorder/start_tracing.c"


def prefixes(bench: Bench) -> Dict[str, Command]:
    starter, log = bench.scratch / "start_tracing.so", bench.recording.parent / "log"
    subprocess.run(["cc", "-shared", "-fPIC", STARTER, "-o", starter], check=True)
    library = bench.heapledger.parents[1] / "lib/libmtraceall.so"
    return {
        "untraced": ["env"],
        "glibc's tracer": ["env", f"LD_PRELOAD=libc_malloc_debug.so.0:{starter}",
                           f"MALLOC_TRACE={log}"],
        "libmtraceall.so": ["env", f"LD_PRELOAD={library}", f"MALLOC_TRACE_ALL={log}"],
        "run --events": bench.prefix(Tool.HEAPLEDGER, "--events"),
    }


def events(bench: Bench, workloads: Sequence[Workload]) -> None:
    """glibc's tracer is too slow for the usual amount of work."""
    ways, rows = prefixes(bench), []
    for workload in workloads:
        command = workload.command(replace(bench, scale=bench.scale / 10))
        seconds: Dict[str, List[float]] = {name: [] for name in ways}
        for _ in range(min(bench.rounds, 3)):
            for name, prefix in ways.items():
                seconds[name].append(bench.run(bench.behind(prefix, command)).seconds)
        plain, theirs, ours, recorded = (min(times) for times in seconds.values())
        rows.append([workload.name, *(f"{time:.3f} s" for time in (plain, theirs, ours, recorded)),
                     f"{(ours - plain) / (theirs - plain):.0%}", size_text(bench.recorded_bytes())])
    print_table("Keeping every call",
                ["workload", *ways, "libmtraceall.so's share of glibc's added time", "recording"],
                rows)
