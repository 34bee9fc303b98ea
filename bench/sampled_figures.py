"""What sampling costs, which is less than the difference between two identical runs.

So an untraced and a sampled run share one core at the same time, and meet the same machine. Each is
charged its program's processor time, and all the time that its command takes before and after that.
"""
from concurrent.futures import ThreadPoolExecutor
from statistics import geometric_mean, median
from typing import Sequence

from measure import SAMPLE, Bench, Command, Tool, print_table
from programs import Workload


def charged_seconds(bench: Bench, tool: Tool, command: Command) -> float:
    own = bench.apart()
    run = own.run(own.under(tool, command, *SAMPLE))
    elapsed_ns, processor_ns = map(int, run.output.split()[-2:])
    return run.seconds + (processor_ns - elapsed_ns) / 1e9


def measure_pair(bench: Bench, command: Command) -> Sequence[float]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda tool: charged_seconds(bench, tool, command),
                             (Tool.NONE, Tool.HEAPLEDGER)))


def sampled(bench: Bench, workloads: Sequence[Workload]) -> None:
    rows, real = [], []
    for workload in workloads:
        command = [bench.program("pinned"), *workload.command(bench)]
        pairs = [measure_pair(bench, command) for _ in range(bench.rounds)]
        ratios = [traced / plain for plain, traced in pairs]
        rows.append([workload.name, f"{median(plain for plain, _ in pairs):.2f} s",
                     *(f"{ratio:.3f}x" for ratio in (median(ratios), min(ratios), max(ratios)))])
        if workload.real:
            real.append(median(ratios))
    if len(real) > 1:
        rows.append([f"geometric mean of {len(real)} real programs", "",
                     f"{geometric_mean(real):.3f}x", "", ""])
    print_table(f"Time with `{' '.join(SAMPLE)}`",
                ["workload", "untraced", "sampled, median", "lowest", "highest"], rows)
