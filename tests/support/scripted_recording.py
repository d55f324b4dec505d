"""Recordings whose every row a test chooses. Times are seconds from the start."""

from dataclasses import asdict

from foveal.calibration.geometry import Setup
from foveal.calibration.quality import Measures
from foveal.calibration.sample import Sample
from foveal.device.stream.messages import Marker, Notice
from foveal.device.stream.pipeline import Pipeline
from foveal.device.stream.recording import RecordingFile, start_notice
from foveal.device.stream.trials import AreaMove, TrialEnd, TrialKeeper, TrialStart

START_S = 1000.0
STEP_S = 0.04
SETUP = Setup((344, 194))
# 15 January 2027, 08:00 UTC.
MADE_UNIX_S = 1_800_000_000
_HEAD = {"head_x_mm": 0.0, "head_y_mm": 15.0, "head_z_mm": 500.0}


def measures(accuracy_deg):
    return asdict(Measures(accuracy_deg, 0.2, 0.2, 0.1, 0.0, 25.0))


class Script:
    """Each method adds to the recording at the time that it has reached."""

    def __init__(self, name="anna", accuracy_deg=1.0, camera_state="running", rate_hz=25):
        self.now_s, self._pipeline, self._trials = START_S, Pipeline(SETUP.screen_mm), TrialKeeper()
        self.messages = [start_notice(START_S, None)]
        self._profile, self._camera = {}, {"state": camera_state, "nominal_rate_hz": rate_hz}
        self.use(name, accuracy_deg)

    def status(self, camera_state=None, **profile):
        self._profile = self._profile | profile
        self._camera = self._camera | {"state": camera_state or self._camera["state"]}
        parts = {"camera": self._camera, "profile": self._profile, "screen": {"origin": "settings"}}
        return self._add([Notice("status", {"time_s": self.now_s, **parts, "setup": asdict(SETUP)})])

    def use(self, name, accuracy_deg):
        """With no accuracy, there is no calibration."""
        self._profile = {"name": name, "calibrated": accuracy_deg is not None, "warnings": []}
        made = {
            "time_unix_s": MADE_UNIX_S + round(self.now_s - START_S),
            "validation": measures(accuracy_deg),
        }
        return self.status(**(made if accuracy_deg else {}))

    def run(self, name, accuracy_deg, passed=True, mode="replace"):
        scores = measures(accuracy_deg)
        after = {"mean": scores, "targets": [{"target": [0.5, 0.5], "measures": scores}]}
        result = {"time_s": self.now_s, "profile": name, "mode": mode, "passed": passed, "after": after}
        return self._add([Notice("calibration", result)])

    def check(self, accuracy_deg):
        return self.run(self._profile["name"], accuracy_deg, accuracy_deg <= 4, "check")

    def look(self, x, y, duration_s):
        for _ in range(round(duration_s / STEP_S)):
            sample = Sample(self.now_s, True, None, x, y, 2.0, 17.0, **_HEAD)
            self._add(self._pipeline.add(sample, self.now_s, 0)).wait(STEP_S)
        return self

    def lose(self, reason, duration_s, step_s=STEP_S):
        for _ in range(round(duration_s / step_s)):
            self._add(self._pipeline.add(Sample(self.now_s, False, reason), self.now_s, 0)).wait(step_s)
        return self

    def wait(self, duration_s):
        self.now_s = round(self.now_s + duration_s, 6)
        return self

    def mark(self, text, later_s=0.0):
        return self._add([Marker(self.now_s + later_s, text)])

    def start(self, **fields):
        return self._add(self._trials.start(TrialStart(self.now_s, **fields)))

    def move(self, areas, **fields):
        return self._add(self._trials.move(AreaMove(self.now_s, areas, **fields)))

    def end(self, **fields):
        return self._add(self._trials.end(TrialEnd(self.now_s, **fields)))

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = RecordingFile(path)
        for message in [*self.messages, *self._pipeline.finish()]:
            file.write(message)
        file.close()
        return path

    def _add(self, messages):
        self.messages += messages
        return self
