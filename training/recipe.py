"""A recipe: the TOML file that says how a network is trained."""

import re
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from ..common.checking import checked
from ..common.errors import FovealError
from ..device.normalise import FACE_PATCH_SIZES_PX
from .data.shards import FRAMES_PER_PERSON
from .networks import dinov2
from .networks.eye import Shape

RECIPES_FOLDER = Path(__file__).parent / "recipes"
SHIPPED_RECIPE = RECIPES_FOLDER / "small.toml"
FINE_TUNING_RECIPE = RECIPES_FOLDER / "fine-tuning.toml"

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Channels = Annotated[tuple[Positive, ...], Meta(min_length=1)]
Strides = tuple[Annotated[int, Meta(ge=1, le=2)], ...]


class Recipe(Struct, frozen=True):
    """docs/training.md is generated from these descriptions.

    Attributes:
        steps: The length of the run.
        seed: With the step, it decides which pictures are drawn.
        people_per_step: Each brings 16 pictures.
        photographs_per_step: A multiple of 16. It applies if there are labelled photographs.
        validation_people: How many are held out for the curves.
        validation_sittings: How many of each real person's last sessions are held out, but never all.
        render_share: Beside real sessions, the share of a step's people who are rendered.
        learning_rate: The peak. It falls to zero over the last 70% of the steps.
        dinov2_learning_rate: That of a teacher's last block.
        weight_decay: How strongly weights are drawn towards zero.
        bfloat16: It is faster on a GPU or with AVX-512 BF16, and much slower elsewhere.
        checkpoint_steps: How often the run is saved.
        eye_channels, eye_strides, face_channels, face_strides: One number for each convolution.
        face_patch_px: The size at which the face is seen, which may also be `[88, 56]`.
        hidden: The width of the dense layers.
        dinov2_blocks: From 1 to 12 makes a teacher, with that many of DINOv2-small's blocks.
    """

    steps: Positive
    seed: Count = 0
    people_per_step: Positive = 8
    photographs_per_step: Annotated[int, Meta(ge=FRAMES_PER_PERSON, multiple_of=FRAMES_PER_PERSON)] = 64
    validation_people: Positive = 64
    validation_sittings: Count = 1
    render_share: Share = 0.5
    learning_rate: Share = 0.004
    dinov2_learning_rate: Share = 0.0002
    weight_decay: Share = 0.05
    bfloat16: bool = False
    checkpoint_steps: Positive = 250
    eye_channels: Channels = Shape.eye_channels
    eye_strides: Strides = Shape.eye_strides
    face_channels: Channels = Shape.face_channels
    face_strides: Strides = Shape.face_strides
    face_patch_px: tuple[int, int] = Shape.face_patch_px
    hidden: Annotated[int, Meta(ge=2)] = Shape.hidden
    dinov2_blocks: Annotated[int, Meta(ge=0, le=dinov2.BLOCK_COUNT)] = Shape.dinov2_blocks

    def __post_init__(self) -> None:
        for part in ("eye", "face"):
            channels, strides = (len(getattr(self, f"{part}_{name}")) for name in ("channels", "strides"))
            if channels != strides:
                raise ValueError(f"`{part}_channels` has {channels} numbers, and `{part}_strides` {strides}")
        if self.face_patch_px not in FACE_PATCH_SIZES_PX:
            sizes = " or ".join(str(list(size_px)) for size_px in FACE_PATCH_SIZES_PX)
            raise ValueError(f"`face_patch_px` must be {sizes}")

    @property
    def shape(self) -> Shape:
        settings = structs.asdict(self)
        return Shape(**{each.name: settings[each.name] for each in fields(Shape) if each.name in settings})

    @classmethod
    def read(cls, path: Path, defaults: "Recipe | None" = None) -> "Recipe":
        settings, names = _read_toml(path), cls.__struct_fields__
        # msgspec can refuse these too, but would not say what the settings are.
        if unknown := [name for name in settings if name not in names]:
            raise FovealError(f"{path}: `{unknown[0]}` is not a setting; they are {', '.join(names)}")
        return checked((structs.asdict(defaults) if defaults else {}) | settings, cls, f"{path}: {{}}")


def recipe_path(name: str) -> Path:
    """A file, or else one of Foveal's own recipes by its name."""
    own = {path.stem: path for path in sorted(RECIPES_FOLDER.glob("*.toml"))}
    if Path(name).is_file():
        return Path(name)
    if name not in own:
        raise FovealError(f"{name} is no file, and none of the recipes {', '.join(own)}")
    return own[name]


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
