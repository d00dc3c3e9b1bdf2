"""A compute capability, which is text that compares as a version."""

import re
from typing import Union

_Other = Union[str, tuple[int, ...]]


def _numbers_of(value: _Other) -> tuple[int, ...]:
    if isinstance(value, tuple):
        return (*value, 0)[:2]
    found = re.fullmatch(r"(\d+)(?:\.(\d+))?", value.strip())
    if found is None:
        raise ValueError(f'{value!r} is no compute capability, such as "8.6"')
    return int(found[1]), int(found[2] or 0)


class Capability(str):
    """Equal to "9.0", but ordered by its numbers, so that "10.0" comes after "8.0"."""

    __slots__ = ()

    def __lt__(self, other: _Other) -> bool:
        return _numbers_of(self) < _numbers_of(other)

    def __le__(self, other: _Other) -> bool:
        return _numbers_of(self) <= _numbers_of(other)

    def __gt__(self, other: _Other) -> bool:
        return _numbers_of(self) > _numbers_of(other)

    def __ge__(self, other: _Other) -> bool:
        return _numbers_of(self) >= _numbers_of(other)
