"""What the tests of environments share."""

import pytest
from harness import fake_driver, must, write
from stand_ins import library


@pytest.fixture
def no_search_path(monkeypatch):
    for name in ["LD_LIBRARY_PATH", "LD_PRELOAD", "TRITON_PTXAS_PATH"]:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def lib(tmp_path):
    """Builds a library in a folder of its own."""
    folders = (tmp_path / f"built{number}" for number in range(1000))
    return lambda name, *flags, **parts: library(next(folders) / name, *flags, **parts)


@pytest.fixture
def venv(tmp_path):
    return write(tmp_path / "venv/pyvenv.cfg").parent


@pytest.fixture
def here(tmp_path):
    """The variables for a machine with an H100, with these folders on its library path."""
    driver = fake_driver(tmp_path / "driver")["LD_LIBRARY_PATH"]
    return lambda *folders: {"LD_LIBRARY_PATH": ":".join(map(str, [*folders, driver]))}


@pytest.fixture(scope="module")
def cgroup(tmp_path_factory):
    """Stands in for a device cgroup: EPERM for each path that contains $DENIED."""
    source = b"""
        #include <errno.h>
        #include <fcntl.h>
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        int access(const char* path, int mode) {
          if (!strstr(path, getenv("DENIED"))) return faccessat(AT_FDCWD, path, mode, 0);
          errno = EPERM;
          return -1;
        }"""
    library = tmp_path_factory.mktemp("cgroup") / "deny.so"
    must("cc", "-shared", "-fPIC", "-xc", "-", "-o", library, stdin=source)
    return {"LD_PRELOAD": library}
