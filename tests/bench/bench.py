#!/usr/bin/env python3
"""Times whole processes, warm and side by side. Usage: bench.py BUILD_DIR"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Union

Command = list[Union[str, Path]]

BUILD = Path(sys.argv[1])
CLI = BUILD / "src/cli/cuprobe"
PROGRAMS = BUILD / "tests/bench"
TOOLKIT = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").parents[1]
COMPARED = ["cublas", "cublasLt", "cudnn_engines_precompiled", "cusparse", "nccl"]
CUFFT_CONTAINERS = 23_984


def milliseconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - start) * 1000


def medians(rounds: int, *commands: Command) -> list[float]:
    """Takes turns, so that a busy moment costs every command alike. The first round warms up."""
    samples = [[milliseconds(command) for command in commands] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*samples[1:])]


def peak_mib(command: Command) -> float:
    done = subprocess.run([PROGRAMS / "peak_memory", *command], capture_output=True, check=True)
    return int(done.stderr.split()[-1]) / 1024


def cost(command: Command, rounds: int) -> tuple[float, float]:
    return medians(rounds, command)[0], peak_mib(command)


def scan_libraries() -> None:
    ratios = []
    for name in [*COMPARED, "cufft"]:
        library = next(TOOLKIT.glob(f"lib*/lib{name}.so.*"), None)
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
        print(f"geometric mean: {statistics.geometric_mean(ratios):.0f}x")
    else:
        print("comparison: skipped, it needs cuobjdump on PATH and the toolkit's libraries")


def scale_up() -> None:
    images = Path(__file__).parents[1] / "fixtures/selection/images"
    container = (images / "compute_80-13.0.fatbin").read_bytes()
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


if __name__ == "__main__":
    scan_libraries()
    scale_up()
    start_up()
