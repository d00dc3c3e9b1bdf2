#!/usr/bin/env python3
"""Runs the manual's samples, writes what they print into the pages, and draws the README's picture.

Usage: update_manual.py [PAGE...]

Run scripts/test first, since this uses its build. CUPROBE_BUILD_DIR names another one. Read the
diff afterwards: a sample that now prints an error is written down like any other.
"""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "tests/docs"), str(ROOT / "tests/helpers")]

from picture import PICTURE, drawn  # noqa: E402
from samples import PAGES, TOOLKIT, rewritten  # noqa: E402


def update(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
        print(f"Rewrote {path.relative_to(ROOT)}")


def main() -> None:
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        text, is_whole = rewritten(page)
        update(page, text)
        if not is_whole:
            print(f"Some samples of {page.relative_to(ROOT)} need nvcc of {TOOLKIT}.")
    update(PICTURE, drawn())


if __name__ == "__main__":
    main()
