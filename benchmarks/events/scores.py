"""Compares detected fixations and blinks with those that really happened."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

from ...device.stream.events import BlinkEvent, FixationEvent
from ..report import format_table


@dataclass(frozen=True)
class TrueEvent:
    """`group` names its row in the table."""

    time_s: float
    duration_s: float
    group: str


Event = TrueEvent | FixationEvent | BlinkEvent


@dataclass
class Scores:
    """Of one kind of event, at one frame rate.

    Attributes:
        found: By group, whether each true event was found.
        extra_count: Detections that are no true event's best match, such as its second half.
    """

    found: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    extra_count: int = 0
    onset_errors_s: list[float] = field(default_factory=list)
    duration_errors_s: list[float] = field(default_factory=list)

    def add(self, truths: Sequence[TrueEvent], detections: Sequence[FixationEvent | BlinkEvent]) -> None:
        """Pairs are one to one, nearest onsets first. So of two that were merged, the second is missed."""
        pairs = [(truth, seen) for truth in truths for seen in detections if _overlap(truth, seen)]
        pairs.sort(key=lambda pair: abs(pair[0].time_s - pair[1].time_s))
        matches: dict[TrueEvent, Event] = {}
        for truth, detection in pairs:
            if truth not in matches and detection not in matches.values():
                matches[truth] = detection
                self.onset_errors_s.append(detection.time_s - truth.time_s)
                self.duration_errors_s.append(detection.duration_s - truth.duration_s)
        for truth in truths:
            self.found[truth.group].append(truth in matches)
        self.extra_count += len(detections) - len(matches)


def format_scores(by_kind: Mapping[str, Mapping[str, Scores]]) -> str:
    """A table for each kind of event, with a column for each frame rate."""
    return "\n\n".join(
        format_table((kind, *by_rate), _rows(list(by_rate.values()))) for kind, by_rate in by_kind.items()
    )


def _rows(columns: Sequence[Scores]) -> Iterable[list[str]]:
    for group in sorted(columns[0].found):
        yield [f"Found, {group}", *(f"{sum(c.found[group])}/{len(c.found[group])}" for c in columns)]
    yield ["Extra", *(str(column.extra_count) for column in columns)]
    yield ["Median onset error, ms", *(_median_ms(column.onset_errors_s) for column in columns)]
    yield ["Median duration error, ms", *(_median_ms(column.duration_errors_s) for column in columns)]


def _overlap(first: Event, second: Event) -> bool:
    return (
        first.time_s < second.time_s + second.duration_s and second.time_s < first.time_s + first.duration_s
    )


def _median_ms(errors_s: Sequence[float]) -> str:
    return f"{round(1000 * median(errors_s)):+d}" if errors_s else "-"
