"""The results. Each attribute is a key of the JSON that docs/schemas describes."""

import functools
from dataclasses import dataclass, field, fields
from typing import Any, Callable, Optional, TypeVar, get_args, get_origin, get_type_hints


@dataclass(frozen=True)
class Record:
    """A value that is not known is None."""

    json: dict[str, Any] = field(repr=False, compare=False)
    """Every key, also those that have no attribute."""


@dataclass(frozen=True)
class Driver(Record):
    """`state` is "ready", or says how the driver failed: "not_installed", "timed_out" and so on."""

    state: str
    reason: Optional[str]
    version: Optional[str]
    path: Optional[str]
    cuda_error: Optional[int]


@dataclass(frozen=True)
class Device(Record):
    """One GPU. `index` is CUDA's number, which can differ from nvidia-smi's."""

    index: int
    name: Optional[str]
    uuid: Optional[str]
    pci_bus_id: Optional[str]
    compute_capability: Optional[str]
    architecture: Optional[str]
    integrated: Optional[bool]
    driver_version: Optional[str]
    compute_mode: Optional[str]
    sm_count: Optional[int]
    total_cores: Optional[int]
    core_clock_khz: Optional[int]
    warp_size: Optional[int]
    max_threads_per_block: Optional[int]
    max_threads_per_sm: Optional[int]
    total_memory_bytes: Optional[int]
    shared_memory_per_block_bytes: Optional[int]
    shared_memory_per_sm_bytes: Optional[int]
    l2_cache_bytes: Optional[int]
    memory_clock_khz: Optional[int]
    memory_bus_width_bits: Optional[int]
    peak_bandwidth_gbs: Optional[float]
    ecc_enabled: Optional[bool]
    attributes: dict[str, Optional[int]] = field(repr=False, hash=False)

    @property
    def capability(self) -> Optional[tuple[int, int]]:
        """(9, 0) for "9.0". Compare this one: as text, "10.0" is below "8.0"."""
        if self.compute_capability is None:
            return None
        major, minor = self.compute_capability.split(".")
        return int(major), int(minor)


@dataclass(frozen=True)
class Machine(Record):
    """The driver and its GPUs."""

    driver: Driver
    devices: list[Device]


@dataclass(frozen=True)
class Finding(Record):
    """Something wrong with a machine or an environment. `id` never changes; the sentences may."""

    id: str
    severity: str
    cause: str
    evidence: str
    fix: str
    command: Optional[str] = None


@dataclass(frozen=True)
class Diagnosis(Machine):
    """What `doctor` found, worst first. It is true only where CUDA is usable and has no error."""

    usable: bool
    passed: bool
    findings: list[Finding]

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class File(Record):
    """The device code in one file. `unknown` is the cause, where that code cannot be read."""

    path: str
    format: str
    cubin: list[str]
    ptx: list[str]
    lto: list[str]
    toolkits: list[str]
    unknown: Optional[str]
    coverage: dict[str, list[str]]


@dataclass(frozen=True)
class Scan(Record):
    """What `scan` found."""

    files: list[File]
    files_without_code: int
    runtime_compilers: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Fix(Record):
    """What to do. `add` has the flags for "nvcc", "cmake" and "torch", if a rebuild would help."""

    text: str
    add: Optional[dict[str, Optional[str]]]
    command: Optional[str] = None


@dataclass(frozen=True)
class Verdict(Record):
    """What happens on one GPU with one driver."""

    gpu: str
    label: str
    driver: Optional[str]
    verdict: str
    passed: bool
    reason: str


@dataclass(frozen=True)
class FileVerdict(Verdict):
    """`verdict` is "native", "jit", "partial", "fails", "no_device_code" or "unknown"."""

    path: str
    selected: list[str]
    missing_kernels: list[str]
    cuda_error: Optional[int]
    oldest_driver: Optional[str]
    fix: Optional[Fix]


@dataclass(frozen=True)
class PackageVerdict(Verdict):
    """`verdict` is "runs", "limited", "fails" or "unknown"."""

    name: str
    version: Optional[str]
    unavailable: list[str]


@dataclass(frozen=True)
class Check(Record):
    """What `check` found. It is true only where it passed."""

    passed: bool
    conclusion: str
    packages: list[PackageVerdict]
    results: list[FileVerdict]
    findings: list[Finding]
    notes: list[str]

    def __bool__(self) -> bool:
        return self.passed


R = TypeVar("R", bound=Record)
_types_of: Callable[[type], dict[str, Any]] = functools.cache(get_type_hints)


def from_json(kind: type[R], json: dict[str, Any]) -> R:
    types = _types_of(kind)
    names = [each.name for each in fields(kind) if each.name != "json"]
    return kind(json, **{name: _convert(types[name], json[name]) for name in names if name in json})


def _convert(kind: Any, value: Any) -> Any:
    if value is None:
        return None
    if get_origin(kind) is list:
        return [_convert(get_args(kind)[0], each) for each in value]
    if type(None) in get_args(kind):
        return _convert(get_args(kind)[0], value)
    if get_origin(kind) is None and issubclass(kind, Record):
        return from_json(kind, value)
    return value
