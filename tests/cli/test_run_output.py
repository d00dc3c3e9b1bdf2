"""`run --output` destroys nothing, and a report gives no argument away."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import CLI, cuprobe, must, write

REPORT = "cuprobe: no device code was loaded"


@pytest.fixture
def kept(tmp_path):
    return write(tmp_path / "kept", "precious")


def test_a_command_that_never_starts_leaves_the_file_alone(kept, tmp_path):
    for output in [kept, tmp_path / "new"]:
        done = cuprobe("run", "--json", "--output", output, "no-such-command", exit=127)
        assert done.stderr.startswith("cuprobe: no-such-command could not be started")
    assert kept.read_text() == "precious" and list(tmp_path.iterdir()) == [kept]


def test_killing_cuprobe_leaves_the_file_alone(kept, tmp_path):
    for output in [kept, tmp_path / "new"]:
        cuprobe("run", "--output", output, "sh", "-c", "kill -9 $PPID", exit=-signal.SIGKILL)
    assert kept.read_text() == "precious" and list(tmp_path.iterdir()) == [kept]


def test_the_report_replaces_the_content_only_at_the_end(tmp_path):
    output = write(tmp_path / "report", "earlier " * 1000)
    output.chmod(0o640)
    os.link(output, tmp_path / "other name")
    done = cuprobe("run", "--json", "--output", output, "sh", "-c", "cat rep*", cwd=tmp_path)
    assert done.stdout == "earlier " * 1000
    assert json.loads((tmp_path / "other name").read_text())["kind"] == "run"
    assert output.stat().st_mode & 0o777 == 0o640


def test_a_file_that_the_command_removes_is_made_again(kept):
    cuprobe("run", "--output", kept, "sh", "-c", "rm ./*", cwd=kept.parent)
    assert kept.read_text().startswith(REPORT)


@pytest.mark.parametrize("target", ["kept", "folder/new"])
def test_a_link_stays_and_its_target_gets_the_report(target, kept, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to(target)
    cuprobe("run", "--output", tmp_path / "link", "true")
    assert (tmp_path / "link").is_symlink() and (tmp_path / target).read_text().startswith(REPORT)


@pytest.mark.parametrize(
    "output, reason",
    [
        ("absent/report", "No such file"),
        ("absent/", "No such file"),
        ("dangling", "No such file"),
        ("/proc/report", "/proc/report: "),
        ("kept/report", "Not a directory"),
        (".", "Is a directory"),
        ("loop", "Too many levels"),
        pytest.param("x" * 300, "too long", id="long"),
        ("", "empty"),
    ],
)
def test_a_wrong_path_is_refused_before_the_run(output, reason, kept, tmp_path):
    (tmp_path / "dangling").symlink_to("absent/report")
    (tmp_path / "loop").symlink_to("loop")
    done = cuprobe("run", "--output", output, "echo", "ran", cwd=tmp_path, exit=2)
    assert reason in done.stderr and done.stdout == ""


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_a_file_or_folder_that_is_read_only_is_refused_before_the_run(kept, tmp_path):
    kept.chmod(0o400)
    (tmp_path / "closed").mkdir(0o500)
    for output in [kept, tmp_path / "closed/report"]:
        done = cuprobe("run", "--output", output, "echo", "ran", exit=2)
        assert "Permission denied" in done.stderr and done.stdout == ""


@pytest.mark.parametrize(
    "output, command",
    [
        ("bin/app", "bin/app"),
        ("bin/app", "app"),
        ("kept", "echo kept"),
        ("kept", "echo bin/../kept"),
        ("kept", "echo soft"),
        ("soft", "echo kept"),
        ("kept", "echo hard"),
        ("kept", "echo --config=./hard"),
        ("new", "echo --save=bin/../new"),
    ],
)
def test_a_file_that_the_command_names_is_refused(output, command, kept, tmp_path):
    program = write(tmp_path / "bin/app", "#!/bin/sh\necho ran")
    program.chmod(0o700)
    (tmp_path / "soft").symlink_to(kept)
    os.link(kept, tmp_path / "hard")
    env = {"PATH": f"{os.environ['PATH']}:{program.parent}"}
    done = cuprobe("run", "--output", output, *command.split(), cwd=tmp_path, env=env, exit=2)
    assert "the command names this file" in done.stderr and done.stdout == ""
    assert kept.read_text() == "precious" and must(program) == "ran\n"


@pytest.mark.parametrize("output", ["kept", "new"])
def test_another_file_of_the_same_name_is_not_refused(output, kept, tmp_path):
    write(tmp_path / "other/kept")
    cuprobe("run", "--output", output, "echo", "other/kept", "other/new", ".", "", cwd=tmp_path)
    assert (tmp_path / output).read_text().startswith(REPORT)


def test_a_stream_gets_the_report_even_if_the_command_names_it():
    done = cuprobe("run", "--output", "/dev/stdout", "tee", "/dev/stdout", stdin=b"a")
    assert done.stdout.startswith("aa" + REPORT) and done.stderr == ""
    assert cuprobe("run", "--output", "/dev/stderr", "true").stderr.startswith(REPORT)
    assert cuprobe("run", "--output", os.devnull, "cat", os.devnull).stderr == ""
    done = cuprobe("run", "--json", "--output", "/dev/stdout", "no-such-command", exit=127)
    assert json.loads(done.stdout)["start_error"]


def test_a_named_pipe_gets_the_report(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen([CLI, "run", "--output", tmp_path / "pipe", "true"]) as job:
        assert (tmp_path / "pipe").read_text().startswith(REPORT)
    assert job.returncode == 0


def test_several_ranks_leave_one_whole_document(tmp_path):
    """All have started before any ends, and their documents differ in length."""
    output = tmp_path / "report"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    start = [CLI, "run", "--json", "--output", output]
    programs = ["/bin" + "/" * (1 + 20 * rank) + "sh" for rank in range(6)]
    ranks = [subprocess.Popen([*start, sh, "-c", "echo; cat"], **pipes) for sh in programs]
    for rank in ranks:
        rank.stdout.readline()
    for rank in ranks:
        rank.stdin.close()
    assert [rank.wait() for rank in ranks] == [0] * len(ranks)
    assert json.loads(output.read_text())["command"][0] in programs


def test_a_rank_waits_while_another_writes(kept):
    def is_waiting(pid):
        locks = map(str.split, Path("/proc/locks").read_text().splitlines())
        return any("->" in words and str(pid) in words for words in locks)

    with open(kept, "r+") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        if not os.path.exists("/proc/locks") or not Path("/proc/locks").read_text():
            pytest.skip("this kernel does not list its locks")
        job = subprocess.Popen([CLI, "run", "--output", kept, "true"])
        while not is_waiting(job.pid):
            assert job.poll() is None
            time.sleep(0.01)
        assert held.read() == "precious"
    assert job.wait() == 0 and kept.read_text().startswith(REPORT)


def shell_unwatched(line):
    return [sys.executable, "-c", f"import os; os.unsetenv('LD_PRELOAD'); os.system({line!r})"]


@pytest.mark.parametrize(
    "command, unwatched",
    [
        (["true", "--token=SECRET"], []),
        (["no-such-command", "SECRET"], []),
        (["env", "-i", "/bin/true", "SECRET"], ["true"]),
        (shell_unwatched("/bin/true --token SECRET"), ["true"]),
        (shell_unwatched("TOKEN='a SECRET' /bin/true"), ["sh"]),
    ],
)
def test_no_argument_is_in_the_report_or_the_log(command, unwatched):
    for form in [[], ["--json"]]:
        options = [*form, "--output", "/dev/stdout"]
        done = cuprobe("run", *options, *command, env={"CUPROBE_LOG": "debug"}, exit=None)
        assert done.stdout and "SECRET" not in done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert report["command"] == command[:1]
    assert [Path(spot["path"]).name for spot in report["blind_spots"]] == unwatched
