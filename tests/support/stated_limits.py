"""The rows of docs/limits.md. Each figure is the constant that enforces it."""

from foveal.analysis import group, heat, looks, run
from foveal.calibration import clicks, evidence, geometry, profile_file
from foveal.calibration.routine import plan
from foveal.common import limits, tables
from foveal.device import client
from foveal.device.analysis import figures, report, take
from foveal.device.daemon import settings
from foveal.device.daemon.outputs.open_gaze import port
from foveal.device.daemon.web import connections, requests
from foveal.device.offline import batch_manifest, dot_log
from foveal.device.sources import sources
from foveal.device.stream import trials

LIMITS = {
    "An image or a video's frame": f"{limits.MAX_PICTURE_PIXELS // 10**6} megapixels",
    "An image file": f"{sources.MAX_IMAGE_FILE_BYTES >> 20} MB",
    "A table": (
        f"{tables.MAX_TABLE_BYTES >> 20} MB and {tables.MAX_TABLE_CELLS:,} cells, "
        f"with its header in the first {tables.MAX_TITLE_LINES} lines"
    ),
    "A log of dots": f"{dot_log.MAX_DOTS} still dots, and {dot_log.MAX_SHOWN_S:g} s in all",
    "A manifest": (
        f"{batch_manifest.MAX_PARTICIPANTS:,} participants of {batch_manifest.MAX_LOGGED_TRIALS:,} trials"
    ),
    "Settings": f"{settings.MAX_SETTINGS_BYTES >> 10} kB",
    "A screen's side": "{:g} to {:,g} mm".format(*geometry.SCREEN_SIDE_LIMITS_MM),
    "A calibration": f"{plan.MAX_TARGETS} targets, and as many for validation",
    "A profile": (
        f"{profile_file.MAX_SESSIONS} sessions. It keeps {evidence.CROPS_PER_TARGET} pictures a target and "
        f"{evidence.MAX_CROPS_PER_SESSION} a session, and the latest {clicks.MAX_CLICKS} clicks."
    ),
    "Clients": f"{connections.MAX_CLIENTS}, and {port.MAX_CLIENTS} of Open Gaze",
    "A request": (
        f"{connections.MAX_REQUEST_BYTES >> 10} kB, or {port.MAX_LINE_BYTES >> 10} kB in Open Gaze. "
        "A larger one closes the connection."
    ),
    "A request's `time_s`": f"Within {requests._MAX_SKEW_S:g} s of now",
    "A marker": f"One line of {requests.MAX_MARKER_CHARACTERS:,} characters",
    "A trial": (
        f"{trials.MAX_AREAS} areas and {trials.MAX_CONDITIONS} conditions, with names of "
        f"{trials.MAX_NAME_CHARACTERS} characters and texts of {trials.MAX_TEXT_CHARACTERS:,}"
    ),
    "Unread messages": (
        f"The daemon keeps a client's latest {connections.MAX_WAITING_MESSAGES}, "
        f"and the Python client {client._MAX_UNREAD:,}."
    ),
    "A recording to report, export or analyse": f"{take.MAX_RECORDING_BYTES >> 20} MB",
    "An analysis": f"{run.MAX_RECORDINGS:,} recordings, split by up to {group.MAX_LEVELS} conditions",
    "The group page": (
        f"It draws {heat.MAX_HEAT_MAPS} heat maps, and the looks at {group.MAX_DRAWN_AREAS} areas "
        f"over {looks.MAX_BINS:,} bins of time."
    ),
    "A report": f"It draws {figures.MAX_PATH_FIXATIONS} fixations, and lists {report._MAX_LISTED:,} markers.",
}
