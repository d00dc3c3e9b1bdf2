"""What `run` makes of the code that a program loads."""

import platform
import shutil
import signal

import pytest
from harness import PROGRAMS, SAMPLES, cuprobe, document, write
from watching import (
    IMAGES,
    OUTCOMES,
    SHARED,
    blind_spots,
    build,
    counts,
    driver,
    errors_of,
    holding,
    needs_cc,
    steps,
    using,
    verdict_of,
    watch,
    with_driver,
)

pytestmark = needs_cc

NATIVE, JIT, FAILS, UNKNOWN = (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)
STALE = "_Z12stale_kernelPf"
# A step that prints the size of what the run has written so far.
MEASURE = "spawn=cd ${LD_PRELOAD%%/libcuprobe*}; wc -c events copies"


def taking(*words, env=None, **settings):
    return watch(*steps(*words), env=with_driver(**env or {}), **settings)


def text_of(*words, exit=0, env=None):
    return cuprobe("run", "--", *steps(*words), env=with_driver(**env or {}), exit=exit).stderr


def failed_kernels(report):
    return [(k["name"], k["cuda_error"]) for m in report["modules"] for k in m["failed_kernels"]]


def test_each_file_has_its_loads_and_its_jit_time():
    report = taking(*using("sm_90") * 2, *using("compute_80"), env={"FAKE_LOAD_MS": 20})
    assert counts(report) == {"libcompute_80.so": JIT, "libsm_90.so": (2, 0, 0, 0)}
    slow, fast = report["modules"]
    assert slow["jit_ms"] >= 20 and fast["jit_ms"] == 0
    assert slow["path"] == str(holding("compute_80")) and report["watched"]


def test_a_failure_has_the_cause_and_fix_of_check():
    report = taking(*using("sm_90"), *using("sm_80", STALE, 209), exit=7)
    assert counts(report) == {"libsm_80.so": FAILS, "libsm_90.so": NATIVE}
    assert failed_kernels(report) == [("stale_kernel(float*)", 209)]
    checked = document("check", holding("sm_80"), "--gpu=H100", "--driver=13.0", exit=1)
    failure, result = report["modules"][0]["failures"][0], checked["results"][0]
    assert (failure["reason"], failure["fix"]) == (result["reason"], result["fix"])


def test_an_installed_package_is_named_and_gets_no_compiler_flags(tmp_path):
    library = write(tmp_path / "fast/_C.so", holding("sm_80").read_bytes())
    write(tmp_path / "fast-1.2.dist-info/RECORD", "fast/_C.so,,\n")
    words = [f"from={library}", "library", "answer=209", "kernel=k"]
    (module,) = taking(*words, exit=7)["modules"]
    fix = module["failures"][0]["fix"]
    assert fix["text"].startswith("install a build that has code for sm_90") and fix["add"] is None
    assert text_of(*words, exit=7).startswith("error[package_fails]: fast 1.2 failed to load")


@pytest.mark.parametrize(
    "lookups, kernels",
    [
        (["get-module", "answer=500", "function=k"], [("k", 500)]),
        (["kernel=k", "answer=209", "kernel-function"], [("k", 209)]),
        (["answer=209", "variable=v"], [("v", 209)]),
        (["fork", "answer=209", "kernel=k"], [("k", 209)]),
        (["answer=209", "kernel=k"] * 3, [("k", 209)]),
        (["answer=209", "get-module"], []),
        (["answer=209", "kernels"], []),
        (["kernels", "answer=209", "kernel-function"], []),
    ],
)
def test_an_error_is_traced_to_its_load(lookups, kernels):
    report = taking(*using("sm_90"), f"from={holding('sm_80')}", "library", *lookups, exit=7)
    assert counts(report)["libsm_80.so"] == FAILS and failed_kernels(report) == kernels
    (failure,) = report["modules"][0]["failures"]
    assert failure["cuda_error"] and failure["sample_kernels"] == ["mark"]


def test_a_name_that_good_code_lacks_does_not_fail_its_load():
    report = taking(*using("sm_90", "other", 500), "answer=500", "variable=v", exit=7)
    assert counts(report) == {"libsm_90.so": NATIVE} and failed_kernels(report) == [("other", 500)]
    assert report["modules"][0]["failures"][0]["fix"] is None


def test_the_driver_has_the_last_word():
    refused = taking(*using("compute_80", error=221), exit=7)
    assert counts(refused) == {"libcompute_80.so": FAILS}
    assert "ptxjitcompiler" in refused["modules"][0]["failures"][0]["reason"]
    assert counts(taking(f"from={holding('sm_80')}", "module")) == {"libsm_80.so": UNKNOWN}


@pytest.mark.parametrize(
    "file, load, outcome",
    [
        (SAMPLES / "13.2/k_90a.cubin", "module", NATIVE),
        (SAMPLES / "13.2/k_90a.cubin", "library", NATIVE),
        (SAMPLES / "13.2/k_80.cubin", "library", FAILS),
        (SAMPLES / "12.0/k_90a.ptx", "module", JIT),
        (SAMPLES / "12.0/k_90a.ptx", "link", JIT),
        (SAMPLES / "13.2/k_90a.ptx", "library", FAILS),
        (IMAGES / "sm_90-13.0.fatbin", "module", NATIVE),
        (IMAGES / "compute_80-13.0.fatbin", "library", JIT),
        (SAMPLES / "expected.tsv", "library", UNKNOWN),
    ],
)
def test_code_in_no_file_is_judged_and_given_to_its_caller(file, load, outcome):
    report = taking(f"read={file}", load)
    assert counts(report) == {None: outcome}
    assert report["modules"][0]["caller"] == str(steps()[0])


def test_code_in_no_file_gets_no_flags_for_nvcc():
    (module,) = taking(f"read={IMAGES / 'compute_80-13.0.fatbin'}", "module")["modules"]
    fix = module["jit_cause"]["fix"]
    assert fix["text"].endswith("to a cubin for sm_90") and fix["add"] is None


def test_what_is_no_load_of_code_is_not_counted():
    cubin, empty = SAMPLES / "13.2/k_90a.cubin", SAMPLES / "13.2/nokernel.fatbin"
    assert counts(taking(f"read={cubin}", "link", f"read={empty}", "library")) == {}


def test_a_load_of_nothing_is_left_to_the_driver():
    report = taking("answer=1", "module", "answer=301", "module=/nonexistent", exit=7)
    assert counts(report) == {None: FAILS, "nonexistent": FAILS}


def test_files_may_be_gone_by_the_end(tmp_path):
    shutil.copy(holding("compute_80"), tmp_path / "libgone.so")
    shutil.copy(IMAGES / "sm_90-13.0.fatbin", tmp_path / "k.fatbin")
    load = ["module=k.fatbin", "from=./libgone.so", "cd=/", "library", "unload"]
    delete = [f"delete={file}" for file in tmp_path.iterdir()]
    report = taking(*load, *delete, cwd=tmp_path)
    assert counts(report) == {"libgone.so": JIT, "k.fatbin": NATIVE}
    assert report["modules"][0]["path"] == str(tmp_path / "libgone.so")


def test_code_that_is_not_copied_is_read_from_its_file(tmp_path):
    without_copies = ["sh", "-c", 'rm "${LD_PRELOAD%%/libcuprobe*}/copies"; exec "$@"', "sh"]
    library = shutil.copy(holding("compute_80"), tmp_path)
    for more, outcome in [([], JIT), ([f"delete={library}"], UNKNOWN)]:
        command = [*without_copies, *steps(f"from={library}", "library", *more)]
        assert counts(watch(*command, env=with_driver())) == {"libcompute_80.so": outcome}


def test_the_programs_own_gpu_and_variables_decide():
    def outcome(*words, **env):
        return counts(taking(*words, *using("sm_80"), env=env))["libsm_80.so"]

    assert outcome("set=FAKE_GPUS=86") == NATIVE
    assert outcome(FAKE_GPUS="90 80", FAKE_CONTEXT=1) == NATIVE
    assert outcome(FAKE_GPUS="90 80", FAKE_CONTEXT=0) == FAILS
    assert outcome(FAKE_GPUS="80 86") == NATIVE
    assert outcome(FAKE_GPUS="90 80") == UNKNOWN
    # The driver reads its variables when it starts.
    force = "set=CUDA_FORCE_PTX_JIT=1"
    assert outcome(force, FAKE_GPUS="80") == NATIVE
    early = watch(steps()[0], force, "open", *using("sm_90"), env=with_driver())
    assert counts(early) == {"libsm_90.so": FAILS}


def test_a_program_or_a_plug_in_that_links_the_driver():
    program = build("linked", "linked.c", driver())
    plugin = build("libplugin.so", "linked.c", *SHARED, driver())
    assert counts(watch(program, env=with_driver())) == {"linked": JIT}
    assert counts(watch(steps()[0], f"plugin={plugin}", env=with_driver())) == {"libplugin.so": JIT}


def test_children_and_forks_are_followed():
    command = steps(*using("sm_90"), "close-all", "fork", *using("compute_80"))
    report = watch("sh", "-c", '"$@" & "$@"; wait', "sh", *command, env=with_driver())
    assert counts(report) == {"libcompute_80.so": (0, 2, 0, 0), "libsm_90.so": (2, 0, 0, 0)}
    assert report["watched"]


@pytest.mark.parametrize("end", [signal.SIGSEGV, signal.SIGKILL])
def test_a_crash_loses_nothing(end):
    report = taking(*using("sm_80", "k", 209), f"kill={end:d}", exit=128 + end)
    assert failed_kernels(report) == [("k", 209)] and report["signal"] == end


def test_a_load_that_never_returns_is_still_seen():
    report = taking(f"from={holding('compute_80')}", "answer=-1", "module", exit=137)
    assert counts(report) == {"libcompute_80.so": JIT}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the fixture programs are for x86-64")
@pytest.mark.parametrize("name, env, printed, verdict", OUTCOMES)
def test_a_fixture_program_agrees_with_the_hardware(name, env, printed, verdict):
    folders = [driver().parent]
    for soname in ["libcudart.so.12", "libcudart.so.13"]:
        flags = [f"-Wl,-soname,{soname},--default-symver", driver()]
        folders.append(build(soname, "runtime.c", *SHARED, *flags).parent)
    env = {**env, "FAKE_ERRORS": printed, "LD_LIBRARY_PATH": ":".join(map(str, folders))}
    report = watch(PROGRAMS / name, env=env)
    assert report["done"].stdout == printed + "\n"
    assert (verdict_of(report), errors_of(report)) == (verdict, set(printed.split()) - {"0"})


def test_require_native():
    options = ["--require", "native"]
    taking(*using("sm_90"), options=options)
    taking(*using("sm_80", error=209), "succeed", options=options, exit=1)
    taking(*using("compute_80"), options=options, exit=1)
    taking(*using("compute_80"), *using("sm_80", error=209), options=options, exit=7)
    taking(f"read={SAMPLES / 'expected.tsv'}", "library", options=options, exit=3)
    watch("true", options=options, exit=1)
    assert blind_spots(watch("env", "-i", "true", options=options, exit=3))


def test_the_text_is_one_line_where_all_was_native():
    assert text_of(*using("sm_90") * 2) == "cuprobe: 2 loads of device code, all native\n"
    assert text_of() == "cuprobe: no device code was loaded, so only the CPU was used\n"


def in_library(name, target, error=0):
    return [f"from={holding(target, name)}", "library", f"answer={error}", "kernel=k"]


@pytest.mark.parametrize("end, exit", [("succeed", 0), ("fail", 7)])
def test_what_nvidias_libraries_do_on_a_gpu_that_they_serve_is_left_to_the_json(end, exit):
    nccl = in_library("libnccl.so.2", "sm_90", 209)
    cufft = [f"from={holding('sm_90', 'libcufft.so.12')}", "library"]
    cufft += [f"read={IMAGES / 'compute_80-13.0.fatbin'}", "module-by-plugin"]
    words = [*nccl, *cufft, end]
    line = "cuprobe: 3 loads of device code, all native or within NVIDIA's own libraries\n"
    assert text_of(*words, exit=exit) == line
    report = taking(*words, options=["--require", "native"], exit=exit)
    assert counts(report) == {"libnccl.so.2": FAILS, "libcufft.so.12": NATIVE, None: JIT}
    assert all(module["served_library"] for module in report["modules"])


def test_nvidias_libraries_are_named_where_they_are_at_fault():
    native = ["--require", "native"]
    for target, error, line in [
        ("sm_80", 209, "went on after"),
        ("compute_80", 0, "through a JIT"),
    ]:
        words = [*in_library("libcudnn.so.9", target, error), "succeed"]
        assert line in text_of(*words).splitlines()[0]
        assert not taking(*words, options=native, exit=1)["modules"][0]["served_library"]
    assert "OUT_OF_MEMORY" in text_of(*in_library("libnccl.so.2", "sm_90", 2), exit=7)
    assert "asked it for k" in text_of(*in_library("libcudart.so.13", "sm_90", 209), exit=7)


@pytest.mark.parametrize(
    "work, loads",
    [
        (["many-kernels=500", "answer=500", "kernel=absent"], 0),
        (["library", "kernel=k"], 1),
        ([f"read={IMAGES / 'sm_90-13.0.fatbin'}", "module", "function=k"], 1),
        (["spawn=env true", "try=libabsent.so", "try=libm.so.6", "fork"], 0),
    ],
)
def test_events_do_not_grow_with_the_length_of_a_run(work, loads):
    def after(rounds):
        report = taking(*using("sm_90"), f"repeat={rounds}", *work, "end", MEASURE, "succeed")
        assert report["watched"] and report["loads"]["native"] == 1 + loads * rounds
        return int(report["done"].stdout.split()[-2])

    assert after(100) == after(2)


def test_codes_that_start_alike_are_told_apart(tmp_path):
    def container(*targets):
        entries = b"".join((IMAGES / f"{t}-13.0.fatbin").read_bytes()[16:] for t in targets)
        head = (IMAGES / "sm_80-13.0.fatbin").read_bytes()[:8] + len(entries).to_bytes(8, "little")
        return head + entries

    fits = container("sm_80", "sm_90")
    second = len(container("sm_80"))
    stale = fits[: second + 28] + bytes([75]) + fits[second + 29 :]
    words = [f"read={write(tmp_path / 'a', fits)}", "library"]
    words += [f"read={write(tmp_path / 'b', stale)}", "library"]
    assert counts(taking(*words)) == {None: (1, 0, 1, 0)}


def test_a_header_that_claims_too_much_does_not_crash_the_program(tmp_path):
    head = (IMAGES / "sm_90-13.0.fatbin").read_bytes()[:8] + (400 << 20).to_bytes(8, "little")
    report = taking(f"read={write(tmp_path / 'a', head)}", "answer=200", "module", exit=7)
    assert counts(report) == {None: FAILS}


def test_a_failure_is_still_seen_after_more_kernels_than_the_cap():
    report = taking(*using("sm_90"), "many-kernels=200000", *using("sm_80", STALE, 209), exit=7)
    assert report["watched"] and failed_kernels(report) == [("stale_kernel(float*)", 209)]


def test_past_the_cap_the_report_says_so():
    words = [*using("sm_90"), "answer=-2", "many-kernels=60000", MEASURE]
    report = taking(*words, exit=7)
    assert blind_spots(report) == [("events_lost", "")]
    assert int(report["done"].stdout.split()[-2]) < 32 << 20


def test_the_text_has_failures_before_jit_time():
    lines = text_of(*using("compute_80"), *using("sm_80", STALE, 209), exit=7).splitlines()
    failed, jit, summary = (line for line in lines if not line.startswith(" "))
    assert failed.startswith("error[program_fails]: libsm_80.so failed to load, with error 209")
    assert jit.startswith("warning[program_needs_jit]: libcompute_80.so ran through a JIT")
    assert summary.startswith("cuprobe: 2 loads")
    assert "stale_kernel(float*)" in lines[2] and "arch=compute_90,code=sm_90" in lines[4]


def test_a_failure_in_a_program_that_succeeds_is_a_remark():
    lines = text_of(*using("sm_80", STALE, 209), "succeed").splitlines()
    assert len(lines) == 2 and "went on after" in lines[0] and "stale_kernel" in lines[0]


def test_the_text_fits_a_screen_and_cannot_steer_it(tmp_path):
    words = []
    for number in range(30):
        for target, error in [("sm_80", 209), ("compute_80", 0)]:
            copy = write(tmp_path / f"\033[2J{target}-{number}.so", holding(target).read_bytes())
            words += [f"from={copy}", "library", f"answer={error}", f"kernel=k\n{number}"]
    text = text_of(*words, exit=7)
    assert text.count("\n") <= 24 and "\033" not in text and "--json has 25 more" in text
    assert "sm_80-29.so" in text.splitlines()[0]
