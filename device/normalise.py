"""Eye normalisation (Zhang, Sugano and Bulling 2018), for training and the device alike.

A virtual camera is turned to the point between the eyes, rolled until they are level, and moved
until they are a fixed number of pixels apart. What it sees is the *view*. Side 0 is the eye on the
picture's left (the user's right); side 1 is the other, which the network sees mirrored.
"""

import math
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

import cv2
import numpy as np

from ..calibration.geometry import Lens
from ..common.arrays import Array
from .pixels import Picture, Pixels

VIEW_SIZE_PX = (176, 112)
EYE_SEPARATION_PX = 80
VIEW_CENTRE_PX = (87.5, 35.5)
VIEW_EYES_PX = np.array(VIEW_CENTRE_PX) + np.array([[-0.5, 0], [0.5, 0]]) * EYE_SEPARATION_PX

_OUTWARDS = np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)])
_VIEW_CORNERS_PX = (_OUTWARDS + 1) / 2 * VIEW_SIZE_PX

EYE_PATCH_SIZE_PX = (56, 32)
# The default model's. Each manifest gives its own, which is the view's size over a whole number.
FACE_PATCH_SIZE_PX = (44, 28)
FACE_PATCH_SIZES_PX = (FACE_PATCH_SIZE_PX, (88, 56))
EYE_ROWS = slice(20, 52)
EYE_COLUMNS = (slice(20, 76), slice(100, 156))

_EYE_BAND_CORNERS_PX = np.array(
    [
        [
            (x, y)
            for x in (EYE_COLUMNS[0].start - 1, EYE_COLUMNS[1].stop)
            for y in (EYE_ROWS.start - 1, EYE_ROWS.stop)
        ]
    ],
    float,
)

# Sampling a large face would pass over most of its pixels, and keep the noise of the rest. So it is first
# blurred by a Gaussian that grows with it, from one too narrow to change anything.
_ANTI_ALIAS = 0.6
_LEAST_BLUR_PX = 0.35

# Keeps a flat patch flat, where dividing by its spread would blow its noise up.
CONTRAST_FLOOR = 2.0


class _Crop(NamedTuple):
    """The part of a frame that a view shows, the homography from the view to it, and the eyes' band in it."""

    box: tuple[slice, slice]
    warp: Array
    eye_band: tuple[slice, slice]


@dataclass(frozen=True)
class VirtualCamera:
    """
    Attributes:
        rotation: Turns the real camera's frame into the virtual one's. Its last row points at the eyes.
        view_to_frame: The homography from pixels of the view to pixels of the frame.
        half_separation_rad: Half the angle between the eyes, as the real camera sees them.
        scale: How many of the frame's pixels lie between two of the view's.
    """

    rotation: Array
    view_to_frame: Array
    half_separation_rad: float
    scale: float
    # By the frame's size. In video, one camera serves for as long as its aim is good.
    _crops: dict[tuple[int, ...], _Crop] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def aimed_at(cls, eyes_px: Array, lens: Lens) -> "VirtualCamera":
        """Aim at two eyes, each given as the point midway between its corners."""
        (xx, xy, xz), (zx, zy, zz), half_separation_rad = eye_line(eyes_px, lens)
        down = (zy * xz - zz * xy, zz * xx - zx * xz, zx * xy - zy * xx)
        rotation = np.array([(xx, xy, xz), down, (zx, zy, zz)])

        step = 2 * math.tan(half_separation_rad) / EYE_SEPARATION_PX
        view_to_ray = np.array(
            [(step, 0, -step * VIEW_CENTRE_PX[0]), (0, step, -step * VIEW_CENTRE_PX[1]), (0, 0, 1)]
        )
        ray_to_frame = np.array(
            [(lens.focal_px, 0, lens.centre_x_px), (0, lens.focal_px, lens.centre_y_px), (0, 0, 1)]
        )
        view_to_frame = ray_to_frame @ rotation.T @ view_to_ray
        return cls(
            rotation, view_to_frame, half_separation_rad, math.dist(*eyes_px.tolist()) / EYE_SEPARATION_PX
        )

    def view(self, frame: Pixels) -> Array:
        """The grey view of a grey or BGR frame. Only the pixels that it shows are read."""
        pixels, warp = self.source(frame)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(pixels, warp, VIEW_SIZE_PX, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def source(self, frame: Pixels) -> tuple[Array, Array]:
        """The grey pixels that the view is sampled from, and the homography from the view to them."""
        blur_px = _ANTI_ALIAS * math.sqrt(max(self.scale**2 - 1, 0))
        if not isinstance(frame, Picture) and frame.ndim == 2 and blur_px < _LEAST_BLUR_PX:
            return frame, self.view_to_frame
        # A picture decodes only the crop, and warping one channel is half the work of warping three.
        box, warp, eye_band = self._crop(frame.shape)
        pixels = _grey_copy(frame[box])
        # The rest is four fifths of the view, and is averaged anyway for the face's patch.
        if blur_px >= _LEAST_BLUR_PX and (band := pixels[eye_band]).size:
            band[:] = _blurred(band, blur_px)
        return pixels, warp

    def grey_crop(self, frame: Pixels, margin_px: float = 2) -> tuple[Array, tuple[int, int]]:
        """A copy of the frame's own pixels around the view, never empty, and where its top left was."""
        rows, columns = self._box(frame.shape, margin_px)
        return _grey_copy(frame[rows, columns]), (columns.start, rows.start)

    def _crop(self, shape: tuple[int, ...]) -> _Crop:
        if shape not in self._crops:
            rows, columns = self._box(shape)
            warp = np.array([(1, 0, -columns.start), (0, 1, -rows.start), (0, 0, 1.0)]) @ self.view_to_frame
            xs, ys = cv2.perspectiveTransform(_EYE_BAND_CORNERS_PX, warp)[0].T.tolist()
            down, across = (slice(max(int(min(each)), 0), max(int(max(each)) + 2, 0)) for each in (ys, xs))
            self._crops[shape] = _Crop((rows, columns), warp, (down, across))
        return self._crops[shape]

    def _box(self, shape: tuple[int, ...], margin_px: float = 2) -> tuple[slice, slice]:
        xs, ys = self.to_frame(_VIEW_CORNERS_PX + margin_px * _OUTWARDS).T.tolist()
        rows, columns = shape[:2]
        left, right = (min(max(int(x), 0), columns - 1) for x in (min(xs), max(xs)))
        top, bottom = (min(max(int(y), 0), rows - 1) for y in (min(ys), max(ys)))
        return slice(top, bottom + 1), slice(left, right + 1)

    def to_frame(self, view_px: Array) -> Array:
        return cv2.perspectiveTransform(view_px[None], self.view_to_frame)[0]

    def to_view(self, frame_px: Array) -> Array:
        return cv2.perspectiveTransform(frame_px[None], np.linalg.inv(self.view_to_frame))[0]


def _blurred(pixels: Array, sigma_px: float) -> Array:
    """As `cv2.GaussianBlur`, which would wake OpenCV's threads. Their spinning costs more than a frame."""
    weights = cv2.getGaussianKernel(2 * math.ceil(1.5 * sigma_px) + 1, sigma_px).ravel().tolist()
    # In 256ths that add up to one, so that every processor rounds alike.
    sums = [round(256 * total) / 256 for total in accumulate(weights, initial=0.0)]
    kernel = np.array([after - before for before, after in pairwise(sums)])
    return cv2.sepFilter2D(pixels, -1, kernel, kernel)


def _grey_copy(pixels: Array) -> Array:
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if pixels.ndim == 3 else pixels.copy()


def eye_line(eyes_px: Array, lens: Lens) -> tuple[list[float], list[float], float]:
    """The directions from eye to eye and from the camera to both, and half the angle between the eyes."""
    # Plain floats: this runs on every frame, and NumPy is ten times slower on three numbers.
    first_px, second_px = eyes_px.tolist()
    (ax, ay, az), (bx, by, bz) = _ray(*first_px, lens=lens), _ray(*second_px, lens=lens)
    width, length = math.hypot(bx - ax, by - ay, bz - az), math.hypot(bx + ax, by + ay, bz + az)
    across = [(bx - ax) / width, (by - ay) / width, (bz - az) / width]
    return across, [(bx + ax) / length, (by + ay) / length, (bz + az) / length], math.atan(width / length)


def _ray(x_px: float, y_px: float, lens: Lens) -> tuple[float, float, float]:
    x, y = x_px - lens.centre_x_px, y_px - lens.centre_y_px
    length = math.hypot(x, y, lens.focal_px)
    return x / length, y / length, lens.focal_px / length


def eye_patches(view: Array) -> tuple[Array, Array]:
    """Each side's eye as it lies in the view."""
    return view[EYE_ROWS, EYE_COLUMNS[0]], view[EYE_ROWS, EYE_COLUMNS[1]]


def network_inputs(view: Array, face_patch_px: tuple[int, int] = FACE_PATCH_SIZE_PX) -> tuple[Array, Array]:
    """`eyes` [2, 32, 56] and `faces` [2, rows, columns]: float32, standardised, with side 1 mirrored."""
    first, second = eye_patches(view)
    face = _standardise(cv2.resize(view, face_patch_px, interpolation=cv2.INTER_AREA))
    eyes = np.array([_standardise(first), _standardise(second)[:, ::-1]])
    return eyes, np.array([face, face[:, ::-1]])


def _standardise(patch: Array) -> Array:
    mean, spread = cv2.meanStdDev(patch)
    scale = 1 / (spread.item() + CONTRAST_FLOOR)
    return cv2.addWeighted(patch, scale, patch, 0, -mean.item() * scale, dtype=cv2.CV_32F)
