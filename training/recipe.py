"""A recipe: the TOML file that says how a network is trained."""

import re
import tomllib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ..common.errors import FovealError
from .networks.eye import Shape

SHIPPED_RECIPE = Path(__file__).parent / "recipes" / "shipped.toml"
FINE_TUNING_RECIPE = SHIPPED_RECIPE.with_name("fine-tuning.toml")


@dataclass(frozen=True)
class Recipe:
    """docs/training.md explains each setting."""

    steps: int
    seed: int = 0
    people_per_step: int = 8
    validation_people: int = 64
    validation_sittings: int = 1
    render_share: float = 0.5
    learning_rate: float = 0.004
    weight_decay: float = 0.05
    checkpoint_steps: int = 250
    eye_channels: tuple[int, ...] = Shape.eye_channels
    face_channels: tuple[int, ...] = Shape.face_channels
    hidden: int = Shape.hidden

    @property
    def shape(self) -> Shape:
        return Shape(self.eye_channels, self.face_channels, self.hidden)

    @classmethod
    def read(cls, path: Path, defaults: "Recipe | None" = None) -> "Recipe":
        settings = _read_toml(path)
        names = [field.name for field in fields(cls)]
        if "steps" not in settings and defaults is None:
            raise FovealError(f"{path} must say how many `steps` to train for")
        for name, value in settings.items():
            if name not in names:
                raise FovealError(f"{path}: `{name}` is not a setting; they are {', '.join(names)}")
            if wanted := _complaint(name, value):
                raise FovealError(f"{path}: `{name}` must be {wanted}, not {value!r}")
            if isinstance(value, list):
                settings[name] = tuple(value)
        return replace(defaults, **settings) if defaults else cls(**settings)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FovealError(f"{path} is not UTF-8 text; save it as that") from error
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Quoted, so that a character that cannot be seen, such as a no-break space, shows.
        number = re.search(r"at line (\d+)", str(error))
        line = f": {text.splitlines()[int(number[1]) - 1]!r:.80}" if number else ""
        raise FovealError(f"{path} is not TOML: {error}{line}") from error


def _complaint(name: str, value: object) -> str | None:
    default = getattr(Recipe, name, 1)
    if isinstance(default, tuple):
        fits = isinstance(value, list) and len(value) == len(default)
        fits = fits and all(type(item) is int and item > 0 for item in value)  # pyright: ignore
        return None if fits else f"a list of {len(default)} positive whole numbers"
    if isinstance(default, float):
        return (
            None
            if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1
            else "a number from 0 to 1"
        )
    least = 0 if name in ("seed", "validation_sittings") else 2 if name == "hidden" else 1
    return None if type(value) is int and value >= least else f"a whole number from {least}"
