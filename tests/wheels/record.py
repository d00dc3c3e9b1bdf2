#!/usr/bin/env python3
"""Records the outline of each wheel in labels.tsv that has none, and writes answers.tsv again.

usage: record.py [FOLDER_FOR_DOWNLOADS]

Build the tests first. To record a wheel again, delete its outline.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("CUPROBE_BUILD_DIR", HERE.parents[1] / "build"))
GPUS = "P100,GTX 1050,V100,T4,A100,L4,RTX 4090,H100,B200,B300,RTX 5090"
# The newest first, as pip chooses on a current system. An older wheel may be a build for the CPU.
LINUX = [f"manylinux_2_{n}" for n in range(35, 16, -1)] + [f"manylinux{n}" for n in (2014, 2010, 1)]
TAGS = {"linux": [f"{name}_x86_64" for name in LINUX], "windows": ["win_amd64"]}


def labels():
    with open(HERE / "labels.tsv") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def name_of(row):
    return f"{row['wheel']}-{row['platform']}"


def outline_of(row):
    return HERE / "outlines" / f"{name_of(row).replace('==', '-')}.txt"


def verdicts(*command):
    packages = json.loads(subprocess.run(command, capture_output=True).stdout)["packages"]
    return {package["label"]: package["verdict"] for package in packages}


def replay(row):
    return verdicts(BUILD / "tests/outline", "check", outline_of(row), GPUS, row["driver"])


def answers_table(answers):
    """`answers` has the result of replay() for each row of the labels."""
    lines = [["wheel", "driver", *GPUS.split(",")]]
    lines += [[name_of(r), r["driver"], *a.values()] for r, a in zip(labels(), answers)]
    return "".join("\t".join(line) + "\n" for line in lines)


def download(row, downloads):
    folder = downloads / name_of(row)
    if not any(folder.glob("*.whl")):
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
        pip += [f"--platform={tag}" for tag in TAGS[row["platform"]]]
        pip += ["--python-version", row["python"], "-d", folder, row["wheel"]]
        subprocess.run(pip, check=True)
    return next(folder.glob("*.whl"))


def record(row, wheel):
    outline_of(row).write_bytes(subprocess.check_output([BUILD / "tests/outline", "write", wheel]))
    check = [
        BUILD / "src/tool/cli/cuprobe",
        "check",
        wheel,
        "--gpu",
        GPUS,
        "--driver",
        row["driver"],
    ]
    if replay(row) != verdicts(*check, "--json"):
        sys.exit(f"{name_of(row)} and its outline get different verdicts")


DOWNLOADS = f"{tempfile.gettempdir()}/cuprobe-wheels"


def main(downloads=DOWNLOADS):
    for row in labels():
        if not outline_of(row).exists():
            record(row, download(row, Path(downloads)))
    (HERE / "answers.tsv").write_text(answers_table(map(replay, labels())))


if __name__ == "__main__":
    main(*sys.argv[1:])
