"""The files of /sys, /proc and /dev that made-up machines have, by their paths."""

import pytest
from harness import document

GTX_1050, K80, H100, GH200, RTX_4090, RTX_5090 = 0x1C8D, 0x102D, 0x2330, 0x2342, 0x2684, 0x2B85
CONTAINER = {".dockerenv": ""}
WSL = {"dev/dxg": ""}
MIG = "proc/driver/nvidia/capabilities/gpu0/mig"


def cards(*ids):
    facts = [{"vendor": "0x10de", "class": "0x030000", "device": hex(id)} for id in ids]
    return {
        f"sys/bus/pci/devices/0000:0{slot}:00.0/{name}": value + "\n"
        for slot, card in enumerate(facts)
        for name, value in card.items()
    }


def module(release, open):
    kind = "Open Kernel Module for x86_64" if open else "x86_64 Kernel Module"
    return {
        "proc/driver/nvidia/version": f"NVRM version: NVIDIA UNIX {kind}  {release}  Mon\n",
        **dict.fromkeys(["dev/nvidiactl", "dev/nvidia-uvm", "dev/nvidia0", "dev/nvidia1"], ""),
    }


SERVER = {**cards(H100), **module("580.178.04", open=True)}

HAS_DRIVER = document("devices")["driver"]["path"] is not None
needs_no_driver = pytest.mark.skipif(HAS_DRIVER, reason="the system loader finds a libcuda here")
