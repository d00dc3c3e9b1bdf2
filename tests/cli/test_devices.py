import pytest
from harness import BUILD, CLI, NO_DRIVER, T4, cuprobe, document, fake_driver, must, timeout_for

H100 = "NVIDIA H100 80GB HBM3 (device 0, sm_90, 132 SMs, 79.2 GiB, ~3352 GB/s peak, driver 13.0)"


def test_each_gpu_gets_a_line_and_nothing_is_logged(tmp_path):
    env = fake_driver(tmp_path, [{}, T4])
    done = cuprobe(env=env)
    assert done.stdout.splitlines()[0] == H100
    assert done.stdout.splitlines()[1].startswith("Tesla T4 (device 1, sm_75")
    assert done.stderr == ""
    assert cuprobe("devices", env=env).stdout == done.stdout


def test_the_full_table_is_in_readable_units(tmp_path):
    text = cuprobe("devices", "--full", env=fake_driver(tmp_path)).stdout
    for part in ["16896", "1980 MHz", "50 MiB", "1024 x 1024 x 64", "any number of processes"]:
        assert part in text


def test_an_index_picks_one_gpu_or_is_an_error(tmp_path):
    env = fake_driver(tmp_path, [{}, T4])
    devices = document("devices", "--index", 1, env=env)["devices"]
    assert [device["name"] for device in devices] == ["Tesla T4"]
    assert "no device 2" in cuprobe("devices", "--index", 2, env=env, exit=2).stderr


def test_no_gpu_is_no_error():
    assert document("devices", env=NO_DRIVER)["driver"]["state"] == "not_installed"
    assert len(cuprobe(env=NO_DRIVER).stdout.splitlines()) == 1


@pytest.mark.parametrize(
    "answer, state",
    [(100, "no_devices"), (803, "init_failed"), ("hang", "timed_out"), ("crash", "crashed")],
)
def test_a_broken_driver_is_a_state(tmp_path, answer, state):
    env = fake_driver(tmp_path, cuInit=answer)
    assert document("devices", *timeout_for(answer), env=env)["driver"]["state"] == state


def test_the_log_goes_to_stderr(tmp_path):
    env = {**fake_driver(tmp_path), "CUPROBE_LOG": "debug"}
    done = cuprobe(env=env)
    assert done.stdout == H100 + "\n"
    assert "resolved cuInit" in done.stderr


def test_the_known_gpus_are_listed():
    rows = {row["gpu"]: row for row in document("gpus")["architectures"]}
    assert "H100" in rows["sm_90"]["products"]
    assert "H100" in cuprobe("gpus").stdout


@pytest.mark.parametrize("command", ["devices", "scan", "check", "doctor", "gpus"])
def test_help_and_wrong_calls(command):
    assert "--json" in cuprobe(command, "--help").stdout
    assert "--frobnicate" in cuprobe(command, "--frobnicate", exit=2).stderr


@pytest.mark.parametrize("file", [CLI, BUILD / "src/core/libcuprobe.so"])
def test_only_the_runtimes_and_codecs_are_needed(file):
    lines = must("readelf", "-d", file).splitlines()
    needed = {line.split("[")[1].split(".so")[0] for line in lines if "(NEEDED)" in line}
    runtimes = {"libc", "libm", "libdl", "libpthread", "libgcc_s", "libstdc++"}
    others = {name for name in needed - runtimes if not name.startswith("ld-linux")}
    for_packages = {"libz"} if file == CLI else set()
    assert others <= {"libzstd", "liblz4", "libasan", "libubsan", *for_packages}
