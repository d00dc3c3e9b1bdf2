"""Under `run`, a program behaves as it would alone, and what cannot be watched is said."""

import contextlib
import json
import os
import platform
import pty
import resource
import shutil
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import CLI, cuprobe, must, run, validator, write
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
    using,
    watch,
    with_driver,
)

pytestmark = needs_cc

ONE_LOAD = {"libsm_90.so": (1, 0, 0, 0)}
NOTHING = "int main(void) { return 0; }"
# Prints each signal that it gets. SIGUSR2 ends it.
LISTENER = """
import os, signal
heard = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
signal.alarm(120)  # A lost signal must fail its test, not hang it.
print(os.getpid(), flush=True)
while (got := signal.sigwait(heard)) != signal.SIGUSR2:
    print(got.name, flush=True)
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def state_of(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ")[1][0]
    return "Z"


@contextlib.contextmanager
def listening(**settings):
    """Gives cuprobe, as a job of its own, and the pid of the LISTENER under it."""
    command = [CLI, "run", "--output", os.devnull, "--", sys.executable, "-c", LISTENER]
    settings = settings or {"preexec_fn": os.setpgrp}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **settings) as job:
        try:
            yield job, int(job.stdout.readline())
        finally:
            job.kill()


def rest_of(job):
    job.send_signal(signal.SIGUSR2)
    return job.stdout.read().split(), job.wait()


# Streams, words and status


def test_streams_and_status():
    report = same_as_alone("sh", "-c", "cat; echo error >&2; exit 42", stdin=b"input")
    assert (report["exit_status"], report["done"].stdout) == (42, "input")


def test_descriptors_and_environment():
    same_as_alone("ls", "/proc/self/fd")
    changed = set(watch("env")["done"].stdout.splitlines()) ^ set(must("env").splitlines())
    assert {line.split("=")[0] for line in changed} == {"LD_PRELOAD"}


def test_a_host_without_an_environment():
    source = "int clearenv(void); __attribute__((constructor)) void clear(void) { clearenv(); }"
    report = watch("/usr/bin/env", env={"LD_PRELOAD": build("libclear.so", source, *SHARED)})
    assert report["watched"] and report["done"].stdout.count("\n") == 1


def test_ignored_and_blocked_signals_are_inherited():
    prepare = """import os, signal, sys
for ignored in signal.SIGHUP, signal.SIGCHLD: signal.signal(ignored, signal.SIG_IGN)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
os.execvp(sys.argv[1], sys.argv[1:])"""
    show = ["grep", "-E", "Sig(Ign|Blk)", "/proc/self/status"]
    alone = must(sys.executable, "-c", prepare, *show)
    assert must(sys.executable, "-c", prepare, CLI, "run", "--", *show) == alone


@pytest.mark.parametrize("separator", [["--"], []])
def test_the_commands_words_are_its_own(separator):
    words = ["--json", "--", "[a,b]", "", "--help", "run", "--output"]
    done = cuprobe("run", "--require", "native", *separator, "printf", "%s|", *words, exit=1)
    assert done.stdout == "|".join([*words, ""]) and done.stderr.startswith("cuprobe: no device")


def test_a_command_that_cannot_start(tmp_path):
    for command, status in [("no-such-command", 127), (write(tmp_path / "text"), 126)]:
        report = json.loads(cuprobe("run", "--json", command, exit=status).stderr)
        validator("run").validate(report)
        assert report["start_error"] and report["exit_status"] == status


def test_a_wrong_call_runs_nothing(tmp_path):
    touch = ["--", "touch", tmp_path / "ran"]
    assert "name a command" in cuprobe("run", "--", exit=2).stderr
    assert "complete" in cuprobe("run", "--require", "complete", *touch, exit=2).stderr
    assert "No such file" in cuprobe("run", "--output", tmp_path / "a/b", *touch, exit=2).stderr
    assert not (tmp_path / "ran").exists()


def test_a_report_that_cannot_be_written():
    assert "not be written" in cuprobe("run", "--output", "/dev/full", "true", exit=2).stderr
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([CLI, "run", "sh", "-c", "exit 5"], stderr=writer).returncode == 5
    os.close(writer)


# Signals and the terminal


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(send):
    with listening() as (job, _):
        for sent in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]:
            send(job.pid, sent)
            assert job.stdout.readline() == sent.name + "\n"
        assert rest_of(job) == ([], 0)


def test_a_signal_that_ends_the_program():
    with listening() as (job, _):
        job.send_signal(signal.SIGUSR1)
        assert job.wait() == -signal.SIGUSR1


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGPIPE", "SIGKILL", "SIGABRT"])
def test_cuprobe_reports_and_then_dies_as_the_program_did(name, tmp_path):
    ending = signal.Signals[name]
    report = same_as_alone(steps()[0], f"kill={ending:d}", cwd=tmp_path)
    assert (report["signal"], report["exit_status"]) == (ending, 128 + ending)
    assert report["done"].returncode == -ending


def test_an_exit_status_of_130_is_no_signal():
    assert same_as_alone("sh", "-c", "exit 130")["done"].returncode == 130


def test_cuprobe_dumps_no_core_of_its_own(tmp_path):
    def allow_cores():
        most = resource.getrlimit(resource.RLIMIT_CORE)[1]
        resource.setrlimit(resource.RLIMIT_CORE, (most, most))

    def ending_of(*command):
        process = subprocess.Popen(command, preexec_fn=allow_cores, cwd=tmp_path)
        _, process.returncode = os.waitpid(process.pid, 0)
        return os.WTERMSIG(process.returncode), os.WCOREDUMP(process.returncode)

    aborting = [steps()[0], f"kill={signal.SIGABRT:d}"]
    if ending_of(*aborting) != (signal.SIGABRT, True):
        pytest.skip("no program dumps core here")
    assert ending_of(CLI, "run", *aborting) == (signal.SIGABRT, False)


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not on PATH")
def test_ctrl_c_stops_a_loop_in_bash():
    """The program signals its whole job, as the terminal does."""
    loop = 'for turn in 1 2; do echo $turn; "$0" run -- sh -c "kill -INT 0"; done'

    def become_job():
        os.setpgrp()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = ["bash", "-c", loop, CLI]
    done = subprocess.run(command, preexec_fn=become_job, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (-signal.SIGINT, "1\n")
    assert done.stderr.startswith("cuprobe: ")


def test_a_flood_of_signals_does_not_keep_it_from_ending():
    script = (
        "import signal; signal.signal(signal.SIGUSR1, signal.SIG_IGN); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([CLI, "run", sys.executable, "-c", script], **pipes) as job:
        job.stdout.readline()
        job.send_signal(signal.SIGUSR1)
        job.stdin.write(b"\n")
        job.stdin.flush()
        wait_until(lambda: job.send_signal(signal.SIGUSR1) or job.poll() is not None)
    assert job.returncode == 0


def test_the_terminal_is_the_programs():
    keyboard, terminal = pty.openpty()

    def take_terminal():
        os.setsid()
        os.close(os.open(os.ttyname(terminal), os.O_RDWR))

    with listening(stdin=terminal, preexec_fn=take_terminal) as (job, program):
        assert os.tcgetpgrp(keyboard) == os.getpgid(program)
        os.write(keyboard, b"\x03")
        assert job.stdout.readline() == "SIGINT\n"
        os.close(terminal)
        os.close(keyboard)
        assert job.stdout.readline() == "SIGHUP\n"
        assert rest_of(job) == ([], 0)


@pytest.mark.parametrize("whom", ["group", "cuprobe", "program"])
def test_the_job_stops_and_goes_on_with_the_program(whom):
    with listening() as (job, program):
        target = {"group": -job.pid, "cuprobe": job.pid, "program": program}[whom]
        for _ in range(2):
            os.kill(target, signal.SIGTSTP)
            assert os.WSTOPSIG(os.waitpid(job.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
            assert state_of(program) == "T"
            os.kill(target, signal.SIGCONT)
            wait_until(lambda: "T" not in (state_of(job.pid), state_of(program)))
            job.send_signal(signal.SIGTERM)
            assert job.stdout.readline() == "SIGTERM\n"
        assert rest_of(job) == ([], 0)


# Temporary files


def test_temporary_files_are_private_and_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with listening() as (job, _):
        (folder,) = tmp_path.iterdir()
        assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        rest_of(job)
    assert not folder.exists()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_killing_cuprobe_leaves_nothing(send, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with listening() as (job, program):
        send(job.pid, signal.SIGKILL)
        wait_until(lambda: state_of(program) == "Z" and not any(tmp_path.iterdir()))


@pytest.mark.parametrize("name", ["missing", "a b", "a:b"])
def test_a_temporary_folder_that_will_not_do_is_passed_over(name, tmp_path):
    if name != "missing":
        (tmp_path / name).mkdir()
    report = same_as_alone(*steps(*using("sm_90")), env=with_driver(TMPDIR=tmp_path / name))
    assert counts(report) == ONE_LOAD


def test_a_noexec_temporary_folder_is_passed_over(tmp_path):
    mount = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o noexec none "$0" && exec "$@"',
        tmp_path,
    ]
    if not shutil.which("unshare") or run(*mount, "true").returncode:
        pytest.skip("nothing can be mounted here")
    done = run(*mount, CLI, "run", *steps(*using("sm_90")), env=with_driver(TMPDIR=tmp_path))
    assert done.stderr == "cuprobe: 1 load of device code, all native\n"


def test_a_child_that_outlives_the_command(tmp_path):
    os.mkfifo(tmp_path / "go")
    script = "(read word <go; env true; echo $word >done) >log 2>&1 &"
    assert blind_spots(watch("sh", "-c", script, cwd=tmp_path)) == [("still_running", "")]
    write(tmp_path / "go", "now\n")
    wait_until((tmp_path / "done").exists)
    assert (tmp_path / "log").read_text() == ""


# The loader and the driver


def test_its_own_preloaded_library_still_works():
    source = """#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        int cuModuleLoadData(void** module, const void* code) {
          puts("wrapped");
          return ((int (*)(void**, const void*))dlsym(RTLD_NEXT, "cuModuleLoadData"))(module, code);
        }"""
    env = with_driver(LD_PRELOAD=build("libwrap.so", source, *SHARED))
    report = same_as_alone(build("linked", "linked.c", driver()), env=env)
    assert report["done"].stdout == "wrapped\n" and counts(report) == {"linked": (0, 1, 0, 0)}


def test_dlsym_still_knows_who_calls_it():
    source = """#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        int work(void) { return printf("%d\\n", dlsym(RTLD_DEFAULT, "work") != 0); }"""
    plugin = build("libself.so", source, *SHARED)
    assert same_as_alone(steps()[0], f"plugin={plugin}")["done"].stdout == "1\n"


def test_dlopen_searches_and_fails_as_it_does_alone():
    library = build("libcublas.so.13", "int f;", *SHARED)
    program = build("steps", "steps.c", f"-Wl,--enable-new-dtags,-rpath,{library.parent}")
    source = """#include <dlfcn.h>
        #include <stdio.h>
        int work(void) { return printf("%d", !!dlopen("$ORIGIN/libself.so", RTLD_NOW)); }"""
    plugin = build("libself.so", source, *SHARED)
    words = ["try=libcublas.so.13", f"plugin={plugin}", "try=libcublas.so.12", "why"]
    assert same_as_alone(program, *words)["done"].stdout.startswith("110libcublas.so.12: ")


def test_a_fork_ends_although_another_thread_was_walking_the_libraries():
    source = """#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <link.h>
        #include <pthread.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static volatile int is_within;
        static int stay(struct dl_phdr_info* object, size_t size, void* data) {
          for (is_within = 1; is_within;) usleep(1000);
          return 1;
        }
        static void* walk(void* nothing) { return (void*)(long)dl_iterate_phdr(stay, 0); }
        int main(void) {
          pthread_t thread;
          int status;
          pthread_create(&thread, 0, walk, 0);
          while (!is_within) usleep(1000);
          if (fork() == 0) alarm(60), exit(dlopen("libabsent.so", RTLD_NOW) != 0);
          wait(&status);
          is_within = 0;
          return status != 0;
        }"""
    assert same_as_alone(build("forker", source, "-pthread"))["exit_status"] == 0


@pytest.mark.parametrize("handle, is_seen", [("RTLD_DEFAULT", True), ("RTLD_NEXT", False)])
def test_a_plugin_looks_in_the_driver_that_only_it_links(handle, is_seen):
    source = f"""#define _GNU_SOURCE
        #include <dlfcn.h>
        int cuInit(int);
        int work(void) {{
          void* module;
          int (*load)(void**, const char*) = dlsym({handle}, "cuModuleLoadDataEx");
          return cuInit(0) + load(&module, ".version 8.0\\n.target sm_80\\n.entry k() {{ ret; }}");
        }}"""
    plugin = build(f"lib{handle}.so", source, driver(), *SHARED)
    report = same_as_alone(steps()[0], f"plugin={plugin}", env=with_driver())
    assert (bool(counts(report)), report["watched"]) == (is_seen, is_seen)


def test_ldd_is_no_blind_spot():
    assert watch("sh", "-c", "ldd /bin/true")["watched"]


def test_a_report_to_standard_error_does_not_empty_its_file(tmp_path):
    log = write(tmp_path / "log", "earlier\n")
    must("sh", "-c", f"{CLI} run --output /dev/stderr -- true 2>>{log}")
    assert log.read_text().startswith("earlier\ncuprobe: ")


def test_it_gets_the_driver_that_it_would_find(tmp_path):
    other = driver(12080)
    (tmp_path / "libcuda.so").symlink_to(other)
    with_rpath = build("steps", "steps.c", f"-Wl,--disable-new-dtags,-rpath,{other.parent}")
    for start in [
        [with_rpath, "open"],
        ["env", f"LD_LIBRARY_PATH={other.parent}", *steps()],
        ["env", f"LD_LIBRARY_PATH={tmp_path}", steps()[0], "open=libcuda.so"],
        [steps()[0], f"open={other}"],
    ]:
        report = watch(*start, "version", f"from={holding('sm_90')}", "library", env=with_driver())
        assert report["done"].stdout == "12080\n"
        assert "12.8" in report["modules"][0]["failures"][0]["reason"]


def test_a_missing_or_broken_driver(tmp_path):
    for name in [tmp_path / "none/libcuda.so.1", write(tmp_path / "libcuda.so.1")]:
        report = same_as_alone(steps()[0], f"open={name}")
        assert (report["exit_status"], report["watched"], report["modules"]) == (9, True, [])
    assert same_as_alone(*steps(), env=with_driver(FAKE_INIT=34))["init_result"] == 34


def test_calls_that_the_driver_lacks_stay_missing():
    command = steps("has=cuLibraryLoadData", "has=cuModuleLoadData")
    report = same_as_alone(*command, env={"LD_LIBRARY_PATH": driver(11080).parent})
    assert report["done"].stdout == "0 0 1 0\n0 1 0 1\n"


def test_a_program_built_with_a_sanitizer(tmp_path):
    probe = [tmp_path / "probe"]
    built = run("cc", "-fsanitize=address", "-xc", "-", "-o", *probe, stdin=NOTHING.encode())
    if built.returncode or run(*probe).returncode:
        pytest.skip("AddressSanitizer does not work here")
    command = [build("steps", "steps.c", "-fsanitize=address"), "open", *using("sm_90")]
    assert counts(same_as_alone(*command, env=with_driver())) == ONE_LOAD


def test_a_run_within_a_run():
    linked = build("linked", "linked.c", driver())
    both = ["sh", "-c", '"$0" && "$@"', linked, *steps(*using("sm_90"))]
    outer = watch(CLI, "run", "--json", "--", *both, env=with_driver())
    for report in [outer, json.loads(outer["done"].stderr)]:
        assert counts(report) == {"linked": (0, 1, 0, 0), **ONE_LOAD} and report["watched"]


# What cannot be watched


def test_a_static_program():
    static = build("static", NOTHING, "-static")
    spawn = "import os, sys; os.waitpid(os.posix_spawn(sys.argv[1], ['s'], os.environ), 0)"
    for start in [[], ["env"], ["sh", "-c", '"$0"; true'], [sys.executable, "-c", spawn]]:
        assert blind_spots(same_as_alone(*start, static)) == [("static_program", "static")]
    text = cuprobe("run", static).stderr
    assert "could not watch" in text and "no device code was loaded" not in text


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_setuid_program(tmp_path):
    program = shutil.copy(shutil.which("id"), tmp_path)
    os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755)
    if must(program, "-u") != "65534\n":
        pytest.skip("setuid has no effect here")
    assert blind_spots(same_as_alone(program, "-u")) == [("privileged_program", "id")]


@pytest.mark.parametrize(
    "call",
    [
        'execl(P, P, "word", NULL)',
        'execlp(P, P, "word", NULL)',
        'execle(P, P, "word", NULL, environ)',
        "execv(P, words)",
        "execvp(P, words)",
        "execve(P, words, environ)",
        "execvpe(P, words, environ)",
        "execveat(AT_FDCWD, P, words, environ, 0)",
        "fexecve(open(P, O_RDONLY), words, environ)",
        "posix_spawn(NULL, P, NULL, NULL, words, environ); wait(NULL)",
        "posix_spawnp(NULL, P, NULL, NULL, words, environ); wait(NULL)",
        'system(P " word")',
        'pclose(popen(P " word", "w"))',
    ],
    ids=lambda call: call.removeprefix("pclose(").split("(")[0],
)
def test_a_cleared_environment(call):
    headers = ["fcntl", "spawn", "stdio", "stdlib", "sys/wait", "unistd"]
    source = "".join(f"#include <{header}.h>\n" for header in headers)
    source += f"""int main(int count) {{
        char* words[] = {{P, "word", NULL}};
        execv("/nonexistent", words);
        if (count > 1) unsetenv("LD_PRELOAD");
        {call};
    }}"""
    starter = build("starter", source, "-D_GNU_SOURCE", '-DP="/bin/echo"')
    assert same_as_alone(starter)["watched"]
    cleared = same_as_alone(starter, "clear")
    assert [kind for kind, _ in blind_spots(cleared)] == ["cleared_environment"]
    assert cleared["done"].stdout == "word\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="posix_spawn has one version here")
@pytest.mark.parametrize("call", ["posix_spawn", "posix_spawnp"])
@pytest.mark.parametrize("version, printed", [("2.2.5", "ran\n0\n"), ("2.15", "8\n")])
def test_a_program_gets_its_own_version_of_posix_spawn(call, version, printed, tmp_path):
    """Only the old one gives a file without "#!" to the shell. The new one gives ENOEXEC."""
    source = f"""#include <spawn.h>
        #include <stdio.h>
        #include <sys/wait.h>
        __asm__(".symver {call}, {call}@GLIBC_{version}");
        int main(int count, char** words, char** environment) {{
          const int error = {call}(NULL, words[1], NULL, NULL, words + 1, environment);
          wait(NULL);
          printf("%d\\n", error);
        }}"""
    script = write(tmp_path / "script", "echo ran")
    script.chmod(0o700)
    report = same_as_alone(build("spawner", source), script)
    assert report["done"].stdout == printed and report["watched"]


def test_the_tools_that_python_starts_are_no_blind_spot():
    assert watch(sys.executable, "-c", "import ctypes.util as u; u.find_library('c')")["watched"]


def test_the_runtime_of_cuda_11():
    asks = ["ask=cuModuleLoadFatBinary", "ask=cuGetExportTable"]
    assert blind_spots(watch(*steps(*asks), env=with_driver())) == [("old_runtime", "steps")]
    assert watch(*steps(*asks, "ask=cuLibraryLoadData"), env=with_driver())["watched"]
    runtime = build("libcudart.so.11.0", "int code;", *SHARED)
    report = watch(steps()[0], f"from={runtime}", "open", env=with_driver())
    assert blind_spots(report) == [("old_runtime", runtime.name)]


def test_a_library_that_passes_us_by():
    plugin = build("libplugin.so", "linked.c", *SHARED, driver())
    report = same_as_alone(steps()[0], f"deep-plugin={plugin}", env=with_driver())
    assert blind_spots(report) == [("bypassed", "steps")]


def test_events_that_cannot_be_written():
    command = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *steps(*using("sm_90"))]
    assert blind_spots(same_as_alone(*command, env=with_driver())) == [("events_lost", "")]


def test_an_event_that_is_cut_short_costs_no_later_one():
    cut = 'events=${LD_PRELOAD%%/libcuprobe*}/events; head -c 50 $events >>$events; exec "$@"'
    report = watch("sh", "-c", cut, "sh", *steps(*using("sm_90")), env=with_driver())
    assert counts(report) == ONE_LOAD and blind_spots(report) == [("events_lost", "")]
