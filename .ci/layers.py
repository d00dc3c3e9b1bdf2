"""Checks which part of the source may use which. Usage: layers.py [ROOT]

docs/architecture.md explains the layers.
"""

import functools
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include from itself and from the rows above its own, within its house.
LAYERS = {
    "core": [
        "base",
        "nvidia",
        "os",
        "binary",
        "ldso",
        "driver compat",
        "process",
        "doctor",
        "json",
        "capi",
    ],
    "tool": [
        "os console watch",
        "unpack",
        "base",
        "facts",
        "frameworks",
        "inventory rules",
        "advice baseline run",
        "present",
        "engine",
        "capi cli",
        "python",
    ],
}

# The watcher is loaded into other programs, and so uses nothing else of ours.
STANDS_ALONE = "tool/watch"

# These work on facts alone. Not even through another header may they see what reads the machine.
PURE_FOLDERS = ("tool/facts", "tool/frameworks", "tool/rules", "tool/advice", "tool/present")
READERS = ("core/os/", "core/process/", "tool/os/", "tool/inventory/", "fstream", "filesystem")

# The second library's public headers, which nothing in the loader library may include.
SURVEY_HEADERS = tuple(
    f"cuprobe/{start}"
    for start in ["baseline", "check", "inputs", "package", "run.", "scan", "survey"]
)

# How the headers of other libraries begin, and the paths that may include them.
LIBRARIES = {
    "spdlog/": ("include/cuprobe/spdlog.hpp", "src/core/base/log_spdlog.cpp"),
    "nlohmann/": ("src/core/json/parser.hpp",),
    "CLI/": ("src/tool/cli/",),
    "zstd": ("src/core/binary/",),
    "lz4": ("src/core/binary/",),
    "archive": ("src/tool/unpack/",),
    "zlib.h": ("src/tool/unpack/",),
    "isa-l": ("src/tool/unpack/",),
    "cxxabi.h": ("src/core/base/",),
}

# The only places for an OS header or an #if. The watcher is preloaded into other programs, so it
# is Linux's by nature. The public headers adapt to the host's compiler.
SYSTEM_CODE = (
    "src/core/base/compiler.hpp",
    "src/core/base/platform.hpp",
    "src/core/base/log_spdlog.cpp",
    "src/core/os/",
    "src/tool/os/",
    "src/tool/console/",
    "src/tool/watch/",
    "include/cuprobe/export.",
    "include/cuprobe/runtime.h",
)

STANDARD_HEADER = re.compile(r"[a-z_]+|std(def|int|bool)\.h")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])(.+?)[>"]')
CONDITION = re.compile(r"\s*#\s*(if|elif)")
# Include guards, the language, and the build's options, none of which depends on the system.
PLAIN_CONDITION = re.compile(r"#ifn?def CUPROBE_\w+|#if.*__cplusplus")


def folder_of(path: str) -> str:
    """A subfolder counts as a folder of its own."""
    return posixpath.dirname(path)


def row_of(folder: str) -> int | None:
    house, _, name = folder.partition("/")
    rows = [number for number, row in enumerate(LAYERS.get(house, [])) if name in row.split()]
    return rows[0] if rows else None


def may_include(user: str, header: str) -> bool:
    """Both are paths under src."""
    folder, other = folder_of(user), folder_of(header)
    is_same_house = user.split("/")[0] == header.split("/")[0]
    if folder == other:
        return True
    if folder.endswith("/unity"):
        return is_same_house
    if folder == STANDS_ALONE:
        return False
    if user.startswith("tool/") and not is_same_house:
        return True
    above, own = row_of(other), row_of(folder)
    return is_same_house and above is not None and own is not None and above < own


def fault_in_quoted(root: Path, file: str, name: str) -> str:
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(file), name))
    header = beside if (root / beside).exists() else f"src/{name}"
    if not (root / header).exists():
        return fault_in_angled(root, file, name)
    if not file.startswith("src/"):
        return "a public header includes a private one" if header.startswith("src/") else ""
    if may_include(file.removeprefix("src/"), header.removeprefix("src/")):
        return ""
    return f"its layer may not include {header}"


def fault_in_angled(root: Path, file: str, name: str) -> str:
    if name.startswith(SURVEY_HEADERS):
        if file.startswith("src/tool/") or file.removeprefix("include/").startswith(SURVEY_HEADERS):
            return ""
        return f"the loader library may not include {name}"
    if name.startswith("cuprobe/") or STANDARD_HEADER.fullmatch(name):
        return ""
    for start, users in LIBRARIES.items():
        if name.startswith(start):
            return "" if file.startswith(users) else f"{name} belongs in {' or '.join(users)}"
    return "" if file.startswith(SYSTEM_CODE) else f"{name} belongs in an os folder"


def fault_in_line(root: Path, file: str, line: str) -> str:
    if include := INCLUDE.match(line):
        judge = fault_in_quoted if include[1] == '"' else fault_in_angled
        return judge(root, file, include[2])
    if CONDITION.match(line) and not PLAIN_CONDITION.match(line):
        return "" if file.startswith(SYSTEM_CODE) else "an #if belongs in an os folder"
    return ""


def faults_in_python(root: Path) -> Iterator[str]:
    declared = "".join(header.read_text() for header in (root / "include/cuprobe").glob("*.h"))
    public = {*re.findall(r"cuprobe_\w+", declared), "cuprobe_main"}
    for path in sorted((root / "src/tool/python").rglob("*.py")):
        for name in sorted(set(re.findall(r"\bcuprobe_\w+", path.read_text())) - public):
            yield f"{path.relative_to(root)}: {name} is not in the C API"


def has_layer(path: str) -> bool:
    folder = folder_of(path)
    return row_of(folder) is not None or folder in ("core/unity", "tool/unity")


@functools.cache
def includes_of(root: Path, name: str) -> frozenset[str]:
    path = root / "src" / name
    lines = path.read_text().splitlines() if path.is_file() else []
    return frozenset(include[2] for line in lines if (include := INCLUDE.match(line)))


def all_includes_of(root: Path, name: str) -> set[str]:
    """What a file under src includes, by itself or through the private headers."""
    found: set[str] = set()
    waiting = [name]
    while waiting:
        new = includes_of(root, waiting.pop()) - found
        found |= new
        waiting += new
    return found


def faults_in_file(root: Path, file: str) -> Iterator[str]:
    name = file.removeprefix("src/")
    lines = (root / file).read_text().splitlines()
    if file.startswith("src/") and not has_layer(name):
        yield f"{file}: give its folder a layer in .ci/layers.py"
    if not lines or not lines[0].startswith(("//", "/*")):
        yield f"{file}: open it with a comment that states its job"
    for number, line in enumerate(lines, start=1):
        if fault := fault_in_line(root, file, line):
            yield f"{file}:{number}: {fault}"
    for header in sorted(all_includes_of(root, name)):
        if name in all_includes_of(root, header):
            yield f"{file}: it and {header} include each other"
        if folder_of(name) in PURE_FOLDERS and header.startswith(READERS):
            yield f"{file}: it works on facts alone, and may not reach {header}"


def faults(root: Path) -> Iterator[str]:
    for path in sorted([*(root / "src").rglob("*"), *(root / "include").rglob("*")]):
        if path.suffix in (".c", ".h", ".cpp", ".hpp", ".inc"):
            yield from faults_in_file(root, path.relative_to(root).as_posix())
    yield from faults_in_python(root)


if __name__ == "__main__":
    top = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1]
    sys.exit("\n".join(faults(top)) or 0)
