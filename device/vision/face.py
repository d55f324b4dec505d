"""Finding faces and their landmarks, with MediaPipe's BlazeFace detector and face mesh.

Frames are uint8, BGR or grey. Pixel centres lie at whole numbers, as in OpenCV. Both models see a small
square sampled from the frame, so their cost hardly depends on its size. A `Picture` is decoded whole
and in colour, in which they place faces better.
"""

import hashlib
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ...common.arrays import Array
from ...common.errors import FovealError
from ..pixels import Pixels, as_image
from .litert import open_interpreter

MODEL_FOLDER = Path(__file__).parent / "face_models"
_MODEL_HASHES = MODEL_FOLDER.with_name("face_model_hashes.json")

_DETECTOR_SIDE_PX = 128
_MESH_SIDE_PX = 192
_LANDMARK_COUNT = 468
# Mesh points at the corners of the eye on the picture's left, then of the other.
_EYE_CORNERS = np.array([(33, 133), (362, 263)])

# MediaPipe's own settings. A logit of zero is a score of one half.
_MIN_LOGIT = 0.0
_SAME_FACE_OVERLAP = 0.3
_BOX_MARGIN = 1.5
# A score of 0.75. Faces at a desk score above 0.84, and those too small to place well below 0.7.
_CLEAR_FACE_LOGIT = 1.1
# The mesh gives most upright faces at a desk more than this, and those that it mistakes for upright less.
_SURELY_UPRIGHT_LOGIT = 16.0

# Where the mesh's box lies around a typical pair of eyes, in units of their separation.
_BOX_SIDE_PER_SEPARATION = 4.0
_BOX_DROP_PER_SEPARATION = 0.48


@dataclass(frozen=True, eq=False)
class FaceBox:
    """The turned square that the mesh looks at: a face with a margin around it.

    Attributes:
        centre_px: x and y.
        roll_rad: The slope of the line between the eyes, clockwise in the picture.
        score: Confidence that this is a face, from 0 to 1.
        eyes_px: [2, 2], the eye on the picture's left first. The detector's are rough.
    """

    centre_px: Array
    side_px: float
    roll_rad: float
    score: float
    eyes_px: Array

    @classmethod
    def around_eyes(cls, eyes_px: Array) -> "FaceBox":
        """The box of a typical face with these eyes, for running the mesh without the detector."""
        across = eyes_px[1] - eyes_px[0]
        down = np.array([-across[1], across[0]])
        centre_px = eyes_px.mean(0) + _BOX_DROP_PER_SEPARATION * down
        side_px = _BOX_SIDE_PER_SEPARATION * math.hypot(*across)
        return cls(centre_px, side_px, _roll_rad(eyes_px), 1.0, eyes_px)


@dataclass(frozen=True, eq=False)
class Face:
    """
    Attributes:
        landmarks_px: [468, 3] in MediaPipe's order. Depth has the scale of x and grows away from the camera.
        score: Confidence that this is a face, from 0 to 1.
    """

    landmarks_px: Array
    score: float

    @property
    def eyes_px(self) -> Array:
        """[2, 2]: midway between each eye's corners, the eye on the picture's left first."""
        return self.landmarks_px[_EYE_CORNERS, :2].mean(1)


class FaceFinder:
    """Keeps nothing from one frame to the next. Use it from one thread at a time."""

    def __init__(self, threads: int = 1, model_folder: Path = MODEL_FOLDER) -> None:
        self._detector = _Model(model_folder / "face_detection_short_range.tflite", threads, black=-1.0)
        self._mesh = _Model(model_folder / "face_landmark.tflite", threads, black=0.0)

    def detect(self, frame: Pixels, *, look_closer: bool = True) -> list[FaceBox]:
        """Every face found, the surest first.

        The detector misses or misplaces faces under about a seventh of the frame's longer side. So unless
        the whole frame shows a clear face, `look_closer` searches parts of it too: 6 to 9 more runs.
        """
        image = as_image(frame)
        height, width = image.shape[:2]
        candidates = self._candidates(image, (0, 0, width, height))
        if look_closer and not (candidates[:, 0] >= _CLEAR_FACE_LOGIT).any():
            closer = [self._candidates(image, part) for part in _parts(width, height)]
            candidates = np.vstack([candidates, *closer])
        return _merge_candidates(candidates)

    def detect_beside(self, image: Array, eyes_px: Array, sides: Iterable[int] = (0, 1)) -> list[FaceBox]:
        """The faces left (0) or right (1) of these eyes, which a search of the whole frame may miss."""
        height, width = image.shape[:2]
        left, right = np.sort(eyes_px[:, 0]).round().clip(1, max(width - 1, 1)).astype(int).tolist()
        parts = [(0, 0, right, height), (left, 0, width - left, height)]
        return _merge_candidates(np.vstack([self._candidates(image, parts[side]) for side in sides]))

    def mesh(self, frame: Pixels, box: FaceBox) -> Face | None:
        """The landmarks of the face in `box`, or None if the mesh sees none there."""
        scale = box.side_px / _MESH_SIDE_PX
        to_frame = scale * _rotation(box.roll_rad)
        origin_px = box.centre_px - to_frame.sum(1) * (_MESH_SIDE_PX - 1) / 2
        crop = cv2.warpAffine(
            as_image(frame),
            np.column_stack([to_frame, origin_px]),
            (_MESH_SIDE_PX, _MESH_SIDE_PX),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        points, logit = self._mesh.run(crop)
        if not logit.item() >= _MIN_LOGIT:
            return None
        points = points.reshape(_LANDMARK_COUNT, 3)
        # The model counts from the crop's edge, not from its first pixel's centre.
        xy_px = (points[:, :2] - _MESH_SIDE_PX / 2) @ to_frame.T + box.centre_px
        return Face(np.column_stack([xy_px, scale * points[:, 2]]), _score(logit.item()))

    def is_upside_down(self, frame: Pixels, face: Face) -> bool:
        """Both models can take an upside-down face for an upright one, but the mesh prefers the truth."""
        if face.score >= _score(_SURELY_UPRIGHT_LOGIT):
            return False
        turned = self.mesh(frame, FaceBox.around_eyes(face.eyes_px[::-1]))
        return turned is not None and turned.score > face.score

    def _candidates(self, frame: Array, part: tuple[int, int, int, int]) -> Array:
        """One row for each anchor that sees a face: logit, side, then x and y of the centre and each eye."""
        left, top, width, height = part
        square, step_px, margin_px = _letterbox(frame[top : top + height, left : left + width])
        offsets, logits = self._detector.run(square)
        found = np.flatnonzero(logits.ravel() >= _MIN_LOGIT)
        # Pairs: the box's centre, its size, the two eyes, then nose, mouth and ears.
        offsets = offsets.reshape(-1, 8, 2)[found]
        points = offsets[:, (0, 2, 3)] + _ANCHORS_PX[found, None]
        points_px = (points - margin_px) * step_px + (left - 0.5, top - 0.5)
        sides_px = (offsets[:, 1] * step_px).max(1)
        candidates = np.column_stack([logits.ravel()[found], sides_px, points_px.reshape(-1, 6)])
        return candidates[sides_px > 0]


def is_small(separation_px: float, frame: Pixels) -> bool:
    """Whether the detector, given the whole frame, may miss a face whose eyes are this far apart."""
    return separation_px < max(frame.shape[:2]) / 16


class _Model:
    """A model with one RGB picture as its input, in which white is 1, and two outputs."""

    def __init__(self, path: Path, threads: int, black: float) -> None:
        self._interpreter = open_interpreter(_read_model(path), threads)
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self._black = black

    def run(self, picture: Array) -> list[Array]:
        rgb = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB if picture.ndim == 3 else cv2.COLOR_GRAY2RGB)
        scaled = cv2.addWeighted(rgb, (1 - self._black) / 255, rgb, 0, self._black, dtype=cv2.CV_32F)
        self._interpreter.set_tensor(self._input, scaled[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._outputs]


def _read_model(path: Path) -> bytes:
    if not path.is_file():
        raise FovealError(f"The face model {path} is missing. Install Foveal again.")
    content = path.read_bytes()
    # The interpreter cannot tell: it runs damaged weights, and tflite-runtime crashes on a shortened file.
    if hashlib.sha256(content).hexdigest() != json.loads(_MODEL_HASHES.read_bytes())[path.name]:
        raise FovealError(f"The face model {path} is damaged. Install Foveal again.")
    return content


def _anchors_px() -> Array:
    """The point of the detector's input from which each row of its output measures."""
    grids = []
    for stride_px, anchors_per_cell in ((8, 2), (16, 6)):
        centres = np.arange(stride_px / 2, _DETECTOR_SIDE_PX, stride_px)
        cells = np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
        grids.append(cells.repeat(anchors_per_cell, axis=0))
    return np.vstack(grids)


_ANCHORS_PX = _anchors_px()


def _letterbox(picture: Array) -> tuple[Array, Array, Array]:
    """The detector's input, and in x and y: the picture's pixels per input pixel, and the black margin."""
    height, width = picture.shape[:2]
    columns, rows = (max(1, round(_DETECTOR_SIDE_PX * side / max(width, height))) for side in (width, height))
    # Sampling at twice the size and averaging tames noise without reading the whole of a large frame.
    doubled = cv2.resize(picture, (2 * columns, 2 * rows), interpolation=cv2.INTER_LINEAR)
    left, top = (_DETECTOR_SIDE_PX - columns) // 2, (_DETECTOR_SIDE_PX - rows) // 2
    square = np.zeros((_DETECTOR_SIDE_PX, _DETECTOR_SIDE_PX, *doubled.shape[2:]), np.uint8)
    square[top : top + rows, left : left + columns] = cv2.resize(
        doubled, (columns, rows), interpolation=cv2.INTER_AREA
    )
    return square, np.array([width / columns, height / rows]), np.array([left, top])


def _parts(width: int, height: int) -> list[tuple[int, int, int, int]]:
    """Overlapping squares, as left, top, width and height, that cover the frame at twice the zoom."""
    side = max(1, max(width, height) // 2)
    part_width, part_height = min(side, width), min(side, height)
    lefts, tops = _starts(width, part_width), _starts(height, part_height)
    return [(left, top, part_width, part_height) for top in tops for left in lefts]


def _starts(length: int, part: int) -> list[int]:
    # Neighbours share a third or more, so a face too small for the whole frame lies wholly in some part.
    count = 1 + math.ceil(1.5 * (length - part) / part)
    return np.linspace(0, length - part, count).round().astype(int).tolist()


def _merge_candidates(candidates: Array) -> list[FaceBox]:
    """Weighted non-maximum suppression: each face is the mean of the candidates that overlap its best."""
    remaining = candidates[np.argsort(-candidates[:, 0])]
    boxes = []
    while len(remaining):
        logits, sides_px, centres_px = remaining[:, 0], remaining[:, 1], remaining[:, 2:4]
        low, high = centres_px - sides_px[:, None] / 2, centres_px + sides_px[:, None] / 2
        shared = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(1)
        same_face = shared > _SAME_FACE_OVERLAP * (sides_px**2 + sides_px[0] ** 2 - shared)
        scores = np.array([_score(logit) for logit in logits[same_face]])
        mean = scores @ remaining[same_face] / scores.sum()
        eyes_px = mean[4:].reshape(2, 2)
        side_px = _BOX_MARGIN * float(mean[1])
        boxes.append(FaceBox(mean[2:4], side_px, _roll_rad(eyes_px), float(scores[0]), eyes_px))
        remaining = remaining[~same_face]
    return boxes


def _score(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


def _roll_rad(eyes_px: Array) -> float:
    across_x, across_y = eyes_px[1] - eyes_px[0]
    return math.atan2(across_y, across_x)


def _rotation(angle_rad: float) -> Array:
    cosine, sine = math.cos(angle_rad), math.sin(angle_rad)
    return np.array([(cosine, -sine), (sine, cosine)])
