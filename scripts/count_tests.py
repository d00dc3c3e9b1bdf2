"""Says what was skipped, and counts the cases within Meson's tests. Usage: count_tests.py LOG"""

import json
import re
import sys
from pathlib import Path


def count(word: str, output: str) -> int:
    """doctest and pytest both end with a line that holds "N passed" and "N failed"."""
    summaries = re.findall(r"^\[doctest\] test cases:.*|^\d+ \w+.* in [\d.]+s.*", output, re.M)
    return sum(int(number) for line in summaries for number in re.findall(rf"(\d+) {word}", line))


def main(log: Path) -> None:
    passed = failed = 0
    for test in map(json.loads, log.read_text().splitlines()):
        output = test["stdout"]
        for reason in sorted(set(re.findall(r"^SKIPPED (?:\[\d+\] \S+ )?(.*)", output, re.M))):
            print(f"Skipped in {test['name']}: {reason}")
        passed += count("passed", output)
        # A test that crashed has no summary.
        failed += max(count("failed", output), test["result"] not in ("OK", "SKIP"))
    print(f"{passed} passed, {failed} failed")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
