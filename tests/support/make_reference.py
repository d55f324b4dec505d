"""Rewrites the parts of the manual that come from the code: python tests/support/make_reference.py"""

import inspect
import json
import re
import runpy
from collections import defaultdict
from dataclasses import fields
from itertools import groupby
from pathlib import Path

import click
import msgspec
from stated_limits import LIMITS

from foveal.calibration.profile_file import Header
from foveal.calibration.routine.presenter import TargetCue
from foveal.calibration.sample import Measurements, Reason, Sample
from foveal.cli.main import main
from foveal.device.daemon.outputs import lsl
from foveal.device.daemon.settings import _READERS
from foveal.device.daemon.web.dispatch import _FIELDS
from foveal.device.daemon.web.requests import Requests
from foveal.device.offline import batch, gaze_table
from foveal.device.stream import recording
from foveal.device.stream.messages import _CLASSES, Gaze
from foveal.device.stream.trials import TRIAL_TYPES
from foveal.training.recipe import FINE_TUNING_RECIPE, Recipe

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
    """How it is written, and what it means. click's own wording changes with its version."""
    meaning, _, default = (option.help or "").partition("[default: ")
    if option.show_default:
        default = str(option.default) if option.show_default is True else option.show_default
    note = "Required." if option.required else default and f"Default: {default.removesuffix(']')}."
    value = option.metavar or "|".join(map(str, getattr(option.type, "choices", ())))
    written = _code((*option.opts, *option.secondary_opts))
    if not option.is_flag:
        written = f"{written[:-1]} {value or option.type.name.split()[0].upper()}`"
    return written, f"{meaning.strip()} {note}".strip()


def _flags(command):
    return {option.name: _flag(option) for option in command.params if isinstance(option, click.Option)}


def _setting_flags():
    return {name: flag for name, flag in _flags(main.get_command(None, "run")).items() if name in _READERS}


def _usage(path, command):
    arguments = (each for each in command.params if isinstance(each, click.Argument))
    return " ".join(
        (path, *(each.metavar or each.name.upper() + "..." * (each.nargs < 0) for each in arguments))
    )


def _summary(command):
    return " ".join(inspect.cleandoc(command.help).split("\n\n")[0].split())


def _commands():
    """A group, such as the benchmarks, gets only a row for each of its commands."""
    settings, parts = _setting_flags(), []
    for name in main.list_commands(None):
        path, command = f"foveal {name}", main.get_command(None, name)
        parts += [f"## {path}", f"`{_usage(path, command)}`: {_summary(command)}"]
        if isinstance(command, click.Group):
            rows = [
                (
                    f"`{_usage(path, each)}`",
                    _summary(each),
                    _code(option.opts[0] for option in each.params if isinstance(option, click.Option)),
                )
                for path, each in commands(command, path)
                if not isinstance(each, click.Group)
            ]
            parts.append(_table(("Command", "Does", "Flags"), rows))
            continue
        flags = _flags(command)
        shared = [name for name, flag in flags.items() if settings.get(name) == flag]
        parts.append(
            _table(("Flag", "Meaning"), [flag for name, flag in flags.items() if name not in shared])
        )
        if shared:
            parts.append(
                "It takes every setting." if shared == list(settings) else f"Settings: {_code(shared)}."
            )
    return "\n\n".join(parts)


def _settings():
    return _table(("Flag", "Meaning"), _setting_flags().values())


def _attributes(kind):
    """Each name under "Attributes:" or "Args:" in the docstring, with its description."""
    entries = re.findall(r"^    ([\w, ]+): (.*(?:\n {8}.*)*)", inspect.getdoc(kind), re.MULTILINE)
    return {name: " ".join(text.split()) for names, text in entries for name in names.split(", ")}


def _described(kind, names):
    descriptions = _attributes(kind)
    assert set(names) == set(descriptions), f"the docstring of {kind.__name__} must describe each new field"
    return descriptions


def _grouped(descriptions):
    return [(_code(group), text) for text, group in groupby(descriptions, descriptions.get)]


def _fields():
    rows, seen = [], set()
    for kind, only in ((Measurements, ""), (Gaze, " Only on the stream."), (Sample, " Only from `Tracker`.")):
        names = set(_names(kind)) - seen
        rows += [(group, text + only) for group, text in _grouped(_described(kind, names))]
        seen |= names
    return _table(("Field", "Meaning"), rows)


def _messages():
    kinds = {name: kind for name, kind in _CLASSES.items() if kind is not Gaze} | TRIAL_TYPES
    rows = [
        (f"`{name}`", _code(_names(kind)), inspect.getdoc(kind).splitlines()[0])
        for name, kind in kinds.items()
    ]
    return _table(("`type`", "Fields", "Meaning"), rows)


def _target():
    return _table(("Field of a `target`", "Meaning"), _grouped(_described(TargetCue, _names(TargetCue))))


def _names(kind):
    return [field.name for field in fields(kind)]


def _requests():
    def listed(name):
        if _attributes(getattr(Requests, name)):
            return "Below"
        each = msgspec.structs.fields(_FIELDS[name])
        return ", ".join(f"**`{field.name}`**" if field.required else f"`{field.name}`" for field in each)

    rows = [
        (f"`{name}`", listed(name), inspect.getdoc(getattr(Requests, name)).splitlines()[0])
        for name in _FIELDS
    ]
    return _table(("`type`", "Fields", "Does"), rows)


def _request_fields(name):
    descriptions = _described(getattr(Requests, name), _FIELDS[name].__struct_fields__)
    return _table((f"Field of `{name}`", "Meaning"), _grouped(descriptions))


def _columns():
    tables = {
        "`foveal track --output`": gaze_table.COLUMNS,
        "A recording": recording.COLUMNS,
        "The LSL stream": lsl.CHANNELS,
        "`quality.csv`": batch._COLUMNS,
    }
    return _table(("Of", "In order"), [(name, _code(columns)) for name, columns in tables.items()])


def _objects(name, kind):
    """The keys of a JSON object, and then those of each object within it."""
    if keys := getattr(kind, "fields", ()):
        yield f"`{name}`", _code(key.encode_name for key in keys)
    for key in keys:
        yield from _objects(key.encode_name, key.type)
    for inner in (*getattr(kind, "types", ()), *filter(None, [getattr(kind, "item_type", None)])):
        yield from _objects(name, inner)


def _profile():
    return _table(("Object", "Keys"), _objects("header", msgspec.inspect.type_info(Header)))


def _recipe():
    descriptions, tuning = _described(Recipe, Recipe.__struct_fields__), Recipe.read(FINE_TUNING_RECIPE)

    def default(name):
        usual = next(field for field in msgspec.structs.fields(Recipe) if field.name == name)
        text = "Required" if usual.required else f"`{json.dumps(usual.default)}`"
        tuned = getattr(tuning, name)
        return text if tuned == usual.default else f"{text}, or `{json.dumps(tuned)}` in fine-tuning"

    groups = [(list(names), text) for text, names in groupby(descriptions, descriptions.get)]
    rows = [(_code(names), ", ".join(map(default, names)), text) for names, text in groups]
    return _table(("Setting", "Default", "Meaning"), rows)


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
    "messages": _messages,
    "target": _target,
    "requests": _requests,
    "start_trial": lambda: _request_fields("start_trial"),
    "calibrate": lambda: _request_fields("calibrate"),
    "columns": _columns,
    "profile": _profile,
    "recipe": _recipe,
    "limits": lambda: _table(("What", "Limit"), LIMITS.items()),
}

if __name__ == "__main__":
    for page in ROOT.glob("docs/*.md"):
        text = page.read_text("utf-8")
        if (fresh := refreshed(text)) != text:
            page.write_text(fresh, "utf-8", newline="\n")
            print(f"Rewrote {page.relative_to(ROOT)}")
