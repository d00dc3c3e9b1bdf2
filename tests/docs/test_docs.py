"""The manual's samples compile, its outputs are real, and its lists are whole."""

import re
import shlex
import sys

import pytest
from harness import (
    BUILD,
    FIND_CUPROBE,
    FIXTURES,
    LINK_CUPROBE,
    PROGRAMS,
    SOURCE,
    cuprobe,
    fake_driver,
    must,
    run,
    write,
)

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, text in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
        )
    ]


@pytest.mark.parametrize("code", blocks("cpp"))
def test_a_sample_compiles(code, tmp_path):
    if "int main" not in code:
        header = "survey" if re.search(r"::(check|scan|run|diagnose_inputs)\(", code) else "cuprobe"
        code = f"#include <cuprobe/{header}.hpp>\n#include <iostream>\nint main() {{\n{code}}}\n"
    source = write(tmp_path / "sample.cpp", code)
    libraries = [f"-L{BUILD}/src/tool", "-lcuprobe_survey", *LINK_CUPROBE]
    libraries.append(f"-iquote{SOURCE}/include/cuprobe")  # Stands in for the two files.
    must("c++", "-std=c++17", "-Wall", "-Werror", source, *libraries, "-o", tmp_path / "sample")


@pytest.mark.parametrize("session", blocks("console"))
def test_a_session_is_what_the_command_prints(session, tmp_path):
    """Among the fixture programs, on the recorded H100."""
    env = fake_driver(tmp_path)
    for step in re.split(r"^\$ cuprobe", session, flags=re.M)[1:]:
        arguments, shown = step.split("\n", 1)
        assert cuprobe(*shlex.split(arguments), cwd=PROGRAMS, env=env, exit=None).stdout == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\w\]\((?!https:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_finding_on_an_environment_is_listed():
    rules = "".join(file.read_text() for file in (SOURCE / "src/tool/rules").glob("*.cpp"))
    ids = set(re.findall(r'\{\s*"([a-z]+(?:_[a-z]+)+)",\s*(?:Sev|\w+\.sev|sees)', rules))
    listed = set(re.findall(r"`(\w+)`", (SOURCE / "docs/environments.md").read_text()))
    assert len(ids) > 10 and ids - listed == set()


def test_every_finding_is_listed():
    rules = "".join(file.read_text() for file in (SOURCE / "src/core/doctor").glob("*rules.cpp"))
    ids = set(re.findall(r'"([a-z]+(?:_[a-z]+)+)"', rules))
    listed = set(re.findall(r"`(\w+)`", (SOURCE / "docs/troubleshooting.md").read_text()))
    assert len(ids) > 30 and ids - listed == set()


@pytest.mark.parametrize("command", ["devices", "scan", "check", "doctor", "run"])
def test_every_option_is_listed(command):
    options = set(re.findall(r"--[a-z-]+", cuprobe(command, "--help").stdout))
    assert options - set(re.findall(r"--[a-z-]+", (SOURCE / "docs/cli.md").read_text())) == set()


def test_the_c_example(tmp_path):
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    must("cc", *strict, SOURCE / "examples/check.c", *LINK_CUPROBE, "-o", tmp_path / "check")
    for gpu, exit, words in [
        ("H100", 0, "native: "),
        ("T4", 1, "fails: "),
        ("?", 2, "unknown GPU"),
    ]:
        done = run(tmp_path / "check", PROGRAMS / "native", gpu, env=FIND_CUPROBE)
        assert done.returncode == exit and words in done.stdout + done.stderr


def on_an_h100(folder):
    fake_driver(folder)
    return {**FIND_CUPROBE, "CUPROBE_LIBCUDA": folder / "libcuda.so.1"}


def test_the_python_example(tmp_path):
    output = must(sys.executable, SOURCE / "examples/probe.py", env=on_an_h100(tmp_path))
    assert output == "0 NVIDIA H100 80GB HBM3 9.0\n"


def test_the_back_end_example(tmp_path):
    program = tmp_path / "choose"
    must("c++", "-std=c++17", SOURCE / "examples/choose_backend.cpp", *LINK_CUPROBE, "-o", program)
    images = FIXTURES / "selection/images"
    plugins = ["sm_80-13.0.fatbin", "sm_90-13.0.fatbin"]
    env = {"LD_LIBRARY_PATH": f"{BUILD}/src/core:{fake_driver(tmp_path)['LD_LIBRARY_PATH']}"}
    assert must(program, *plugins, env=env, cwd=images).endswith(f"Load {plugins[1]}\n")
