"""Runs the samples of a page in order, and gives the page with what they printed.

CONTRIBUTING.md describes the kinds of sample, under "The manual".
"""

import functools
import re
import subprocess
from dataclasses import dataclass

from harness import BUILD, NVCC, SOURCE, must, write
from project import Project

PAGES = [*sorted(SOURCE.glob("*.md")), *sorted((SOURCE / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w+)\n(.*?)^```$", re.S | re.M)
SEPARATOR = "--- the next command ---\n"
# What the samples print depends on the toolkit that builds them.
TOOLKIT = "release 13.0"

CPP_START = "#include <cuprobe/survey.hpp>\n#include <iostream>\n"
C_START = "#include <cuprobe/survey.h>\n#include <stdio.h>\n"


@dataclass
class Block:
    mark: str  # The HTML comment above it.
    language: str
    text: str
    span: tuple[int, int]  # Of the text within the page.


def blocks_of(page):
    found = BLOCK.finditer(page.read_text())
    return [Block(each[1] or "", each[2], each[3], each.span(3)) for each in found]


def marked(page, mark):
    (block,) = [each for each in blocks_of(SOURCE / page) if each.mark == mark]
    return block.text


@functools.cache
def has_toolkit():
    return bool(NVCC) and TOOLKIT in must(NVCC, "--version")


def shell(project, script, *options, **variables):
    return subprocess.run(
        ["bash", *options, "-c", script],
        cwd=project.folder,
        env={**project.variables, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def output_of(project, script):
    done = shell(project, script, "-e")
    assert done.returncode == 0, f"{script}\n{done.stdout}"
    return project.as_shown(done.stdout)


def run_session(project, text):
    """One shell runs all the commands, so that `echo $?` works."""
    commands = re.findall(r"^\$ ((?:.*\\\n)*.*)\n", text, re.M)
    between = f"\nstatus=$?; printf %s '{SEPARATOR}'; (exit $status)\n"
    outputs = project.as_shown(shell(project, between.join(commands)).stdout).split(SEPARATOR)
    assert len(outputs) == len(commands), outputs
    return "".join(f"$ {command}\n{output}" for command, output in zip(commands, outputs))


def run_program(project, block):
    if block.language == "python":
        write(project.folder / "sample.py", block.text)
        return output_of(project, "python sample.py")
    is_c = block.language == "c"
    compiler = "cc -std=c99" if is_c else "c++ -std=c++17"
    start = C_START if is_c else CPP_START
    source = write(
        project.top / f"sample.{block.language}", f"{start}int main() {{\n{block.text}}}\n"
    )
    folder = BUILD / "src/tool"
    flags = f"-Wall -Werror -I{SOURCE}/include -L{folder} -Wl,-rpath,{folder} -lcuprobe_survey"
    return output_of(project, f"{compiler} {source} {flags} -o sample && ./sample")


def rewritten(page):
    """The page's text, and whether all of its samples could be run here."""
    text, project = page.read_text(), Project()
    changes, printed, is_whole = [], None, True
    for block in blocks_of(page):
        kind, _, name = block.mark.partition(": ")
        if kind == "file":
            write(project.folder / name, block.text)
        elif kind == "output":
            changes.append((block.span, printed))
        elif kind == "tested by":
            assert (SOURCE / name.split("::")[0]).exists(), name
        elif kind == "not a sample":
            continue
        elif re.search(r"^(\$ )?nvcc ", block.text, re.M) and not has_toolkit():
            is_whole = False
            break
        elif block.language == "console":
            changes.append((block.span, run_session(project, block.text)))
        elif block.language == "sh":
            output_of(project, block.text)
        else:
            assert block.language in ("c", "cpp", "python"), f"nothing runs this:\n{block.text}"
            printed = run_program(project, block)
    for (start, end), new in reversed(changes):
        text = text[:start] + new + text[end:]
    return text, is_whole
