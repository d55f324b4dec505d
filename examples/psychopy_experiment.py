"""A whole PsychoPy experiment: a calibration, then blocks of "find the star", each followed by a drift check.

python examples/psychopy_experiment.py p01
"""

import random
import sys
import time

from psychopy import core, event, visual

from foveal.device.client import Client

BLOCKS, TRIALS_IN_A_BLOCK, TRIAL_S = 2, 4, 2.0
# Left, top, right and bottom, in fractions of the screen from its top left.
BOXES = {"left": (0.05, 0.2, 0.38, 0.8), "right": (0.62, 0.2, 0.95, 0.8)}

participant = sys.argv[1]
window = visual.Window(fullscr=True, units="height", color="white", checkTiming=False)
dot = visual.Circle(window, radius=0.012, fillColor="black")
star = visual.ShapeStim(window, vertices="star7", size=0.35, fillColor="green", lineColor=None)
disc = visual.Circle(window, radius=0.15, fillColor="grey")


def in_window(x: float, y: float) -> tuple[float, float]:
    """PsychoPy counts from the centre, and upwards."""
    return (x - 0.5) * window.size[0] / window.size[1], 0.5 - y


def show_target(target: dict) -> None:
    if event.getKeys(["escape"]):
        core.quit()
    dot.pos = in_window(target["x"], target["y"])
    dot.draw()
    window.flip()


def say(text: str) -> None:
    visual.TextStim(window, f"{text}\n\nPress the space bar.", height=0.04, color="black").draw()
    window.flip()
    if event.waitKeys(keyList=["space", "escape"]) == ["escape"]:
        core.quit()


def calibrate(foveal: Client, text: str) -> None:
    say(text)
    while not (result := foveal.calibrate(show_target, profile=participant))["passed"]:
        if result["cause"] == "worse":  # The saved profile did better still.
            return
        say(f"That did not work: {result['failure']}.")


def run_trial(foveal: Client, block: int, side: str, offset_s: float) -> None:
    areas = {"star": BOXES[side], "disc": BOXES["right" if side == "left" else "left"]}
    show_target({"x": 0.5, "y": 0.5})
    core.wait(0.5)
    for shape, (left, top, right, bottom) in ((star, areas["star"]), (disc, areas["disc"])):
        shape.pos = in_window((left + right) / 2, (top + bottom) / 2)
        shape.draw()
    window.flip()
    onset_s = time.perf_counter() + offset_s
    with foveal.trial(
        participant=participant, conditions={"side": side, "block": block}, areas=areas, time_s=onset_s
    ):
        core.wait(TRIAL_S)


with window, Client() as foveal:
    foveal.request("start_recording")
    try:
        calibrate(foveal, "Look at each dot until it moves.")
        for block in range(1, BLOCKS + 1):
            say("Look for the star.")
            offset_s = foveal.clock_offset_s()
            for side in random.sample(list(BOXES) * (TRIALS_IN_A_BLOCK // 2), TRIALS_IN_A_BLOCK):
                run_trial(foveal, block, side, offset_s)
            # The check is recorded, so `foveal analyse` leaves out a block that has drifted.
            check = foveal.calibrate(show_target, mode="check", profile=participant)
            print(f"Block {block}: {check['failure'] or 'the check passed'}.", flush=True)
            if not check["passed"] and block < BLOCKS:
                calibrate(foveal, "The tracker needs the dots again.")
    finally:
        print(f"Recorded to {foveal.request('stop_recording')['path']}.")
