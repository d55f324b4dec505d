"""Rewrites the parts of the manual that come from the code: python tests/support/make_reference.py"""

import inspect
import re
import runpy
from collections import defaultdict
from dataclasses import fields
from itertools import groupby
from pathlib import Path

import click

from foveal.calibration.sample import Measurements, Reason, Sample
from foveal.cli.main import main
from foveal.device.daemon.settings import _READERS
from foveal.device.stream.messages import Gaze

ROOT = Path(__file__).parent.parent.parent
_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def refreshed(text):
    return _BLOCK.sub(lambda block: f"{block[1]}\n{_WRITERS[block[2]]()}\n\n{block[3]}", text)


def commands(group=main, path="foveal"):
    """Each command under what is typed to run it, in the order of `--help`."""
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield f"{path} {name}", command
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")


def _table(headings, rows):
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in rows)
    return "\n".join(
        (f"| {' | '.join(headings)} |", "|---" * len(headings) + "|", *(f"| {line} |" for line in lines))
    )


def _code(names):
    return ", ".join(f"`{name}`" for name in names)


def _flag(option):
    """How it is written, what it means and its default. click's own wording changes with its version."""
    meaning, _, default = (option.help or "").partition("[default: ")
    if option.required or option.show_default:
        default = "Required" if option.required else option.show_default
        default = str(option.default) if default is True else default
    value = option.metavar or "|".join(map(str, getattr(option.type, "choices", ())))
    written = _code((*option.opts, *option.secondary_opts))
    if not option.is_flag:
        written = f"{written[:-1]} {value or option.type.name.split()[0].upper()}`"
    return written, meaning.strip(), default.removesuffix("]")


def _flags(command):
    return {option.name: _flag(option) for option in command.params if isinstance(option, click.Option)}


def _setting_flags():
    return {name: flag for name, flag in _flags(main.get_command(None, "run")).items() if name in _READERS}


def _commands():
    settings, parts = _setting_flags(), []
    for path, command in commands():
        flags = _flags(command)
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        usage = [each.metavar or each.name.upper() + "..." * (each.nargs < 0) for each in arguments]
        parts.append(f"{'#' * len(path.split())} {path}")
        parts.append(inspect.cleandoc(command.help).replace("\b\n", ""))
        if usage:
            parts.append(f"Usage: `{path} {' '.join(usage)}`")
        shared = [name for name, flag in flags.items() if settings.get(name) == flag]
        if own := [flag for name, flag in flags.items() if name not in shared]:
            parts.append(_table(("Flag", "Meaning", "Default"), own))
        if shared:
            parts.append(f"It also takes the flags of these [settings](settings.md): {_code(shared)}.")
    return "\n\n".join(parts)


def _settings():
    flags = _setting_flags()
    rows = [(f"`{name}`", *flags.get(name, ("", "", "")), _READERS[name][1]) for name in flags | _READERS]
    return _table(("Key", "Flag", "Meaning", "Default", "The key's value"), rows)


def _attributes(kind):
    """Each name under "Attributes:" in the docstring, with its description."""
    entries = re.findall(r"^    ([\w, ]+): (.*(?:\n {8}.*)*)", inspect.getdoc(kind), re.MULTILINE)
    return {name: " ".join(text.split()) for names, text in entries for name in names.split(", ")}


def _fields():
    rows, seen = [], set()
    for kind, where in ((Measurements, "Everywhere"), (Gaze, "The stream"), (Sample, "`Tracker`")):
        names, descriptions = {field.name for field in fields(kind)} - seen, _attributes(kind)
        assert names == set(descriptions), f"the docstring of {kind.__name__} must describe each new field"
        rows += [(_code(group), text, where) for text, group in groupby(descriptions, descriptions.get)]
        seen |= names
    return _table(("Field", "Meaning", "Found in"), rows)


def _reasons():
    descriptions = _attributes(Reason)
    return _table(("Reason", "Meaning"), [(f"`{reason}`", descriptions[reason.name]) for reason in Reason])


def _imports():
    released, names = runpy.run_path(str(ROOT / "tests/test_released.py")), defaultdict(set)
    for module, listed in (*released["STABLE_NAMES"].items(), *released["imports_in_the_manual"]()):
        names[module].update(re.findall(r"\w+", listed))
    return _table(
        ("Module", "Names"), [(f"`{module}`", _code(sorted(names[module]))) for module in sorted(names)]
    )


_WRITERS = {
    "commands": _commands,
    "settings": _settings,
    "fields": _fields,
    "reasons": _reasons,
    "imports": _imports,
}

if __name__ == "__main__":
    for page in ROOT.glob("docs/*.md"):
        text = page.read_text("utf-8")
        if (fresh := refreshed(text)) != text:
            page.write_text(fresh, "utf-8", newline="\n")
            print(f"Rewrote {page.relative_to(ROOT)}")
