"""Measures heapledger beside untraced runs and heaptrack, and prints Markdown tables."""
import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, Dict

import api_figures
import event_figures
import explain_figures
import figures
import inspect_figures
import leak_figures
import live_figures
import logs
import page_figures
import peer_figures
import programs
import sampled_figures
import script_figures
from measure import Bench

FOR_WORKLOADS = {"speed": figures.speed, "sampled": sampled_figures.sampled,
                 "events": event_figures.events,
                 "size": figures.size, "peers": peer_figures.peers}
ALONE: Dict[str, Callable[[Bench], None]] = {
    "api": api_figures.api, "scripts": script_figures.scripts,
    "startup": figures.startup, "memory": figures.memory, "report": figures.report,
    "redis": live_figures.redis, "attach": live_figures.attach, "top": live_figures.top,
    "processes": figures.processes, "logs": logs.logs, "soak": figures.soak,
    "inspect": inspect_figures.inspect,
    "leaks": leak_figures.leaks, "scaling": figures.scaling,
    "page": page_figures.page, "lists": explain_figures.large_lists}


def parse_options() -> argparse.Namespace:
    known_figures = [*FOR_WORKLOADS, *ALONE]
    known_workloads = [workload.name for workload in programs.ALL]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help=f"figures ({', '.join(known_figures)}; default: all but soak) and "
                             f"workloads for the first five ({', '.join(known_workloads)})")
    parser.add_argument("--rounds", type=int, default=7, help="the best of this many counts")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the work")
    parser.add_argument("--python", default=sys.executable,
                        help="runs the scripts; memray and pandas are used if it has them")
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build")
    options = parser.parse_args()
    for name in options.names:
        if name not in known_figures + known_workloads:
            parser.error(f"no figure or workload is called {name}")
    if options.rounds < 1 or options.scale <= 0:
        parser.error("--rounds and --scale must be above zero")
    if not (options.build / "bin/heapledger").exists():
        parser.error(f"{options.build}/bin/heapledger is missing; run make")

    named = [workload for workload in programs.ALL if workload.name in options.names]
    options.workloads = named or programs.ALL
    options.figures = ([name for name in options.names if name in known_figures] or
                       (["speed"] if named else [name for name in known_figures if name != "soak"]))
    return options


def print_conditions(bench: Bench) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = (subprocess.check_output([tool, "--version"], text=True).strip()
                for tool in (str(bench.heapledger), "heaptrack"))
    print(f"{', '.join(versions)}; {model[1] if model else platform.machine()}, "
          f"{len(os.sched_getaffinity(0))} cores, Linux {platform.release()}, "
          f"{' '.join(platform.libc_ver())}; {bench.rounds} rounds at scale {bench.scale:g}.",
          flush=True)


def set_environment() -> None:
    # The system's programs, rather than a version manager's scripts around them.
    os.environ["PATH"] = f"{os.defpath}:{os.environ.get('PATH', '')}"
    # Python's own pools would hide most of its allocations from both profilers.
    os.environ.update(PYTHONMALLOC="malloc", PYTHONHASHSEED="0", DEBUGINFOD_URLS="")
    # Given a display, heaptrack would open its viewer and wait.
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        os.environ.pop(name, None)


def main() -> None:
    options = parse_options()
    set_environment()
    with tempfile.TemporaryDirectory(prefix="heapledger-bench-") as scratch:
        bench = Bench(options.build.resolve() / "bin/heapledger", Path(scratch), options.rounds,
                      options.scale, options.python)
        print_conditions(bench)
        for name in options.figures:
            if name in FOR_WORKLOADS:
                FOR_WORKLOADS[name](bench, options.workloads)
            else:
                ALONE[name](bench)


if __name__ == "__main__":
    main()
