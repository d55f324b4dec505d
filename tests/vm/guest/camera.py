"""`doctor`, a calibration and `run` on the kernel's USB camera driver, with the camera pulled out."""

import statistics
import subprocess
import time
from itertools import islice
from pathlib import Path

from harness import PATIENCE_S, output
from rendered_person import SETUP
from usb_camera import NAME, UsbCamera
from waiting import first, until

from foveal.device.client import Client

FOVEAL = "/scenario/bin/foveal"


def nodes():
    return sorted(path.name for path in Path("/dev").glob("video*"))


def next_sample(client, condition):
    from_s = time.perf_counter()
    return first(client.samples(), lambda sample: sample.time_s > from_s and condition(sample))


def check_gaze(client, camera, place):
    camera.person.see(*place, time.perf_counter())
    time.sleep(0.5)
    next_sample(client, lambda sample: sample.valid)
    samples = list(islice((sample for sample in client.samples() if sample.valid), 15))
    gaze = [statistics.median(getattr(sample, axis) for sample in samples) for axis in "xy"]
    assert max(abs(seen - wanted) for seen, wanted in zip(gaze, place, strict=True)) < 0.2, (gaze, place)
    return "Looking at {}, {} gives {:.2f}, {:.2f}.".format(*place, *gaze)


def scenario():
    camera = UsbCamera()
    camera.plug_in()
    until(lambda: nodes() == ["video0", "video1"])
    yield "uvcvideo has made a node for pictures and one for metadata."

    report = output(FOVEAL, "doctor", check=False)
    yield f"foveal doctor:\n{report}"
    assert report.endswith("All is well.")
    (listed,) = (line for line in report.splitlines() if "Cameras:" in line)
    assert listed.count(NAME) == 1

    flags = ["--port=0", "--screen-mm={:g}x{:g}".format(*SETUP.screen_mm), "--record=/tmp/gaze.csv"]
    daemon = subprocess.Popen([FOVEAL, "run", *flags], stdout=subprocess.PIPE, text=True)
    with Client(daemon.stdout.readline().split()[-1], PATIENCE_S) as client:
        next_sample(client, lambda sample: sample.valid)
        assert camera.streaming == ("MJPG", 1280, 720, 30), camera.streaming
        yield "foveal run has chosen MJPG at 1280x720 and 30 a second, and sees the face."

        result = client.calibrate(
            lambda target: camera.person.see(target["x"], target["y"], time.perf_counter()), targets=5
        )
        assert result["passed"], result["failure"]
        yield f"A calibration has passed, at {result['after']['mean']['accuracy_deg']:.1f} degrees."
        yield check_gaze(client, camera, (0.82, 0.36))

        camera.pull_out()
        next_sample(client, lambda sample: sample.reason == "no_camera")
        until(lambda: not nodes())
        yield f"Pulled out: {client.request('status')['camera']['problem']}"
        camera.plug_in()
        yield f"Put back. {check_gaze(client, camera, (0.18, 0.64))}"

        # While any program holds the old node, Linux gives a camera that comes back another number.
        held = nodes()[0]
        with Path("/dev", held).open("rb"):
            camera.pull_out()
            until(lambda: not nodes())
            camera.plug_in()
            until(lambda: len(nodes()) == 2)
            assert held not in nodes()
            yield f"Back as {nodes()[0]}, not {held}. {check_gaze(client, camera, (0.82, 0.36))}"

        daemon.terminate()
        assert daemon.wait(PATIENCE_S) == 0
    assert "no_camera" in Path("/tmp/gaze.csv").read_text()
    yield "SIGTERM has ended it, and the recording shows the gaps."
