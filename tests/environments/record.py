#!/usr/bin/env python3
"""Records each environment in environments.tsv that has no list yet, and renews the expected texts.

usage: record.py [FOLDER_FOR_INSTALLS]

Build the tests first. To record an environment again, delete its list in installed/. That takes
its installer on the PATH, Python 3.11, and up to 10 GB until the environment is removed again.
"""

import csv
import difflib
import email
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from records import (
    BUILD,
    ENVIRONMENTS,
    HERE,
    PYTHON,
    REPLAY,
    SCENARIOS,
    SITE,
    File,
    Package,
    expected_of,
    installed_in,
    list_of,
    packages,
    rebuild,
    transcript,
    write,
)

SYSTEM_LIBRARY = re.compile(r" (ld-linux|lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+)\.so)\S*")
ABOUT_GPUS = re.compile(r"cuda|cu1\d|gpu|nvidia|ctk|torch|jax", re.IGNORECASE)
# The records have no names of kernels, so a replay lacks the sample that a reason may end with.
KERNEL_NAMES = re.compile(r"; missing: .*(?=\.$)", re.MULTILINE)
GPU_FACTS = ["units", "unknown", "symbols", "compiler", "states"]


def install(row, prefix):
    """Each step is a command of the installer. Variables may stand before it."""
    if row["installer"] == "micromamba":
        start, end = ["micromamba", "-y"], ["-p", prefix, f"python={PYTHON}"]
        end += ["--override-channels", "-c", "conda-forge"]
    elif row["installer"] == "uv":
        subprocess.run(["uv", "venv", "-q", "-p", PYTHON, prefix], check=True)
        start, end = ["uv", "pip"], ["-p", prefix]
    else:
        subprocess.run([f"python{PYTHON}", "-m", "venv", prefix], check=True)
        start, end = [prefix / "bin/python", "-m", "pip"], []
    for words in map(str.split, row["steps"].split(";")):
        variables = dict(word.split("=") for word in words if re.match(r"[A-Z_]+=", word))
        command = [*start, *words[len(variables) :], "-q", *end]
        subprocess.run(command, env=os.environ | variables, check=True)


def read_outlines(prefix):
    """By identity(). Of a folder's kernels in files of their own, one of each kind is kept."""
    outlines, kinds = {}, set()
    text = subprocess.check_output([REPLAY, "outline", prefix], text=True)
    for block in re.split(r"^file ", text, flags=re.MULTILINE)[1:]:
        path, *lines = (line.strip() for line in block.splitlines())
        lines = [SYSTEM_LIBRARY.sub("", x) if x.startswith("needs") else x for x in lines]
        kind = (Path(path).parent, re.sub(r",bytes=\d+", "", "".join(lines)))
        if lines[0] not in ("format cubin", "format ptx") or kind not in kinds:
            outlines[Path(path).resolve()] = [line for line in lines if line != "needs"]
        kinds.add(kind)
    # The command reads hard links under one name. A member of an archive has no file to stand in.
    return {identity(path): lines for path, lines in outlines.items() if path.exists()}


def identity(path):
    return path.stat().st_ino if path.exists() else None


def is_for_gpus(package):
    return any(file.value(key) for file in package.files.values() for key in GPU_FACTS)


def conda_packages(prefix):
    for path in sorted(prefix.glob("conda-meta/*.json")):
        facts = json.loads(path.read_text())
        package = Package(path.name, facts["name"], facts["version"], facts["depends"])
        is_requested = facts.get("requested_spec") not in (None, "", "None")
        yield package, dict.fromkeys(facts["files"], "-"), is_requested


def python_packages(prefix):
    for folder in sorted((prefix / SITE).glob("*.dist-info")):
        fields = email.message_from_bytes((folder / "METADATA").read_bytes())
        requires = fields.get_all("Requires-Dist", [])
        requires = [each for each in requires if "extra" not in each or ABOUT_GPUS.search(each)]
        rows = csv.reader((folder / "RECORD").read_text().splitlines())
        package = Package(folder.name, fields["Name"], fields["Version"], requires)
        yield package, {row[0]: row[2] or "-" for row in rows}, (folder / "REQUESTED").exists()


def add_files(package, sizes, root, outlines):
    """Adds the binaries, and returns those that are gone or that another package wrote over."""
    lost = []
    for name, size in sorted(sizes.items()):
        path = root / name
        outline = outlines.get(identity(path))
        if not outline and (path.exists() or not re.search(r"\.so(\.\d+)*$", name)):
            continue
        if not outline or size not in ("-", str(path.stat().st_size)):
            lost.append(name)
            outline = []
        elif path.is_symlink():
            outline = [f"link {os.readlink(path)}"]
        package.files[name] = File(size, list(outline))
    return lost


def keep_largest_file(package):
    """One binary is enough to show that a package has some, and none for a GPU."""
    hosts = {name: file.value("host") for name, file in package.files.items()}
    sizes = {name: int(host.split()[1]) for name, host in hosts.items() if host}
    package.files = {name: package.files[name] for name in sorted(sizes, key=sizes.get)[-1:]}


def drop_inner_imports(package):
    """What the files of one package take from each other is bulky, and always there."""
    names = {file.value("soname") or Path(path).name for path, file in package.files.items()}
    own = tuple(f"imports {name} " for name in names)
    for file in package.files.values():
        file.outline = [line for line in file.outline if not line.startswith(own)]


def drop_unused_definitions(kept):
    files = [file for package in kept for file in package.files.values()]
    lines = [line.split() for file in files for line in file.outline]
    imported = {symbol for words in lines if words[0] == "imports" for symbol in words[2:]}
    for file in files:
        set_definitions(file, definitions_of(file) & imported)


def definitions_of(file):
    return set((file.value("defines") or "").split())


def set_definitions(file, symbols):
    file.outline = [line for line in file.outline if not line.startswith("defines ")]
    if symbols:
        file.outline.append(" ".join(["defines", *sorted(symbols)]))


def merge(package, known):
    """Another environment may import more of its symbols, or have files that are lost in this."""
    for name, old in known.files.items():
        new = package.files.setdefault(name, old)
        new.outline = new.outline or old.outline
        set_definitions(new, definitions_of(old) | definitions_of(new))


def record(environment, prefix):
    """Adds its packages to the records, and returns its list."""
    outlines, lines, carriers = read_outlines(prefix), [], {}
    installed = [*conda_packages(prefix), *python_packages(prefix)]
    claims = Counter(path for _, sizes, _ in installed for path in sizes)
    for package, sizes, is_requested in installed:
        name = package.metadata.rpartition(".")[0]
        root = prefix if package.is_conda else prefix / SITE
        lost = add_files(package, sizes, root, outlines)
        drop_inner_imports(package)
        metadata = f"{SITE}/{package.metadata}/METADATA"
        if carrier := carriers.get(metadata):
            # The files of a distribution that a conda package carries are recorded with that one.
            name, lost, carried = f"{carrier}/{name}", [], packages()[carrier].files
            carried[metadata] = File("-")
            kept = [n for n in package.files if f"{SITE}/{n}" in carried or not (root / n).exists()]
            package.files = {each: File(sizes[each]) for each in kept}
        elif not (lost or is_for_gpus(package) or any(claims[n] > 1 for n in package.files)):
            keep_largest_file(package)
        if package.is_conda:
            carriers |= dict.fromkeys(sizes, name)
        if name in packages():
            merge(package, packages()[name])
        packages()[name] = package
        lines.append((not lost, " ".join([name, *["requested"] * is_requested, *lost])))
    # A package that was written over comes first, as it did when it was installed.
    return "".join(line + "\n" for _, line in sorted(lines))


def text_of(name, package):
    lines = [f"package {name} {package.metadata} {package.name} {package.version}"]
    lines += [f"requires {each}" for each in package.requires]
    for path, file in package.files.items():
        lines += [f"file {file.listed_size} {path}", *(f"  {line}" for line in file.outline)]
    return "".join(line + "\n" for line in lines)


def save_packages():
    """Those with facts about GPUs get a file each, and those that no list names are dropped."""
    used = {name for each in ENVIRONMENTS if list_of(each).exists() for name in installed_in(each)}
    drop_unused_definitions([packages()[name] for name in used])
    texts = {}
    for name in sorted(used):
        file = name if is_for_gpus(packages()[name]) else "others"
        texts[file] = texts.get(file, "") + text_of(name, packages()[name])
    for old in HERE.glob("packages/*.txt"):
        old.unlink()
    for file, text in texts.items():
        write(HERE / "packages" / f"{file}.txt", text)


def transcripts(program, environment, prefix):
    names = [name for name, row in SCENARIOS.items() if row["environment"] == environment]
    return {name: transcript(program, name, prefix) for name in names}


def replayed(environment):
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder).resolve() / "env"
        rebuild(environment, prefix)
        return transcripts(REPLAY, environment, prefix)


def record_and_verify(environment, installs):
    prefix = Path(installs).resolve() / environment / "env"
    shutil.rmtree(prefix.parent, ignore_errors=True)
    install(ENVIRONMENTS[environment], prefix)
    write(list_of(environment), record(environment, prefix))
    save_packages()
    real = "".join(transcripts(BUILD / "src/tool/cli/cuprobe", environment, prefix).values())
    texts = replayed(environment)
    replay = "".join(texts.values())
    if replay != KERNEL_NAMES.sub("", real):
        list_of(environment).unlink()
        diff = difflib.unified_diff(real.splitlines(), replay.splitlines(), "real", "replay")
        sys.exit("\n".join([f"{prefix} and its record get different texts", *diff]))
    shutil.rmtree(prefix.parent)
    return texts


INSTALLS = f"{tempfile.gettempdir()}/cuprobe-environments"


def main(installs=INSTALLS):
    known = {each: replayed(each) for each in ENVIRONMENTS if list_of(each).exists()}
    for environment in ENVIRONMENTS:
        if environment not in known:
            known[environment] = record_and_verify(environment, installs)
    save_packages()
    shutil.rmtree(HERE / "expected", ignore_errors=True)
    for environment in ENVIRONMENTS:
        texts = replayed(environment)
        if texts != known[environment]:
            sys.exit(f"another environment has changed the records that {environment} shares")
        for scenario, text in texts.items():
            write(expected_of(scenario), text)


if __name__ == "__main__":
    main(*sys.argv[1:])
