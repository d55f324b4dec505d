"""The parts of a status that say who is tracked, and where. Clients and recordings both get them."""

from collections.abc import Sequence
from typing import Any

from ...calibration.profile import Profile
from ...calibration.setup_choice import SetupChoice
from ...common.plane import Size


def tracking_status(
    name: str | None,
    profile: Profile | None,
    choice: SetupChoice,
    mismatches: Sequence[str],
    listed_screens_mm: Sequence[Size] = (),
    problems: Sequence[str] = (),
) -> dict[str, Any]:
    setup, origin = choice
    return {
        "profile": {
            "name": name,
            "calibrated": profile is not None,
            "fits": not mismatches,
            "warnings": [*mismatches, *problems],
            **(profile.summary() if profile else {}),
        },
        "screen": {"size_mm": setup.screen_mm, "origin": origin, "listed_mm": list(listed_screens_mm)},
        "setup": setup.as_stored(),
    }
