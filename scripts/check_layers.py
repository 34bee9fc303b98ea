"""Checks that files of src/ include only what the table in docs/architecture.md allows."""
import re
import sys
from pathlib import Path
from typing import Dict, Iterator, Set

TABLE = Path(__file__).resolve().parents[1] / "docs/architecture.md"


def read_table() -> Dict[str, Set[str]]:
    """Maps each folder to those that it may use. A row names only folders above it."""
    allowed: Dict[str, Set[str]] = {}
    for folder, uses in re.findall(r"^\| `src/(\w+)/`.*\|(.*)\|$", TABLE.read_text(), re.MULTILINE):
        named = (allowed.keys() - {"recorder"} if uses.strip().startswith("all of")
                 else set(re.findall(r"`(\w+)`", uses)))
        allowed[folder] = {folder}.union(*(allowed[name] for name in named))
    return allowed


def offences(name: str, allowed: Dict[str, Set[str]]) -> Iterator[str]:
    folder = Path(name).parts[1]
    for number, line in enumerate(Path(name).read_text().splitlines(), 1):
        used = re.match(r'#\s*include\s*"([^/"]+)/', line)
        if used and used[1] not in allowed.get(folder, ()):
            yield f"{name}:{number}: {folder} may not use {used[1]}; see docs/architecture.md"


if __name__ == "__main__":
    table = read_table()
    sys.exit("\n".join(line for name in sys.argv[1:] for line in offences(name, table)) or 0)
