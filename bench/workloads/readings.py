"""readings.py DAYS: pandas parses each day's readings of some meters, and sums them up by hour."""
import io
import sys
from importlib import import_module

pandas = import_module("pandas")


def busiest_hour(day: int) -> int:
    lines = (f"meter-{second % 97},{second},{(second * 31 + day) % 1009 / 10}"
             for second in range(0, 86400, 2))
    table = pandas.read_csv(io.StringIO("\n".join(lines)), names=["meter", "second", "watts"])
    table["hour"] = table["second"] // 3600
    hours = table.pivot_table("watts", index="hour", columns="meter", aggfunc="median")
    return int(hours.rolling(3, min_periods=1).mean().sum(axis=1).idxmax())


print(sum(busiest_hour(day) for day in range(int(sys.argv[1]))))
