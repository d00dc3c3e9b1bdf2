"""The module runs in a new interpreter for each test, laid out as its wheel installs it."""

import shutil
import sys
import textwrap

import pytest
from harness import BUILD, NO_DRIVER, SOURCE, must, run


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python") / "venv"
    must(sys.executable, "-m", "venv", "--without-pip", folder)
    (site,) = folder.glob("lib/*/site-packages")
    shutil.copytree(SOURCE / "src/tool/python/cuprobe", site / "cuprobe")
    (site / ".cuprobe.mesonpy.libs").mkdir()
    (library,) = BUILD.glob("src/tool/python/libcuprobe-*.so")
    (site / ".cuprobe.mesonpy.libs" / library.name).symlink_to(library)
    return folder


@pytest.fixture
def python(environment):
    """Runs code that has `cuprobe` and `sys`, and returns what it prints. It may not use stderr."""

    def run_code(code, *arguments, env=NO_DRIVER, cwd=None):
        code = "import sys, cuprobe\n" + textwrap.dedent(code)
        done = run(environment / "bin/python", "-c", code, *arguments, env=env, cwd=cwd)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
        return done.stdout.strip()

    return run_code
