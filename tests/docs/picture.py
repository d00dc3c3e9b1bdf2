"""Draws the README's picture: what the command writes to a terminal, as an SVG."""

import contextlib
import os
import pty
import re
import subprocess
import termios
from fcntl import ioctl
from html import escape
from struct import pack

from harness import SOURCE
from project import Project

PICTURE = SOURCE / "docs/terminal.svg"
COMMANDS = ["cuprobe check --gpu 'RTX 3090@570'", "cuprobe check dist --gpu T4,A100,H100"]
COLUMNS = 112
CELL_WIDTH, LINE_HEIGHT, MARGIN = 8.45, 20, 18
COLOURS = {"31": "#ff7b72", "32": "#7ee787", "33": "#e3b341", "34": "#79c0ff", "36": "#76e3ea"}


def on_a_terminal(project, command):
    ours, theirs = pty.openpty()
    ioctl(theirs, termios.TIOCSWINSZ, pack("4H", 50, COLUMNS, 0, 0))
    # The progress line goes to stderr.
    subprocess.run(
        ["bash", "-c", command],
        cwd=project.folder,
        env={**project.variables, "TERM": "xterm"},
        stdout=theirs,
        stderr=subprocess.DEVNULL,
    )
    os.close(theirs)
    written = b""
    with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
        while more := os.read(ours, 4096):
            written += more
    os.close(ours)
    return project.as_shown(written.decode()).splitlines()


def spans_of(line):
    """Each run of text, with the attributes that its escape codes stand for."""
    pieces = re.split(r"\x1b\[([\d;]*)m", line)
    for codes, text in zip(["", *pieces[1::2]], pieces[::2]):
        style = "".join(f' fill="{COLOURS[code]}"' for code in codes.split(";") if code in COLOURS)
        if "1" in codes.split(";"):
            style += ' font-weight="bold"'
        if text:
            yield style, text


def drawn():
    project, lines = Project(), []
    for command in COMMANDS:
        lines += [f"\x1b[34m$ \x1b[1m{command}", *on_a_terminal(project, command), ""]
    rows = [list(spans_of(line)) for line in lines[:-1]]
    longest = max(sum(len(text) for _, text in row) for row in rows)
    width, height = round(longest * CELL_WIDTH) + 2 * MARGIN, len(rows) * LINE_HEIGHT + 2 * MARGIN
    svg = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"',
        ' font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">',
        f'<rect width="{width}" height="{height}" rx="8" fill="#0d1117"/>',
    ]
    for number, row in enumerate(rows, start=1):
        place = f'x="{MARGIN}" y="{MARGIN + number * LINE_HEIGHT - 5}"'
        spans = "".join(f"<tspan{style}>{escape(text)}</tspan>" for style, text in row)
        svg.append(f'<text {place} fill="#e6edf3" xml:space="preserve">{spans}</text>')
    return "\n".join([*svg, "</svg>\n"])
