"""How other projects compile the two files."""

import shutil

import pytest
from harness import SOURCE, must

ANSWERS = SOURCE / "tests/two_files/answers.cpp"
MINGW = "x86_64-w64-mingw32-g++-posix"
PROBE_ONLY = "-DCUPROBE_PROBE_ONLY"


def warnings(names):
    return [f"-W{name}" for name in names.split()]


# The kinds of warnings that XGBoost, ggml, nvbench and hashcat turn on, all at once.
STRICT = warnings(
    """error all extra pedantic cast-align cast-qual conversion sign-conversion double-promotion
    format=2 missing-declarations missing-noreturn pointer-arith shadow strict-aliasing undef
    unused-parameter vla write-strings"""
)
C_WARNINGS = STRICT + warnings("missing-prototypes strict-prototypes")
CXX_WARNINGS = STRICT + warnings(
    "extra-semi non-virtual-dtor old-style-cast overloaded-virtual suggest-override"
)
GCC_WARNINGS = CXX_WARNINGS + warnings("duplicated-cond logical-op null-dereference")
CLANG_WARNINGS = CXX_WARNINGS + warnings(
    "gnu missing-prototypes unreachable-code-break unreachable-code-return"
)


def needs(compiler):
    return pytest.mark.skipif(not shutil.which(compiler), reason=f"{compiler} is not on PATH")


def compile_two_files(folder, output, *flags):
    must("g++", "-std=c++17", "-fPIC", *flags, "-c", folder / "cuprobe.cpp", "-o", output)
    return output
