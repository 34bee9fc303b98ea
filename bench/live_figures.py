"""What it costs to record or attach to a server, and to watch it."""
import os
import pty
import re
import select
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from itertools import product
from operator import truediv
from pathlib import Path
from statistics import geometric_mean, median
from typing import Dict, Iterator, List, Tuple

from measure import SAMPLE, Bench, Command, Tool, print_table

WAYS = ("untraced", "exact", "sampled", "heaptrack")
BURSTS_PER_ROUND = 8


def recorded(bench: Bench, way: str, command: Command) -> Command:
    tool = {"untraced": Tool.NONE, "heaptrack": Tool.HEAPTRACK}.get(way, Tool.HEAPLEDGER)
    return bench.under(tool, command, *(SAMPLE if way == "sampled" else ()))


@contextmanager
def redis_server(bench: Bench, way: str) -> Iterator[Tuple[int, Command]]:
    """Yields the pid of what was started, and a client's options for reaching the server."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    address = ["-h", "127.0.0.1", "-p", port]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with subprocess.Popen(recorded(bench, way, command), cwd=bench.scratch, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        assert server.stdout
        if not any("Ready to accept" in line for line in server.stdout):
            sys.exit(f"redis-server did not start ({way})")
        try:
            yield server.pid, address
        finally:
            subprocess.run(["redis-cli", *address, "shutdown", "nosave"], check=True)
            server.communicate()


def redis_load(address: Command, requests: int, pipeline: int) -> Command:
    return ["redis-benchmark", *address, "--csv", "-t", "set,get,lpush,lpop,hset", "-r", "100000",
            "-n", str(requests), "-P", str(pipeline)]


def throughput(bench: Bench, address: Command, pipeline: int) -> float:
    requests = bench.scaled(3000 if pipeline == 1 else 32000)
    lines = bench.run(redis_load(address, requests, pipeline)).output.splitlines()
    return geometric_mean(float(line.split(",")[1].strip('"')) for line in lines[1:])


def redis(bench: Bench) -> None:
    """The servers run side by side and get short bursts in turn, since a machine's speed can change
    by more than the cost that is measured."""
    rows = []
    with ExitStack() as servers:
        addresses = {}
        for way in WAYS:
            own = bench.apart()
            _, addresses[way] = servers.enter_context(redis_server(own, way))
        for pipeline in (1, 16):
            rates: Dict[str, List[float]] = {way: [] for way in WAYS}
            for _, way in product(range(BURSTS_PER_ROUND * bench.rounds), WAYS):
                rates[way].append(throughput(bench, addresses[way], pipeline))
            rows.append([str(pipeline), f"{median(rates['untraced']):,.0f}",
                         *(f"{median(map(truediv, rates[way], rates['untraced'])):.0%}"
                           for way in WAYS[1:])])
    print_table("Requests a second of redis-server, and the share kept", ["pipeline", *WAYS], rows)


def pause_ms(bench: Bench, pid: int) -> float:
    news = subprocess.run([bench.heapledger, "attach", str(pid), "--for", "10ms", "-o", os.devnull],
                          check=True, text=True, capture_output=True).stderr
    found = re.search(r"thread for ([\d.]+) (\w+);", news)
    assert found
    return float(found[1]) * {"s": 1e3, "ms": 1}[found[2]]


def attach(bench: Bench) -> None:
    with redis_server(bench, "untraced") as (pid, address):
        # It ends at the first request that fails.
        with subprocess.Popen([*redis_load(address, 20000, 1), "-l"],
                              stdout=subprocess.DEVNULL) as load:
            try:
                pauses = [pause_ms(bench, pid) for _ in range(bench.scaled(500))]
                if load.poll() is not None:
                    sys.exit("a request to redis-server failed")
            finally:
                load.kill()
    print_table("How long `attach` holds a thread of a busy redis-server",
                ["cycles", "first", "median", "longest"],
                [[str(len(pauses)),
                  *(f"{pause:.1f} ms" for pause in (pauses[0], median(pauses), max(pauses)))]])


def cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def drain(terminal: int, seconds: float) -> None:
    end = time.monotonic() + seconds
    while select.select([terminal], [], [], max(end - time.monotonic(), 0))[0]:
        os.read(terminal, 1 << 16)


def watch(bench: Bench, pid: str, seconds: float) -> List[str]:
    terminal, its_side = pty.openpty()
    with subprocess.Popen([bench.heapledger, "top", pid], stdin=its_side, stdout=its_side,
                          env={**os.environ, "TERM": "xterm"}) as viewer:
        os.close(its_side)
        select.select([terminal], [], [])
        drain(terminal, 0.3)
        first = cpu_seconds(viewer.pid)
        drain(terminal, seconds)
        share = (cpu_seconds(viewer.pid) - first) / seconds
        os.write(terminal, b"q")
    os.close(terminal)
    return [f"{first * 1000:.0f} ms", f"{share:.1%}"]


def top(bench: Bench) -> None:
    count = bench.scaled(100000)
    command = bench.under(Tool.HEAPLEDGER, [bench.program("paths"), str(count), "stay"])
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, text=True) as run:
        assert run.stdout
        figures = watch(bench, run.stdout.readline().split()[1], 20)
        run.communicate("\n")
    print_table("Processor time of `top`", ["stacks", "first screen", "of a core, afterwards"],
                [[f"{count:,}", *figures]])
