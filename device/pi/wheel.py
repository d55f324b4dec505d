"""Packs the installed Foveal into a wheel again, with no network and no build tools."""

import base64
import hashlib
import io
import tomllib
import zipfile
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any

from ..model import Model
from ..vision.face import FaceFinder

# Installed, this is the `foveal` folder. In an editable install it is the clone.
_ROOT = Path(__file__).parents[2]
_METADATA_NAMES = ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE", "licenses/NOTICE")


def own_wheel() -> tuple[str, bytes]:
    """Its file name and content. The same files always give the same bytes."""
    # A damaged model should be found here, not on a board with no screen.
    Model.open().load()
    FaceFinder()

    # A clone's own egg-info folder may be found too.
    installed = next(each for each in Distribution.discover(name="foveal") if each.read_text("WHEEL"))
    stem = f"foveal-{installed.version}"
    metadata = {name: installed.read_text(name) or "" for name in _METADATA_NAMES}
    if (_ROOT / "pyproject.toml").is_file():
        project = tomllib.loads((_ROOT / "pyproject.toml").read_text(encoding="utf-8"))
        files = _files_of_clone(project["tool"]["setuptools"])
        # A clone's code may be newer than its installed metadata, and need more.
        metadata["METADATA"] = _with_requirements(metadata["METADATA"], project["project"]["dependencies"])
    else:
        ours = [file for file in installed.files or [] if file.parts[0] == "foveal"]
        files = [_ROOT.parent / file for file in ours if file.suffix != ".pyc"]
    members = {
        f"foveal/{path.relative_to(_ROOT).as_posix()}": path.read_bytes()
        for path in sorted(files, key=Path.as_posix)
    }
    members |= {f"{stem}.dist-info/{name}": text.encode() for name, text in metadata.items()}
    record_name = f"{stem}.dist-info/RECORD"
    record = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in members.items()]
    members[record_name] = "".join([*record, f"{record_name},,\n"]).encode()

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", packed.getvalue()


def _files_of_clone(layout: dict[str, Any]) -> list[Path]:
    """Only what a build would ship: a clone may also hold its owner's recordings."""
    data = layout["package-data"]
    return [
        path
        for package in layout["packages"]
        for pattern in ("*.py", *data["*"], *data.get(package, ()))
        for path in _ROOT.joinpath(*package.split(".")[1:]).glob(pattern)
        if path.is_file() and not path.name.startswith(".")
    ]


def _with_requirements(metadata: str, requirements: list[str]) -> str:
    """In place of those that it had. The extras' stay."""
    headers, _, description = metadata.partition("\n\n")
    kept = [
        line for line in headers.splitlines() if not line.startswith("Requires-Dist") or "extra ==" in line
    ]
    return "\n".join([*kept, *(f"Requires-Dist: {each}" for each in requirements), "", description])


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
