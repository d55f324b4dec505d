"""The daemon's settings, from flags and from one TOML file. Both use the same names."""

import difflib
import ipaddress
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any

import msgspec
from platformdirs import user_config_path, user_data_path

from ...calibration.geometry import Setup
from ...calibration.screens import OtherScreen
from ...common.errors import FovealError
from ...common.files import from_home
from ...common.plane import Size, parse_place, parse_size
from ..model import SHIPPED_NAMES
from ..sources.cameras import NAME_PREFIX
from ..sources.picture import ROTATIONS_DEG
from ..sources.webcam import CameraMode
from ..stream.messages import DEFAULT_PORT

MAX_SETTINGS_BYTES = 64 * 2**10

_SETUP_NAMES = tuple(field.name for field in fields(Setup))
_TOKEN = re.compile(r"[A-Za-z0-9_.~-]{16,256}")
_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*://(?:[a-z0-9_.-]+|\[[0-9a-f:]+\])(?::[0-9]{1,5})?)/?")
_DESTINATION = re.compile(r" *(?:([A-Za-z0-9_.-]{1,253})|\[([0-9A-Fa-f:.]+)\]) *: *([0-9]{1,5}) *")
_TIMES = "[xX\N{MULTIPLICATION SIGN}]"
_QUOTED_BACKSLASH = re.compile(rb'= *"[^"\n]*\\')
_ESCAPED_CONTROL = re.compile(r"[\b\f\n\r\t]")
_BACKSLASH_HINT = " Put a path with backslashes in single quotes."
_CAMERA_MODE = re.compile(rf"([1-9]\d{{1,3}}) ?{_TIMES} ?([1-9]\d{{1,3}})(?: ?@ ?([1-9]\d{{0,2}}))?")


@dataclass(frozen=True)
class Settings:
    """docs/daemon.md describes each. `setup` holds the fields of `Setup` that the user gave."""

    source: str = "0"
    loop: bool = False
    camera_mode: CameraMode | None = None
    rotate: int = 0
    flip: bool = False
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    token: str | None = field(default=None, repr=False)
    allow_origin: tuple[str, ...] = ()
    open_gaze: int | None = None
    open_gaze_host: str = "127.0.0.1"
    lsl: bool = False
    lsl_network: bool = False
    opentrack: tuple[str, int] | None = None
    osc: tuple[str, int] | None = None
    optikey: int | None = None
    attention: bool = False
    attention_deg: float = 20.0
    profile: str | None = None
    record: Path | None = None
    recordings: Path = field(default_factory=lambda: user_data_path("foveal", appauthor=False) / "recordings")
    backend: str = "tflite"
    model: Path | None = None
    other_screens: tuple[OtherScreen, ...] = ()
    setup: Mapping[str, Any] = field(default_factory=dict)


def default_settings_path() -> Path:
    return user_config_path("foveal", appauthor=False) / "settings.toml"


def load_settings(path: Path | None, flags: Mapping[str, Any]) -> Settings:
    """Flags that are not None win over the file. With no `path`, the user's own file is read if it exists."""
    if path is None and default_settings_path().is_file():
        path = default_settings_path()
    values = _read_file(path) if path else {}
    for name, value in flags.items():
        if value is not None:
            values[name] = _convert(name, value, f"--{name.replace('_', '-')}")
    # Clients are told these paths, and work in other folders.
    values |= {name: values[name].absolute() for name in ("record", "recordings") if name in values}
    setup = {name: values.pop(name) for name in _SETUP_NAMES if name in values}
    return Settings(**values, setup=setup)


def _read_file(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MAX_SETTINGS_BYTES + 1)
    if len(content) > MAX_SETTINGS_BYTES:
        raise FovealError(f"{path} is larger than the {MAX_SETTINGS_BYTES >> 10} kB that settings may be.")
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise FovealError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        hint = _BACKSLASH_HINT if _QUOTED_BACKSLASH.search(content) else ""
        raise FovealError(f"{path} is not valid TOML: {error}.{hint}") from error

    values = {}
    for key, value in table.items():
        name = _name_of(key)
        if name not in _READERS:
            near = difflib.get_close_matches(name, _READERS, 1)
            hint = f"Did you mean {near[0]}?" if near else f"The settings are {', '.join(_READERS)}."
            raise FovealError(f"{path}: there is no setting {key!r:.60}. {hint}")
        if name in values:
            raise FovealError(f"{path} sets {name} twice.")
        # "D:\new\trials" is valid TOML, with a line break and a tab in it.
        if isinstance(value, str) and _ESCAPED_CONTROL.search(value):
            raise FovealError(f"{path}: {key} holds a control character.{_BACKSLASH_HINT}")
        values[name] = _relative_to(path.parent, name, _convert(name, value, f"{path}: {key}"))
    return values


def _name_of(key: str) -> str:
    return key.lower().replace("-", "_")


def _relative_to(folder: Path, name: str, value: Any) -> Any:
    """A service's working folder is anyone's guess, so paths in the file start from the file."""
    if name == "model" and str(value) in SHIPPED_NAMES and not (folder / value).exists():
        return value
    if isinstance(value, Path):
        return folder / value
    if name == "source" and (value.isdigit() or value.lower().startswith(NAME_PREFIX) or "://" in value):
        return value
    if name == "source" or (name == "profile" and ("/" in value or os.sep in value)):
        return str(folder.absolute() / from_home(value))
    return value


def _convert(name: str, value: Any, where: str) -> Any:
    read, expected = _READERS[name]
    try:
        return read(value)
    except (ValueError, TypeError, OverflowError, msgspec.ValidationError) as error:
        shown = "" if name == "token" else f", not {value!r:.60}"
        if name == "other_screens":  # Too long to show, and a key that follows the table lands inside it.
            shown = f". {error!s:.200}".replace("$", name)
        raise FovealError(f"{where} must be {expected}{shown}.") from None


def _exactly(*kinds: type, allowed: Callable[[Any], object] = lambda _: True) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if type(value) not in kinds or not allowed(value):
            raise ValueError(value)
        return value

    return read


_text = _exactly(str, allowed=lambda text: text and "\0" not in text)
_number = _exactly(int, float)
_port = _exactly(int, allowed=lambda port: 0 <= port < 2**16)
_known_port = _exactly(int, allowed=lambda port: 0 < port < 2**16)


def _path(value: Any) -> Path:
    return from_home(value if isinstance(value, Path) else _text(value))


def _numbers(kind: Any, parse: Callable[[str], tuple[float, ...]]) -> Callable[[Any], tuple[float, ...]]:
    return lambda value: parse(value) if isinstance(value, str) else msgspec.convert(value, kind)


def _match(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    return _exactly(re.Match)(pattern.fullmatch(text))


def _camera_mode(value: Any) -> CameraMode:
    return CameraMode(*(int(part) for part in _match(_CAMERA_MODE, value).groups() if part))


def _origins(value: Any) -> tuple[str, ...]:
    listed = [value] if isinstance(value, str) else value
    return tuple(_match(_ORIGIN, _text(origin).lower())[1] for origin in listed)


def _address(value: Any) -> str:
    return "127.0.0.1" if value == "localhost" else str(ipaddress.ip_address(_text(value)))


def _destination(value: Any) -> tuple[str, int]:
    name, ipv6, port = _match(_DESTINATION, value).groups()
    return name or ipv6, _known_port(int(port))


def _other_screens(value: Any) -> tuple[OtherScreen, ...]:
    """Names, sizes and places are written as they are for the main screen. One screen needs no list."""
    tables = msgspec.convert([value] if isinstance(value, dict) else value, list[dict[str, Any]])
    screens = [{_name_of(key): each for key, each in table.items()} for table in tables]
    for screen in screens:
        for name, parse in (("screen_mm", parse_size), ("top_left_mm", parse_place)):
            if isinstance(screen.get(name), str):
                screen[name] = parse(screen[name])
    return msgspec.convert(screens, Annotated[tuple[OtherScreen, ...], msgspec.Meta(max_length=7)])


_READERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "source": (
        lambda value: _text(str(_exactly(str, int)(value))),
        "a camera's number, camera:NAME or a path",
    ),
    **dict.fromkeys(("loop", "flip", "lsl", "lsl_network", "attention"), (_exactly(bool), "true or false")),
    "rotate": (_exactly(int, allowed=ROTATIONS_DEG.__contains__), "0, 90, 180 or 270"),
    "camera_mode": (_camera_mode, 'like "1280x720" or "1280x720@30"'),
    **dict.fromkeys(
        ("host", "open_gaze_host"), (_address, 'an IP address, such as "127.0.0.1" or "0.0.0.0"')
    ),
    **dict.fromkeys(("port", "open_gaze"), (_port, "a whole number from 0 to 65535")),
    **dict.fromkeys(("opentrack", "osc"), (_destination, 'like "127.0.0.1:4242": a host and a port')),
    "optikey": (_known_port, "a whole number from 1 to 65535"),
    "attention_deg": (_exactly(int, float, allowed=lambda deg: 1 <= deg <= 70), "a number from 1 to 70"),
    "token": (lambda value: _match(_TOKEN, value)[0], "16 to 256 letters, digits, dashes or underscores"),
    "allow_origin": (_origins, 'like "http://localhost:8000": a scheme, a host and no path'),
    "profile": (_text, "a name or a path"),
    "record": (_path, "a path"),
    "recordings": (_path, "a path"),
    "backend": (_exactly(str, allowed=("tflite", "onnx").__contains__), '"tflite" or "onnx"'),
    "model": (_path, '"small", "large" or a path'),
    "screen_mm": (_numbers(Size, parse_size), 'like "302x189" or [302, 189]'),
    "camera_mm": (_numbers(tuple[float, float, float], parse_place), "like [151, -8, 0]"),
    **dict.fromkeys(
        ("camera_tilt_deg", "camera_pan_deg", "camera_roll_deg", "fov_deg"), (_number, "a number")
    ),
    "other_screens": (
        _other_screens,
        "a list of up to 7 like {screen_mm = [531, 299], top_left_mm = [360, -60, 0], turn_deg = 20}",
    ),
}
