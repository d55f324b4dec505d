"""Which trials and participants are left out of the group's result. Every rule is in this file."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..device.analysis.history import ProfileInUse
from ..device.analysis.take import RecordingData
from ..device.analysis.trial import Trial


@dataclass(frozen=True)
class Rules:
    max_loss: float = 0.3
    max_error_deg: float = 4.0
    min_trials: float = 0.5
    keep_uncalibrated: bool = False

    def stated(self) -> dict[str, str]:
        """Each rule under its name, in the order in which they are tried."""
        rules = {
            "broken_off": "The trial was not ended, because its program or the recording stopped.",
            "uncalibrated": "The tracker was not calibrated.",
            "inaccurate": (
                f"Gaze was over {self.max_error_deg:g}° from its targets, in the last validation or check "
                "before the trial or in the next check after it."
            ),
            "profile_unfit": "For most of the trial, the tracker said that the profile did not fit.",
            "loss": f"There was no gaze for over {self.max_loss:.0%} of the time.",
            "participant": f"The other rules left under {self.min_trials:.0%} of the participant's trials.",
        }
        return {
            name: text for name, text in rules.items() if name != "uncalibrated" or not self.keep_uncalibrated
        }

    def against_trial(
        self, trial: Trial, span: RecordingData, error_deg: float | None, loss: float
    ) -> str | None:
        lasted_s = zip(span.states, span.seconds_in_each_state(), strict=True)
        broken = {
            "broken_off": not trial.completed,
            "uncalibrated": not span.main_state.profile.calibrated and not self.keep_uncalibrated,
            "inaccurate": (error_deg or 0) > self.max_error_deg,
            "profile_unfit": sum(each_s for state, each_s in lasted_s if not state.fits)
            > span.duration_s / 2,
            "loss": round(loss, 4) > self.max_loss,
        }
        return next((name for name, is_broken in broken.items() if is_broken), None)

    def against_participant(self, exclusions: Sequence[str | None]) -> bool:
        return exclusions.count(None) < self.min_trials * len(exclusions)


class MeasuredErrors:
    """What a recording's validations and checks say of the trials between them."""

    def __init__(self, take: RecordingData, trials: Sequence[Trial]) -> None:
        onsets_s = sorted(trial.onset_s for trial in trials)
        self._checks: dict[ProfileInUse, list[tuple[float, float]]] = {}
        for profile in take.profiles:
            checks = [(run.time_s, run.accuracy_deg or 0.0) for run in take.history.checks_of(profile)]
            # A check that was repeated before the next trial gives way to its repeat.
            self._checks[profile] = [
                check
                for check, repeat in pairwise([*checks, None])
                if check
                and not (repeat and bisect_left(onsets_s, check[0]) == bisect_left(onsets_s, repeat[0]))
            ]

    def around(self, trial: Trial, profile: ProfileInUse) -> tuple[float | None, bool]:
        """The larger of the errors on either side in degrees, and whether one is from after the onset."""
        checks = self._checks.get(profile, [])
        next_one = bisect_left(checks, (trial.onset_s,))
        before_deg = checks[next_one - 1][1] if next_one else profile.accuracy_deg
        # A recording that is taken as one trial holds its checks.
        last_one = bisect_left(checks, (trial.end_s,))
        later_deg = [error_deg for _, error_deg in checks[next_one : last_one + 1]]
        known_deg = [each for each in (before_deg, *later_deg) if each is not None]
        return max(known_deg, default=None), bool(later_deg)
