"""What a network was trained on, and on what terms. It passes from checkpoint to checkpoint to manifest."""

from pathlib import Path
from typing import Literal, TypedDict

import msgspec

from ...common.errors import FovealError
from ...common.files import whole_file

ORIGINS_NAME = "origins.json"
CommercialUse = Literal["allowed", "unknown", "forbidden"]


class Origin(TypedDict):
    name: str
    licence: str
    commercial_use: CommercialUse


RENDERS = Origin(
    name="Foveal's renders, from ICT-FaceKit (USC Institute for Creative Technologies) and the "
    "Face Research Lab London Set (DeBruine and Jones 2017)",
    licence="MIT and CC BY 4.0",
    commercial_use="allowed",
)
FAIRFACE = Origin(
    name="Photographs from FairFace (Karkkainen and Joo 2021), with model-labelled gaze. "
    "Their subjects, who include children, were not asked",
    licence="CC BY 4.0",
    commercial_use="allowed",
)
DINOV2 = Origin(
    name="The answers of a teacher tuned from DINOv2-small (Oquab and others 2023, Meta AI)",
    licence="Apache-2.0",
    commercial_use="allowed",
)
MPIIFACEGAZE = Origin(
    name="MPIIFaceGaze (Zhang, Sugano, Fritz and Bulling 2017)",
    licence="CC BY-NC-SA 4.0",
    commercial_use="forbidden",
)


def saved_sessions(licence: str | None = None, non_commercial: bool = False) -> Origin:
    """Without names or paths: a model may travel further than its pictures."""
    return Origin(
        name="Saved sessions",
        licence=licence or "not stated",
        commercial_use="forbidden" if non_commercial else "unknown",
    )


def photographs(credit: str | None, licence: str | None, commercial_use: CommercialUse) -> Origin:
    return Origin(
        name=f"Photographs{f' from {credit}' if credit else ''}, with model-labelled gaze",
        licence=licence or "not stated",
        commercial_use=commercial_use,
    )


def write_origins(folder: Path, origins: list[Origin]) -> None:
    with whole_file(folder / ORIGINS_NAME) as file:
        file.write(msgspec.json.format(msgspec.json.encode(origins)))


def read_origins(folder: Path) -> list[Origin]:
    try:
        return msgspec.json.decode((folder / ORIGINS_NAME).read_bytes(), type=list[Origin])
    except (FileNotFoundError, msgspec.DecodeError) as error:
        raise FovealError(
            f"{folder / ORIGINS_NAME} is missing or damaged; run `foveal label` again into another folder"
        ) from error


def describe(origins: list[Origin]) -> str:
    return "\n".join(
        f"Trained on: {origin['name']}. Licence: {origin['licence']}. "
        f"Commercial use: {origin['commercial_use']}."
        for origin in origins
    )
