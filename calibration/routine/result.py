"""How a run of the routine ended."""

from dataclasses import dataclass

from ..quality import Quality


@dataclass
class RoutineResult:
    """
    Attributes:
        failure: Why the new fit must not be used. None if it passed.
        cause: The kind of failure, for programs.
        before, after: On the validation targets, by what there was and by the new fit. A check has no before.
        fitted: On a schedule, by the new fit on its own frames. This flatters it.
        drift_deg: For a touch-up, how far off the profile was.
    """

    failure: str | None = None
    cause: str | None = None
    calibration_s: float = 0.0
    total_s: float = 0.0
    targets_used: int = 0
    targets_repeated: int = 0
    distance_mm: float | None = None
    before: Quality | None = None
    after: Quality | None = None
    fitted: Quality | None = None
    drift_deg: float | None = None
