"""Gathers the notices of the libraries within the wheel, from the copies that were built in.

Usage: notices.py OUTPUT NAME=FILE...
FILE is any file of that library: in its source folder, a conda environment, or a Debian package.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

NOT_FOUND = "No notice was found on the machine that built this wheel."


def from_source(file: Path) -> list[Path]:
    """A wrap, or a source package of Debian's."""
    for folder in file.parents:
        if folder.parent.name == "subprojects" or (folder / "debian/copyright").exists():
            found = [*folder.glob("LICEN[CS]E*"), *file.parent.glob("LICEN[CS]E*")]
            return sorted(set(found)) or [folder / "COPYING"]
    return []


def from_conda(file: Path) -> list[Path]:
    """Conda leaves the notices in its package cache."""
    for prefix in file.parents:
        for record in prefix.glob("conda-meta/*.json"):
            package = json.loads(record.read_text(encoding="utf-8"))
            if file.relative_to(prefix).as_posix() in package["files"]:
                return sorted(Path(package["extracted_package_dir"], "info/licenses").rglob("*"))
    return []


def from_debian(file: Path) -> list[Path]:
    if not shutil.which("dpkg-query"):
        return []
    answer = subprocess.run(["dpkg-query", "--search", file], capture_output=True, text=True)
    if answer.returncode != 0:
        return []
    return [Path("/usr/share/doc", answer.stdout.split(":")[0], "copyright")]


def notice_of(name: str, file: Path) -> str:
    files = from_source(file) or from_conda(file) or from_debian(file)
    texts = [each.read_text("utf-8", errors="replace") for each in files if each.is_file()]
    if not texts:
        print(f"warning: no notice for {name}; do not pass this wheel on", file=sys.stderr)
    return "\n".join(texts) or NOT_FOUND


def main(output: str, *libraries: str) -> None:
    parts = ["These libraries are built into cuprobe's wheel, each under its own terms."]
    for library in libraries:
        name, file = library.split("=", 1)
        parts += [f"======== {name} ========", notice_of(name, Path(file).resolve())]
    Path(output).write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
