#!/usr/bin/env python3
"""Times whole processes, warm and side by side.

Usage: bench.py BUILD_DIR [PART...], where a part is one of the names in PARTS.

A part says that it is skipped where its inputs are not at hand. It finds them like this:

    cuobjdump, cubloaty          on PATH
    NVIDIA's libraries           in the toolkit of the nvcc on PATH
    CUPROBE_BENCH_WHEELS         a folder that holds the WHEELS, at any depth
    CUPROBE_BENCH_ISAL_PYTHON    a Python that has the package isal, if this one does not
    CUPROBE_BENCH_ENVIRONMENT    a Python environment with PyTorch
    CUPROBE_BENCH_EARLIER        another cuprobe, to set beside this one on that environment
"""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import PIPE
from typing import Optional, Union

Command = list[Union[str, Path]]

BUILD = Path(sys.argv[1])
CLI = BUILD / "src/tool/cli/cuprobe"
PROGRAMS = BUILD / "tests/bench"
TOOLKIT = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").parents[1]
COMPARED = ["cublas", "cublasLt", "cudnn_engines_precompiled", "cusparse", "nccl"]
CUFFT_CONTAINERS = 23_984
WHEELS = ["torch-2.7.1", "vllm-0.35.0", "xformers-0.0.30", "flashinfer_cubin-0.6.13"]
FIXTURES = Path(__file__).parents[1] / "fixtures"


def run(command: Command) -> None:
    """Exits 1 and 3 are answers of `check`."""
    done = subprocess.run(command, stdout=subprocess.DEVNULL)
    if done.returncode not in ([0, 1, 3] if "check" in command else [0]):
        done.check_returncode()


def milliseconds(command: Command) -> float:
    start = time.perf_counter()
    run(command)
    return (time.perf_counter() - start) * 1000


def processor_seconds(command: Command) -> float:
    def so_far() -> float:
        return os.times().children_user + os.times().children_system

    before = so_far()
    run(command)
    return so_far() - before


def medians(rounds: int, *commands: Command) -> list[float]:
    """Takes turns, so that a busy moment costs every command alike. The first round warms up."""
    samples = [[milliseconds(command) for command in commands] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*samples[1:])]


def peak_mib(command: Command) -> float:
    measured: Command = [PROGRAMS / "peak_memory", *command]
    done = subprocess.run(measured, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(done.stderr.split()[-1]) / 1024


def mib_read(command: Command) -> float:
    """Linux adds what a child has read to its parent's count."""

    def so_far() -> int:
        return int(Path("/proc/self/io").read_text().split()[1])

    before = so_far()
    run(command)
    return (so_far() - before) / 2**20


def cold_milliseconds(command: Command, folder: Path) -> float:
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return milliseconds(command)


def toolkit_library(name: str) -> Optional[Path]:
    return next(TOOLKIT.glob(f"lib*/lib{name}.so.*"), None)


def cost(command: Command, rounds: int) -> tuple[float, float]:
    return medians(rounds, command)[0], peak_mib(command)


def scan_libraries() -> None:
    ratios = []
    for name in [*COMPARED, "cufft"]:
        library = toolkit_library(name)
        if not library:
            print(f"{name}: skipped, it is not in the toolkit")
            continue
        ours, our_peak = cost([CLI, "scan", library], 31)
        line = f"{name}: {ours:.1f} ms, {our_peak:.0f} MiB"
        if name in COMPARED and shutil.which("cuobjdump"):
            theirs, their_peak = cost(["cuobjdump", "-lelf", "-lptx", library], 3)
            ratios.append(theirs / ours)
            line += f"; cuobjdump {theirs:.0f} ms, {their_peak:.0f} MiB; {ratios[-1]:.0f}x"
        print(line, flush=True)
    if ratios:
        print(
            f"geometric mean: {statistics.geometric_mean(ratios):.0f}x; least: {min(ratios):.0f}x"
        )
    else:
        print("comparison: skipped, it needs cuobjdump on PATH and the toolkit's libraries")


def list_kernels() -> None:
    library = toolkit_library("curand")
    if not library:
        print("kernels: skipped, cuRAND is not in the toolkit")
        return
    ours, our_peak = cost([CLI, "scan", "--kernels", library], 5)
    print(f"kernels of cuRAND: {ours:.0f} ms, {our_peak:.0f} MiB", flush=True)
    peers: list[Command] = [["cuobjdump", "-symbols", library], ["cubloaty", library]]
    for peer in peers:
        if not (shutil.which(peer[0]) and shutil.which("cuobjdump")):
            print(f"  {peer[0]}: skipped, it and cuobjdump must be on PATH")
            continue
        theirs, their_peak = cost(peer, 1)
        print(f"  {peer[0]}: {theirs:.0f} ms, {their_peak:.0f} MiB; {theirs / ours:.1f}x")


def scan_wheels() -> None:
    folder = os.environ.get("CUPROBE_BENCH_WHEELS")
    if not folder:
        print("wheels: skipped, CUPROBE_BENCH_WHEELS is not set")
        return
    python = os.environ.get("CUPROBE_BENCH_ISAL_PYTHON", sys.executable)
    has_isal = subprocess.run([python, "-c", "import isal"], capture_output=True).returncode == 0
    ratios = []
    for name in WHEELS:
        wheel = next(Path(folder).rglob(f"{name}-*.whl"), None)
        if not wheel:
            print(f"{name}: skipped, it is not in {folder}")
            continue
        commands: list[Command] = [[CLI, "scan", wheel]]
        if has_isal:
            commands.append([python, Path(__file__).with_name("inflate.py"), wheel])
        times = medians(3, *commands)
        line = f"{name}: {times[0]:.0f} ms, {peak_mib(commands[0]):.0f} MiB"
        if has_isal:
            ratios.append(times[0] / times[1])
            line += f"; zipfile with ISA-L {times[1]:.0f} ms; {ratios[-1]:.2f} of its time"
        print(line, flush=True)
    if ratios:
        print(f"geometric mean: {statistics.geometric_mean(ratios):.2f} of its time")
    elif not has_isal:
        print("comparison: skipped, it needs the Python package isal")


def check_many() -> None:
    gpus = "sm_50,sm_52,sm_60,sm_61,sm_70,sm_75,sm_80,sm_86,sm_89,sm_90,sm_100,sm_103,sm_120,sm_121"
    files = 2000
    with tempfile.TemporaryDirectory() as folder:
        for number in range(files):
            shutil.copy(FIXTURES / "samples/13.2/multi.fatbin", f"{folder}/{number}.fatbin")
        duration, peak = cost([CLI, "check", folder, "--gpu", gpus, "--json"], 3)
    print(
        f"check --json, {files * len(gpus.split(','))} results: {duration:.0f} ms, {peak:.0f} MiB"
    )


def check_environment() -> None:
    environment = os.environ.get("CUPROBE_BENCH_ENVIRONMENT")
    if not environment:
        print("environment: skipped, CUPROBE_BENCH_ENVIRONMENT is not set")
        return
    programs = filter(None, [str(CLI), os.environ.get("CUPROBE_BENCH_EARLIER")])
    commands: list[Command] = [[p, "check", environment, "--gpu", "H100"] for p in programs]
    for command, warm in zip(commands, medians(7, *commands)):
        read = mib_read(command)
        cold = cold_milliseconds(command, Path(environment))
        print(f"{command[0]}: {warm:.0f} ms warm, {cold:.0f} ms cold, {read:.0f} MiB read")
        print(f"  peak memory: {peak_mib(command):.0f} MiB")


def scale_up() -> None:
    container = (FIXTURES / "selection/images/compute_80-13.0.fatbin").read_bytes()
    for count in [CUFFT_CONTAINERS, 10 * CUFFT_CONTAINERS]:
        with tempfile.NamedTemporaryFile() as file:
            file.write((b"padding." + container) * count)
            file.flush()
            duration, peak = cost([CLI, "scan", file.name], 5)
        print(f"{count} containers: {duration:.0f} ms, {peak:.0f} MiB")


def start_up() -> None:
    looks = [float(subprocess.check_output([PROGRAMS / "inspect_self"])) for _ in range(101)]
    print(f"inspect_self: {statistics.median(looks):.2f} ms")
    if subprocess.run([PROGRAMS / "bare_init"]).returncode == 0:
        ours, bare = medians(41, [CLI, "devices", "--full"], [PROGRAMS / "bare_init"])
        print(f"devices --full: {ours:.0f} ms; dlopen and cuInit {bare:.0f} ms; {ours / bare:.2f}x")
    else:
        ours, empty = medians(301, [CLI], [PROGRAMS / "empty"])
        print(f"without a driver: {ours:.1f} ms; an empty C++ program {empty:.1f} ms")


def embed_two_files() -> None:
    forms = {
        "whole": [],
        "system codecs": ["-DCUPROBE_SYSTEM_CODECS"],
        "probe only": ["-DCUPROBE_PROBE_ONLY"],
    }
    with tempfile.TemporaryDirectory() as folder:
        run([Path(__file__).parents[2] / "scripts/amalgamate", folder])
        program, loader = Path(folder, "app"), Path(folder, "cuprobe.o")
        link: Command = ["g++", "-s", Path(__file__).with_name("empty.cpp"), "-o", program]
        run(link)
        empty_bytes = program.stat().st_size
        for name, flags in forms.items():
            source = f"{folder}/cuprobe.cpp"
            build: Command = ["g++", "-std=c++17", "-O2", *flags, "-c", source, "-o", loader]
            seconds = min(processor_seconds(build) for _ in range(3))
            run([*link, loader, "-Wl,--as-needed", "-lzstd", "-llz4"])
            added = (program.stat().st_size - empty_bytes) / 1000
            print(f"the two files, {name}: {seconds:.1f} s, adds {added:.0f} KB", flush=True)


def microseconds_per_launch(alone: Command, watched: Command) -> tuple[float, float]:
    """Processes of both kinds take turns on one core, so that noise meets them alike."""
    pinned: Command = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
    with contextlib.ExitStack() as stack:
        processes = [
            stack.enter_context(
                subprocess.Popen([*pinned, *command], stdin=PIPE, stdout=PIPE, bufsize=0)
            )
            for command in [alone, watched] * 8
        ]
        rounds = [[time_a_batch(process) for process in processes] for _ in range(60)]
    typical = [statistics.median(batches) for batches in zip(*rounds)]
    return statistics.median(typical[0::2]), statistics.median(typical[1::2])


def time_a_batch(launcher: "subprocess.Popen[bytes]") -> float:
    assert launcher.stdin and launcher.stdout
    launcher.stdin.write(b"\n")
    return float(launcher.stdout.readline())


def watch_a_run() -> None:
    if not shutil.which("nvcc") or b"(device " not in subprocess.check_output([CLI, "devices"]):
        print("watching: skipped, it needs nvcc and a GPU")
        return
    with tempfile.TemporaryDirectory() as folder:
        launcher = Path(folder, "launch")
        source = Path(__file__).with_name("launch_cost.cu")
        run(["nvcc", "-arch=native", f"-L{TOOLKIT}/lib", source, "-o", launcher])
        watching: Command = [CLI, "run", "--output", os.devnull, "--"]
        alone, watched = microseconds_per_launch([launcher], [*watching, launcher])
        print(f"a launch: {alone:.2f} us alone, {watched:.2f} us watched", flush=True)
        one_batch: Command = ["sh", "-c", 'echo | "$0"', launcher]
        # A process that keeps the GPU awake spares each run the driver's cold start.
        with subprocess.Popen([launcher], stdin=PIPE, stdout=PIPE, bufsize=0) as awake:
            time_a_batch(awake)
            alone, watched = medians(15, one_batch, [*watching, *one_batch])
        print(f"a whole run: {alone:.0f} ms alone, {watched:.0f} ms watched")


PARTS = {
    "libraries": scan_libraries,
    "kernels": list_kernels,
    "wheels": scan_wheels,
    "results": check_many,
    "environment": check_environment,
    "containers": scale_up,
    "start": start_up,
    "two_files": embed_two_files,
    "watching": watch_a_run,
}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part]()
