"""A folder with an environment, in which cuprobe's commands are typed into a real shell."""

import json
import subprocess
import sys

from harness import cuprobe, must
from indexes import REAL_ROOT

TOOLS = ["pip", "uv pip", "uv project"]
ADD = {"pip": ".venv/bin/python -m pip install", "uv pip": "uv pip install", "uv project": "uv add"}
INDEX_OPTION = {"pip": "--index-url ", "uv pip": "--default-index ", "uv project": "--index own="}


def causes(*arguments, **options):
    """The errors and warnings of a check, the gravest first."""
    done = cuprobe("check", *arguments, "--json", exit=None, **options)
    assert done.returncode != 2, done.stdout + done.stderr
    found = json.loads(done.stdout)["causes"]
    return [each for each in found if each["severity"] != "note"]


class Project:
    def __init__(self, folder, tool, indexes, env):
        self.folder, self.tool, self.indexes, self.env = folder, tool, indexes, env

    def type(self, line):
        """The variables that the line changes stay changed, as in a terminal."""
        dump = f"{sys.executable} -ISc 'import json, os; print(json.dumps(dict(os.environ)))'"
        line = line.replace(REAL_ROOT, self.indexes.as_uri())
        done = subprocess.run(
            ["bash", "-c", f"{{ {line}\n}} >&2 && {dump}"],
            env=self.env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{line}\n{done.stderr}"
        self.env = json.loads(done.stdout)

    def add(self, requirements, index=""):
        """From PyPI, or from the one of PyTorch's indexes that is named."""
        option = f"{INDEX_OPTION[self.tool]}{REAL_ROOT}/{index}" if index else ""
        self.type(f"{ADD[self.tool]} {requirements} {option}")
        return self

    def causes(self, gpu=None):
        """Without a GPU's name, this machine has a fake H100."""
        names = ["LD_LIBRARY_PATH", "LD_PRELOAD", "TRITON_PTXAS_PATH", "CUPROBE_LIBCUDA"]
        env = {name: self.env[name] for name in names if name in self.env}
        return causes(".venv", *(["--gpu", gpu] if gpu else []), env=env, cwd=self.folder)

    def mend(self, finding, gpu=None):
        """Takes the first advice, which must leave nothing to find and every pin met."""
        first = self.causes(gpu)[0]
        assert first["id"] == finding and first["command"], first
        self.type(first["command"])
        if self.tool == "uv project":
            self.type("uv sync")
        assert self.causes(gpu) == [], first["command"]
        self.type(".venv/bin/python -m pip check" if self.tool == "pip" else "uv pip check")
        return first

    def versions(self, *names):
        """As one string, in which "-" stands for a package that is not installed."""
        found = self.folder.glob(".venv/lib/*/site-packages/*.dist-info")
        installed = dict(each.stem.split("-") for each in found)
        return " ".join(installed.get(name.replace("-", "_"), "-") for name in names)


def make_venv(path, *options):
    must(sys.executable, "-m", "venv", *options, path)
    return next(path.glob("lib/*/site-packages"))
