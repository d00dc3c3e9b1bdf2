"""`run` leaves a program as it is beside another library that hooks the loader."""

import re

import pytest
from harness import must, write
from watching import (
    SHARED,
    blind_spots,
    build,
    counts,
    driver,
    holding,
    needs_cc,
    same_as_alone,
    steps,
    with_driver,
)

pytestmark = needs_cc

# Each has the macros of tests/watched/hook.c.
HOOKS = {
    "like_nsight_compute": "FIND_BY_NEXT OPENS_ITSELF=dlopen",
    "finds_itself_by_dlsym": "FIND_BY_NEXT_VERSION HOOKS_DLSYM OPENS_ITSELF=dlsym",
    "finds_itself_by_a_driver_call": "FIND_BY_NEXT OPENS_ITSELF=cuModuleLoadData",
    "makes_up_a_handle": "FIND_BY_NEXT_VERSION HOOKS_DLSYM MAKES_UP_HANDLE",
    "rtld_next": "FIND_BY_NEXT",
    "next_dlsym": "FIND_BY_NEXT_DLSYM HOOKS_DLSYM",
    "next_version": "FIND_BY_NEXT_VERSION HOOKS_DLSYM",
    "default_version": "FIND_BY_DEFAULT_VERSION HOOKS_DLSYM",
    "handle_of_libdl": "FIND_BY_HANDLE",
    "link_map": "FIND_BY_LINK_MAP HOOKS_DLSYM",
    "dlvsym_too": "FIND_BY_LINK_MAP HOOKS_DLSYM HOOKS_DLVSYM",
    "patches_the_program": "FIND_BY_NEXT PATCHES",
}
ONE_LOAD = {"libsm_90.so": (1, 0, 0, 0)}
# These start a command with the hook, which is their first word, on one side of cuprobe's library.
PRELOAD = {
    "after_us": 'export LD_PRELOAD="$LD_PRELOAD $0"; exec "$@"',
    "before_us": 'export LD_PRELOAD="$0 $LD_PRELOAD"; exec "$@"',
}


def hook(name, *flags):
    return build("libhook.so", "hook.c", *SHARED, *[f"-D{m}" for m in HOOKS[name].split()], *flags)


def beside(library, order, *command):
    preloading = ["sh", "-c", PRELOAD[order], library]
    return same_as_alone(*preloading, *command, env=with_driver())


def check_a_load(library, order):
    words = [f"from={holding('sm_90')}", "module", "try=libcuabsent.so", "why"]
    report = beside(library, order, *steps(*words))
    printed = report["done"].stdout
    assert report["exit_status"] == 0 and "libcuabsent.so: cannot open" in printed
    assert "hook: open libcuda.so.1" in printed
    # A hook before us may lead the program past us, and then the report must say so.
    if order == "after_us" or counts(report):
        assert counts(report) == ONE_LOAD and report["watched"]
    else:
        assert blind_spots(report) == [("bypassed", "steps")]


@pytest.mark.parametrize("order", PRELOAD)
@pytest.mark.parametrize("name", HOOKS)
def test_a_load_through_a_hook(name, order):
    check_a_load(hook(name), order)


@pytest.mark.parametrize("order", PRELOAD)
def test_a_hook_that_has_only_the_old_hash_table(order):
    check_a_load(hook("next_version", "-Wl,--hash-style=sysv"), order)


@pytest.mark.parametrize("order", PRELOAD)
def test_a_hook_whose_dlsym_has_the_version_of_libc(order, tmp_path):
    (version,) = re.findall(r" dlsym@+(\S+)", must("nm", "-D", steps()[0]))
    script = write(tmp_path / "versions", version + " { dlsym; dlopen; dlerror; };")
    check_a_load(hook("link_map", f"-Wl,--version-script={script}"), order)


@pytest.mark.parametrize("order", PRELOAD)
@pytest.mark.parametrize("name", ["like_nsight_compute", "next_version"])
def test_a_linked_call_through_a_hook(name, order):
    report = beside(hook(name), order, build("linked", "linked.c", driver()))
    assert (report["exit_status"], report["done"].stdout) == (0, "hook: load\n")
    assert counts(report) == {"linked": (0, 1, 0, 0)} or not report["watched"]


@pytest.mark.parametrize("order", PRELOAD)
def test_a_missing_library_is_found_out_through_a_hook(order):
    report = beside(hook("rtld_next"), order, steps()[0], "try=libcudnn.so.7", "fail")
    assert [finding["id"] for finding in report["findings"]] == ["library_missing"]


@pytest.mark.parametrize("order", PRELOAD)
def test_a_hook_that_knows_its_own_lookups_by_their_caller(order):
    source = """#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        #include <string.h>
        #ifdef __aarch64__
        #define VERSION "GLIBC_2.17"
        #else
        #define VERSION "GLIBC_2.2.5"
        #endif
        typedef int Get(const char*, void**, int, long, int*);
        static void* driver;
        static int get(const char* name, void** call, int version, long flags, int* status) {
          puts("hook");
          return ((Get*)dlsym(driver, "cuGetProcAddress_v2"))(name, call, version, flags, status);
        }
        void* dlsym(void* handle, const char* name) {
          Dl_info caller, own;
          dladdr(__builtin_return_address(0), &caller);
          dladdr(get, &own);
          if (caller.dli_fbase != own.dli_fbase && strcmp(name, "cuGetProcAddress_v2") == 0) {
            driver = handle;
            return get;
          }
          return ((void* (*)(void*, const char*))dlvsym(RTLD_NEXT, "dlsym", VERSION))(handle, name);
        }"""
    report = beside(build("libhook.so", source, *SHARED), order, *steps())
    assert (report["exit_status"], report["done"].stdout) == (0, "hook\n")


def test_dladdr_names_the_files_that_it_names_alone():
    source = """#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <link.h>
        #include <stdio.h>
        #include <unistd.h>
        int cuInit(unsigned flags);
        int main(void) {
          void* driver = dlopen("libcuda.so.1", RTLD_NOW);
          void* calls[] = {cuInit, dlsym(driver, "cuModuleLoad"), dlopen, dladdr, execv};
          for (int i = 0; i < 5; ++i) {
            Dl_info info;
            struct link_map* file;
            dladdr1(calls[i], &info, (void**)&file, RTLD_DL_LINKMAP);
            dladdr(calls[i], &info);
            printf("%s %s %s\\n", info.dli_sname, info.dli_fname, file->l_name);
          }
        }"""
    report = same_as_alone(build("asker", source, "-fPIE", "-pie", driver()), env=with_driver())
    assert f"cuModuleLoad {driver()} {driver()}\n" in report["done"].stdout
