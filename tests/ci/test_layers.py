"""The check of the layers finds each kind of fault that is planted in a copy of the source."""

import shutil
import sys

import pytest
from harness import SOURCE, run, write


def faults(root):
    return run(sys.executable, SOURCE / ".ci/layers.py", root).stderr


@pytest.fixture
def copy(tmp_path):
    for folder in ["src", "include"]:
        shutil.copytree(SOURCE / folder, tmp_path / folder)
    return tmp_path


def test_the_source_keeps_to_its_layers():
    done = run(sys.executable, SOURCE / ".ci/layers.py")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("file", "line", "words"),
    [
        ("src/core/binary/planted.cpp", '#include "core/compat/units.hpp"', "may not include"),
        ("src/core/compat/planted.cpp", '#include "core/driver/probe.hpp"', "may not include"),
        ("src/tool/rules/planted.cpp", '#include "tool/present/page.hpp"', "may not include"),
        ("src/tool/rules/planted.cpp", '#include "core/os/files.hpp"', "facts alone"),
        ("src/tool/rules/planted.cpp", '#include "core/doctor/facts.hpp"', "facts alone"),
        ("src/tool/advice/planted.cpp", "#include <filesystem>", "facts alone"),
        ("src/tool/rules/planted.hpp", '#include "tool/rules/planted.hpp"', "include each other"),
        ("src/tool/rules/planted.cpp", "int undocumented;", "states its job"),
        ("src/tool/watch/planted.cpp", '#include "core/base/text.hpp"', "may not include"),
        ("src/core/json/planted.cpp", '#include "tool/unpack/zip.hpp"', "may not include"),
        ("src/tool/inventory/planted.cpp", '#include "tool/rules/verdicts.hpp"', "may not include"),
        ("src/core/process/planted.cpp", "#include <cuprobe/check.hpp>", "loader library"),
        ("src/tool/rules/planted.cpp", "#include <unistd.h>", "belongs in an os folder"),
        ("src/tool/rules/planted.cpp", '#include "unistd.h"', "belongs in an os folder"),
        ("src/tool/rules/planted.cpp", "#  ifdef _WIN32", "belongs in an os folder"),
        ("src/core/process/planted.cpp", "#include <archive.h>", "belongs in src/tool/unpack"),
        ("include/cuprobe/planted.hpp", "#include <spdlog/logger.h>", "belongs in include"),
        ("src/tool/python/cuprobe/planted.py", "library().cuprobe_secret()", "not in the C API"),
        ("src/planted/new.cpp", "", "give its folder a layer"),
        ("src/tool/rules/planted/new.cpp", "", "give its folder a layer"),
    ],
)
def test_a_planted_fault_is_found(copy, file, line, words):
    write(copy / file, line)
    assert [each for each in faults(copy).splitlines() if "planted" in each and words in each]
