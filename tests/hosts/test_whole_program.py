"""The header line of a program whose kernels are in its libraries."""

import pytest
import shapes
from harness import FIXTURES, NO_DRIVER, fake_driver, must, write


def ask(host, *libraries, env, question="line"):
    line, native, _ = must(host, question, *libraries, env=env).splitlines()
    return line[line.index("[") + 1 : -1], native == "native=1"


@pytest.mark.parametrize("question", ["line", "isolated_line"])
@pytest.mark.parametrize(
    "target, words",
    [
        ("sm_90", "compiled for sm_90"),
        ("compute_80", "WARNING: libk.so compiled for compute_80, NOT sm_90: running via PTX JIT"),
        (
            "sm_80",
            "ERROR: libk.so compiled for sm_80, NOT sm_90: kernels will fail to load; "
            "there is no PTX",
        ),
        (None, "no device code"),
    ],
)
def test_kernels_in_a_library(host, library, h100, question, target, words):
    answer = ask(host, library("libk.so", target), env=h100, question=question)
    assert answer == (words, target == "sm_90")


def test_the_line_for_a_given_machine_needs_no_cuinit(host, h100):
    assert "initialised=0" in must(host, "isolated_line", env=h100)
    assert "initialised=1" in must(host, "line", env=h100)


def test_the_worst_module_comes_first_and_the_others_are_named(host, library, h100):
    targets = {"libjit.so": "compute_80", "libbad.so": "sm_80", "libgood.so": "sm_90"}
    libraries = [library(name, target) for name, target in targets.items()]
    words, native = ask(host, *libraries, env=h100)
    assert words.startswith("ERROR: libbad.so") and words.endswith("; see also libjit.so")
    assert not native
    assert ask(host, *libraries, env=NO_DRIVER) == ("compiled for sm_80, sm_90, compute_80", False)


def test_a_fatbin_that_a_library_hands_to_the_driver_itself(host, library, h100, tmp_path):
    data = (FIXTURES / "selection/images/compute_80-13.0.fatbin").read_bytes()
    source = f"const unsigned char code[] = {{{','.join(map(str, data))}}};"
    loose = library("libloose.so", source=source, needs=[tmp_path / "driver/libcuda.so.1"])
    assert ask(host, loose, env=h100)[0].startswith("WARNING: libloose.so")


def test_a_library_whose_file_is_gone(host, library, h100, tmp_path):
    remove = f'int unlink(const char*); __attribute__((constructor)) void f(void) {{ unlink("{tmp_path}/libk.so"); }}'  # noqa: E501
    assert ask(host, library("libk.so", "sm_80", source=remove), env=h100)[0].startswith("ERROR")


@pytest.mark.parametrize("name", ["libnvrtc_kernels.so", "libnvidia-ops.so", "libcudart-ops.so"])
def test_a_name_that_only_starts_like_nvidias(host, library, h100, name):
    assert ask(host, library(name, "sm_80"), env=h100)[0].startswith(f"ERROR: {name}")


def test_libraries_in_memory_may_share_a_name(host_with, library, h100):
    source = f"""#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <fcntl.h>
        #include <stdio.h>
        #include <sys/mman.h>
        #include <sys/sendfile.h>
        static void load(const char* file) {{
          char path[40];
          int copy = memfd_create("plugin", 0);
          sendfile(copy, open(file, O_RDONLY), NULL, 1 << 30);
          sprintf(path, "/proc/self/fd/%d", copy);
          dlopen(path, RTLD_NOW);
        }}
        __attribute__((constructor)) void start(void) {{
          load("{library("liba.so", "sm_80")}");
          load("{library("libb.so", "sm_90")}");
        }}"""
    assert ask(host_with(source=source), env=h100)[0].startswith("ERROR: memfd:plugin")


def test_a_thread_that_stays_in_the_loaders_list_blocks_nothing(host_with, h100):
    source = """#define _GNU_SOURCE
        #include <link.h>
        #include <pthread.h>
        #include <unistd.h>
        static _Atomic int is_within;
        static int stay(struct dl_phdr_info* info, size_t size, void* data) {
          for (is_within = 1;;) pause();
        }
        static void* walk(void* data) { return (void*)(long)dl_iterate_phdr(stay, NULL); }
        __attribute__((constructor)) void start(void) {
          pthread_t thread;
          alarm(60);
          pthread_create(&thread, NULL, walk, NULL);
          while (!is_within) usleep(1000);
        }"""
    host = host_with("-pthread", source=source)
    assert ask(host, env=h100, question="isolated_line")[0] == "no device code"


def test_stray_data_does_not_speak_for_one_of_nvidias(host, h100, tmp_path):
    cusparse = shapes.library(*["sm_100 sm_120"] * 50, loose=("sm_90",))
    assert not ask(host, write(tmp_path / "libcusparse.so.12", cusparse), env=h100)[1]


def test_nvidias_libraries_are_named_only_where_they_do_not_serve(host, library, h100, tmp_path):
    def containers(*targets):
        files = [FIXTURES / f"selection/images/{target}-13.0.fatbin" for target in targets]
        lines = "".join(rf".balign 8\n.incbin \"{file}\"\n" for file in files)
        return rf'__asm__(".pushsection .nv_fatbin, \"a\"\n{lines}.popsection");'

    own = library("libk.so", "sm_90")
    cublas = library("libcublas.so.13", source=containers("sm_80", "compute_80", "sm_90"))
    optional = library("libcusparseLt.so.0", "sm_100")
    driver_part = library("libnvidia-gpucomp.so.580.1", "sm_75")
    assert ask(host, own, cublas, optional, driver_part, env=h100) == ("compiled for sm_90", True)
    assert ask(host, cublas, env=h100) == ("no device code of its own", False)

    words, native = ask(host, own, library("libcudnn.so.9", "sm_80"), env=h100)
    assert words.startswith("ERROR: libcudnn.so.9") and not native

    b200 = fake_driver(tmp_path / "b200", [{"attributes": {"75": 10, "76": 0}}])
    words, native = ask(host, cublas, env=b200)
    assert "libcublas.so.13" in words and " --" not in words and not native
