"""Reads the records, builds an environment of stubs from them, and runs a scenario in it."""

import csv
import functools
import json
import os
import shlex
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("CUPROBE_BUILD_DIR", HERE.parents[1] / "build")).resolve()
REPLAY = BUILD / "tests/environments/replay"
PYTHON = "3.11"
SITE = f"lib/python{PYTHON}/site-packages"
# That of a shared library for x86-64, with no segments and no sections.
ELF_HEADER = b"\x7fELF\2\1\1" + struct.pack("<9xHHI24xIH10x", 3, 62, 1, 0, 64)


def table(name):
    with open(HERE / name) as file:
        return {r["name"]: r for r in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)}


ENVIRONMENTS = table("environments.tsv")
SCENARIOS = table("scenarios.tsv")


@dataclass
class File:
    listed_size: str
    outline: list[str] = field(default_factory=list)  # Empty where it is another package's.

    def value(self, key):
        values = (line.partition(" ") for line in self.outline)
        return next((rest for first, _, rest in values if first == key), None)


@dataclass
class Package:
    metadata: str  # The name of its .dist-info, or of its file in conda-meta.
    name: str
    version: str
    requires: list[str] = field(default_factory=list)
    files: dict[str, File] = field(default_factory=dict)

    @property
    def is_conda(self):
        return self.metadata.endswith(".json")


def parse_packages(text):
    found = {}
    for line in text.splitlines():
        key, _, rest = line.partition(" ")
        if key == "package":
            record, *fields = rest.split()
            package = found[record] = Package(*fields)
        elif key == "requires":
            package.requires.append(rest)
        elif key == "file":
            size, path = rest.split(" ", 1)
            file = package.files[path] = File(size)
        else:
            file.outline.append(line.strip())
    return found


@functools.cache
def packages():
    return parse_packages("".join(p.read_text() for p in sorted(HERE.glob("packages/*.txt"))))


def list_of(environment):
    return HERE / "installed" / f"{environment}.txt"


def installed_in(environment):
    """Each record's name with its marks: "requested", and the paths of files that are gone."""
    lines = map(str.split, list_of(environment).read_text().splitlines())
    return {record: marks for record, *marks in lines}


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_metadata(package, is_requested, prefix, installer):
    if package.is_conda:
        facts = {"name": package.name, "version": package.version, "depends": package.requires}
        facts |= {"files": list(package.files), "requested_spec": package.name * is_requested}
        return write(prefix / "conda-meta" / package.metadata, json.dumps(facts))
    folder = prefix / SITE / package.metadata
    fields = [f"Name: {package.name}", f"Version: {package.version}"]
    fields += [f"Requires-Dist: {each}" for each in package.requires]
    rows = [f"{path},,{file.listed_size}" for path, file in package.files.items()]
    write(folder / "METADATA", "\n".join(fields))
    write(folder / "RECORD", "\n".join([*rows, f"{package.metadata}/RECORD,,"]))
    write(folder / "INSTALLER", installer)
    if is_requested:
        write(folder / "REQUESTED")


def write_stub(path, file, is_listed_twice):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if target := file.value("link"):
        path.symlink_to(target)
    elif stated := file.value("states"):
        write(path, "cuda = '{}'\n('cudnn_version', '{}')\n".format(*stated.split()))
    else:
        path.write_bytes(ELF_HEADER + "\n".join([*file.outline, "end\n"]).encode())
        # Only its size tells which of two packages wrote a file.
        if is_listed_twice and file.listed_size.isdigit():
            os.truncate(path, max(int(file.listed_size), path.stat().st_size))


def rebuild(environment, prefix):
    installer = ENVIRONMENTS[environment]["installer"]
    write(prefix / "bin/python")
    if installer == "micromamba":
        write(prefix / "conda-meta/history", "# cmd: micromamba create -p env\n")
    else:
        settings = f"version = {PYTHON}\ninclude-system-site-packages = false\n"
        write(prefix / "pyvenv.cfg", settings + "uv = 1\n" * (installer == "uv"))
    listed = set()
    for record, marks in installed_in(environment).items():
        package = packages()[record]
        write_metadata(package, "requested" in marks, prefix, installer)
        if package.name == "pip":
            write(prefix / SITE / "pip/__init__.py")
        for name, file in package.files.items():
            path = (prefix if package.is_conda else prefix / SITE) / name
            if file.outline and name not in marks:
                write_stub(path, file, path in listed)
            listed.add(path)


def expected_of(scenario):
    return HERE / "expected" / f"{scenario}.txt"


def run(program, scenario, prefix, *more):
    """No variable is passed on but the scenario's own, so that the shell decides nothing."""
    row = SCENARIOS[scenario]
    variables = row["variables"].replace("$SITE", str(prefix / SITE)).split()
    kept = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    return subprocess.run(
        [program, "check", prefix.name, *shlex.split(row["options"]), *more],
        cwd=prefix.parent,
        env=kept | dict(each.split("=", 1) for each in variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def transcript(program, scenario, prefix):
    row, done = SCENARIOS[scenario], run(program, scenario, prefix)
    command = f"{row['variables']} cuprobe check {prefix.name} {row['options']}".strip()
    text = done.stdout.replace(str(prefix.parent.resolve()), "/project")
    return f"$ {command}\n{text}[exit {done.returncode}]\n"
