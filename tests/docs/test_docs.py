"""The manual's samples run and print what it shows, its links work, and its lists are whole."""

import re

import pytest
from harness import SOURCE, cuprobe
from picture import PICTURE, drawn
from project import Project
from samples import PAGES, TOOLKIT, output_of, rewritten

REFERENCE = SOURCE / "docs/reference"
UPDATE = "If the change is meant, run scripts/update_manual.py."
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(SOURCE)))


@each_page
def test_the_samples_print_what_the_page_shows(page):
    text, is_whole = rewritten(page)
    assert page.read_text() == text, UPDATE
    if not is_whole:
        pytest.skip(f"some samples need nvcc of {TOOLKIT}")


def test_the_picture_is_current():
    assert PICTURE.read_text() == drawn(), UPDATE


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.S | re.M)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    def is_broken(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return not target.exists() or (anchor and anchor not in anchors_of(target))

    assert list(filter(is_broken, re.findall(r"\]\((?!https:)([^)]+)\)", prose_of(page)))) == []


def test_the_readme_leads_to_every_page():
    readme = (SOURCE / "README.md").read_text()
    unlinked = [page.name for page in PAGES if f"({page.relative_to(SOURCE)})" not in readme]
    assert unlinked == ["README.md"]


def test_the_table_of_findings_is_the_sources():
    source = (SOURCE / "src/core/doctor/findings.inc").read_text()
    effects = re.findall(r"^CUPROBE_FINDING\((\w+), (\w+)\)", source, re.M)
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", (REFERENCE / "findings.md").read_text(), re.M)
    words = {"": "passes", "exit 3": "undecided"}
    assert effects and sorted((id, words[cell.strip()]) for id, cell in rows) == sorted(effects)


@pytest.mark.parametrize("command", ["devices", "scan", "check", "doctor", "run", "gpus"])
def test_every_option_is_listed(command):
    page = (REFERENCE / ("run.md" if command == "run" else "commands.md")).read_text()
    options = set(re.findall(r"--[a-z-]+", cuprobe(command, "--help").stdout)) - {"--help"}
    assert options - set(re.findall(r"--[a-z-]+", page)) == set()


def names_in(page):
    """The identifiers that start a span of code."""
    return set(re.findall(r"(?<![^\s(\[])`([A-Za-z_]\w*)", prose_of(page)))


def words_in(*patterns):
    files = [file for pattern in patterns for file in SOURCE.glob(pattern)]
    return {word for file in files for word in re.findall(r"\w+", file.read_text())}


@pytest.mark.parametrize("page", ["cpp-api.md", "c-api.md"])
def test_the_api_reference_shows_only_names_that_exist(page):
    of_others = {"CUDA_VISIBLE_DEVICES", "GLIBCXX_3", "LoadLibrary", "SIGCHLD"}
    of_others |= {"dl_iterate_phdr", "dlopen", "pthread_cancel"}
    ours = words_in("include/cuprobe/*", "src/packaging/two_files/*")
    assert names_in(REFERENCE / page) - ours - of_others == set()


def test_the_python_reference_is_the_module():
    code = """
import cuprobe, dataclasses
for name in sorted(set(cuprobe.__all__) - {"Record", "Verdict"}):
    kind = getattr(cuprobe, name)
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else []
    print(name, *[each.name for each in fields])
"""
    page = (REFERENCE / "python-api.md").read_text()
    for line in output_of(Project(), f"python - <<'END'{code}END").splitlines():
        name, *attributes = line.split()
        assert re.search(rf"[`.]{name}[`(]", page), name
        if attributes:
            (row,) = re.findall(rf"^\| `{name}` \|(.*)", page, re.M)
            shown = set(re.findall(r"`(\w+)`", row)) - {"capability"}  # That one is a property.
            assert shown == set(attributes) - {"json"}


def test_the_architecture_names_files_and_functions_that_exist():
    page = prose_of(SOURCE / "docs/architecture.md")
    places = re.findall(r"`(\w+)\(\)`\s+in\s+`([\w/.]+)`", page)
    assert len(places) > 10
    for function, file in places:
        assert f" {function}(" in (SOURCE / "src/tool" / file).read_text(), (function, file)
    folders = {each.name for each in SOURCE.glob("src/[ct]*/*") if each.is_dir()}
    assert folders - set(re.findall(r"`(\w+)`", page)) == set()
