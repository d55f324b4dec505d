"""A recording of any length: python tests/support/made_up_recording.py HOUR.csv 3600"""

import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from foveal.calibration.geometry import Setup
from foveal.calibration.quality import Quality, Viewing, measure_target
from foveal.calibration.routine.plan import VALIDATION_TARGETS
from foveal.device.stream.events import BlinkEvent, FixationEvent
from foveal.device.stream.messages import Gaze, Marker, Notice
from foveal.device.stream.recording import Recorder, start_notice

VIEWING = Viewing((344, 194), 500)
START_S = 1000.0
MARKER = '=1+1 "<script>alert(1)</script>" Zoë'
# Of the 12 frames of each fixation, one is dropped. Every fifth fixation ends in a blink of 3 frames.
FIXATION_S = 0.4


def validation_points():
    random = np.random.default_rng(1)
    noisy = {t: random.normal(np.add(t, (0.03, -0.04)), 0.012, (15, 2)) for t in VALIDATION_TARGETS}
    return {t: [None if i == 7 else (x, y) for i, (x, y) in enumerate(p)] for t, p in noisy.items()}


def write_recording(path, duration_s, screen_origin="settings", profile_deleted_s=None):
    quality = Quality.of([measure_target(*shown, 0.5, VIEWING) for shown in validation_points().items()])
    status = {
        "camera": {"nominal_rate_hz": 30.0},
        "profile": {"calibrated": True, "time_unix_s": 1.8e9, "validation": asdict(quality.mean)},
        "screen": {"origin": screen_origin},
        "setup": asdict(Setup(VIEWING.screen_mm)),
    }
    recorder = Recorder(path, start_notice(START_S, None))
    recorder.add(Notice("status", {"time_s": START_S, **status}))
    recorder.add(Notice("calibration", {"time_s": START_S, "passed": True, "after": asdict(quality)}))
    for message in _messages(round(duration_s / FIXATION_S)):
        recorder.add(message)
    if profile_deleted_s is not None:
        status |= {"time_s": START_S + profile_deleted_s, "profile": {"calibrated": False}}
        recorder.add(Notice("status", status))
    recorder.close(timeout_s=120)
    return path


def _messages(fixation_count):
    random = np.random.default_rng(2)
    for index in range(fixation_count):
        from_s, blinks = START_S + 0.1 + index * FIXATION_S, index % 5 == 4
        centre = (0.15, 0.35, 0.6, 0.85)[index % 4], (0.25, 0.5, 0.8)[index // 4 % 3]
        if index % 10 == 0:
            yield Marker(from_s, f"trial {index // 10}" if index else MARKER)
        for step, (x, y) in enumerate(random.normal(centre, (0.006, 0.01), (12, 2)).round(5).tolist()):
            time_s, frame = from_s + step / 30, 12 * index + step
            if blinks and step >= 9:
                yield Gaze(time_s, False, "blink", frame=frame)
            elif step != 4:
                yield Gaze(
                    time_s,
                    True,
                    None,
                    x,
                    y,
                    2.5,
                    21.5,
                    -9.5,
                    4.25,
                    0.0,
                    15.0,
                    500.0,
                    0.9,
                    frame=frame,
                    smooth_x=x,
                    smooth_y=y,
                )
        yield FixationEvent(from_s, (8 if blinks else 11) / 30, *centre, ended=True)
        if blinks:
            yield BlinkEvent(from_s + 9 / 30, 0.1)


if __name__ == "__main__":
    write_recording(Path(sys.argv[1]), float(sys.argv[2]))
