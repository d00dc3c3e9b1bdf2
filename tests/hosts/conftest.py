from pathlib import Path

import pytest
from harness import BUILD, FIXTURES, LINK_CUPROBE, SOURCE, fake_driver, must


def build_host(output, *flags, source=""):
    """host.c, after `source`."""
    text = f'{source}\n#include "{Path(__file__).parent}/host.c"\n'
    link = [*LINK_CUPROBE, f"-Wl,-rpath,{BUILD}/src/core", "-ldl"]
    must("cc", "-xc", "-", "-xnone", *flags, *link, "-o", output, stdin=text.encode())
    return output


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    return build_host(tmp_path_factory.mktemp("host") / "host")


@pytest.fixture
def host_with(tmp_path):
    return lambda *flags, source="": build_host(tmp_path / "host", *flags, source=source)


@pytest.fixture
def h100(tmp_path):
    return fake_driver(tmp_path / "driver")


@pytest.fixture
def library(tmp_path):
    """Builds a shared library with a fatbin for `target`, which finds `needs` beside itself."""

    def build(name, target=None, needs=(), source="", flags=()):
        if target:
            fatbin = FIXTURES / f"selection/images/{target}-13.0.fatbin"
            source += f'\n#define EMBEDDED_FATBIN "{fatbin}"\n#include "embedded_fatbin.h"\n'
        link = [f"-Wl,-soname,{name},-rpath,$ORIGIN,--no-as-needed", *needs, *flags]
        compiler = ["cc", "-shared", "-fPIC", f"-I{SOURCE}/tests/helpers", "-xc", "-", "-xnone"]
        must(*compiler, *link, "-o", tmp_path / name, stdin=source.encode())
        return tmp_path / name

    return build
