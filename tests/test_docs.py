import re
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest
from make_reference import commands, refreshed

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
FOLDERS = (
    "analysis",
    "benchmarks",
    "calibration",
    "cli",
    "common",
    "device",
    "examples",
    "export",
    "training",
)


def is_source(path):
    return path.suffix in (".py", ".js", ".html", ".sh", ".toml")


def python_in(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_generated_parts_are_fresh(page):
    text = page.read_text("utf-8")
    assert text == refreshed(text), "run: python tests/support/make_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_that_a_page_shows_have_those_flags(page):
    known = dict(commands())
    for words, rest in re.findall(
        r"(?:^|`|  )foveal((?: [a-z][a-z-]*)+)([^`#\n]*)", page.read_text("utf-8"), re.M
    ):
        name = max(
            (name for name in known if f"foveal{words} ".startswith(f"{name} ")), key=len, default=None
        )
        assert name, f"there is no command foveal{words}"
        assert name == f"foveal{words}" or not isinstance(known[name], click.Group), f"foveal{words}"
        options = [each for each in known[name].params if isinstance(each, click.Option)]
        flags = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r" (--[\w-]+)", rest)) <= flags | {"--help"}, name


def test_every_flag_is_listed():
    listed = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("commands.md", "daemon.md"))
    flags = {flag for _, command in commands() for each in command.params for flag in each.opts}
    assert {flag for flag in flags if flag.startswith("--")} <= set(re.findall(r"--[\w-]+", listed))


def test_pages_that_the_code_names_exist():
    sources = [path for name in FOLDERS for path in (ROOT / name).rglob("*.*") if is_source(path)]
    named = {page for path in sources for page in re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8"))}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_every_picture_is_shown():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert [path.name for path in ROOT.glob("docs/images/*") if f"images/{path.name})" not in text] == []


def test_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text("utf-8")))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


@pytest.mark.parametrize("page", ["README.md", "docs/embedding.md"])
def test_client_example_is_the_one_that_the_tests_run(page):
    assert python_in(page)[0] in (ROOT / "examples/print_gaze.py").read_text("utf-8")


def test_guide_tracks_the_demo_clip(demo_frames):
    command = [sys.executable, "-c", python_in("docs/embedding.md")[1]]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    targets = [target for role in ("calibration", "test") for _, target in demo_frames[role]]
    points = [re.match(r"\((\S+), (\S+)\)", line) for line in lines]
    pairs = np.array(
        [(*each.groups(), *target) for each, target in zip(points, targets, strict=True) if each], float
    )
    assert len(pairs) > 0.9 * len(targets)
    # Uncalibrated gaze has an offset, but moves with the targets.
    assert np.corrcoef(pairs.T)[(0, 1), (2, 3)].min() > 0.8
