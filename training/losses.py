"""What the network is trained to do. Above all: to be right after a calibration of any length."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from ..common.errors import FovealError
from ..device.vision import columns
from .data.shards import FRAMES_PER_PERSON, FRAMES_PER_SESSION
from .data.shots import Truth

# Side 1 goes in mirrored, so its yaw and x come out negated.
UNMIRROR = ((1, 1), (-1, 1))
# Narrower than this, an eye shows no gaze.
_SHUT_OPENNESS = 0.18
_PERSON_OFFSET_DEG = 5.0
_SESSION_OFFSET_DEG = 0.7
_WEIGHTS = {
    "calibrated_deg": 1.0,
    "calibrated_doubt": 1.0,
    "side_deg": 0.3,
    "axis_deg": 0.4,
    "axis_doubt": 0.3,
    "head_deg": 0.15,
    "eye_offset_px": 0.6,
    "openness": 4.0,
    "presence": 3.0,
    "drift": 1.0,
    "photograph_gaze_deg": 0.7,
    "photograph_axis_deg": 0.3,
    "photograph_head_deg": 0.15,
    "photograph_eye_offset_px": 0.6,
    "photograph_openness": 4.0,
    "photograph_presence": 1.0,
}
# What a change in each output costs on a real frame, which has no label for it. Only gaze may move freely.
_DRIFT_COSTS = torch.zeros(columns.SUPERVISED_COUNT)
for _columns, _cost in (
    (columns.AXIS_DEG, 0.4),
    (columns.AXIS_LOG_SIGMA, 1.0),
    (columns.GAZE_LOG_SIGMA, 1.0),
    (columns.EYE_OFFSET_PX, 0.6),
    (columns.OPENNESS, 8.0),
    (columns.PRESENCE_LOGIT, 0.3),
    (columns.HEAD_DEG, 0.15),
    (columns.FEATURES, 0.2),
):
    _DRIFT_COSTS[_columns] = _cost


def total_loss(terms: dict[str, Tensor]) -> Tensor:
    return torch.stack([_WEIGHTS[name] * term for name, term in terms.items()]).sum()


def loss_terms(rows: Tensor, truth: Truth) -> dict[str, Tensor]:
    """Those named for a unit are mean absolute errors along one axis."""
    rendered = truth.openness[..., None].isfinite()
    # A real frame is used only if its eyes are open. The other stand-ins are masked.
    truth = Truth(*(values.nan_to_num(1) for values in truth))
    sides, errors = _errors(rows, truth)
    present = truth.present[..., None]
    readable = present * (truth.openness[..., None] > _SHUT_OPENNESS)
    axis_doubts = _laplace(errors["axis_deg"].detach(), sides[..., columns.AXIS_LOG_SIGMA])
    return {
        **_calibration_terms(sides, truth.gaze_deg, readable.amax(1)),
        "axis_deg": _mean(errors["axis_deg"], readable * rendered),
        "axis_doubt": _mean(axis_doubts, readable * rendered),
        "head_deg": _mean(errors["head_deg"], present * rendered),
        "eye_offset_px": _mean(errors["eye_offset_px"], present),
        "openness": _mean(errors["openness"], present * rendered),
        "presence": errors["presence"].mean(),
    }


def photograph_terms(rows: Tensor, truth: Truth) -> dict[str, Tensor]:
    """A photograph that was made worse must still give what the teacher said of the clean one."""
    present = truth.present[..., None]
    trusted = present * truth.trust * (truth.openness[..., None] > _SHUT_OPENNESS)
    masks = {"gaze_deg": trusted, "axis_deg": trusted, "presence": torch.ones_like(present)}
    return {
        f"photograph_{name}": _mean(errors, masks.get(name, present))
        for name, errors in _errors(rows, truth)[1].items()
    }


def _errors(rows: Tensor, truth: Truth) -> tuple[Tensor, dict[str, Tensor]]:
    """The rows as [frames, sides, outputs], and each labelled output's error in the same form."""
    sides, unmirror = rows.unflatten(0, (-1, 2)), rows.new_tensor(UNMIRROR)
    logits = sides[..., columns.PRESENCE_LOGIT]
    return sides, {
        "gaze_deg": (sides[..., columns.GAZE_DEG] * unmirror - truth.gaze_deg[:, None]).abs(),
        "axis_deg": (sides[..., columns.AXIS_DEG] * unmirror - truth.axes_deg).abs(),
        "head_deg": (sides[..., columns.HEAD_DEG] * unmirror - truth.head_deg[:, None]).abs(),
        "eye_offset_px": (sides[..., columns.EYE_OFFSET_PX] * unmirror - truth.eye_offsets_px).abs(),
        "openness": (sides[..., columns.OPENNESS] - truth.openness).abs()[..., None],
        "presence": F.binary_cross_entropy_with_logits(logits, truth.present, reduction="none")[..., None],
    }


def drift(rows: Tensor, first_rows: Tensor, truth: Truth) -> Tensor:
    """How far the real frames' outputs have moved from `first_rows`, which the network gave at the start."""
    real = truth.openness.flatten().isnan()
    changes = (rows - first_rows)[:, : columns.SUPERVISED_COUNT]
    return _mean(changes.abs() @ _DRIFT_COSTS.to(rows), real)


def _calibration_terms(sides: Tensor, gaze_deg: Tensor, usable: Tensor) -> dict[str, Tensor]:
    """Run the closed-form personal fit on each person, and predict every frame from those before it.

    One Cholesky factor holds all of those fits: from 0 to 15 targets, and into a second session.
    """

    def by_person(frames: Tensor) -> Tensor:
        """[frames, yaw and pitch, ...] to [people, yaw and pitch, frames, ...]."""
        return frames.unflatten(0, (-1, FRAMES_PER_PERSON)).transpose(1, 2)

    # As in device/vision/network_pass.py, the sides are weighed by their precision.
    side_errors = gaze_deg[:, None] - sides[..., columns.GAZE_DEG] * sides.new_tensor(UNMIRROR)
    precisions = torch.exp(-2 * sides[..., columns.GAZE_LOG_SIGMA].clamp(*columns.LOG_SIGMA_LIMITS))
    errors = by_person((precisions * side_errors).sum(1) / precisions.sum(1))
    features = by_person(sides[..., columns.FEATURES].unflatten(-1, (2, -1)).transpose(1, 2).flatten(2))
    used = by_person(usable)

    session = torch.arange(FRAMES_PER_PERSON, device=sides.device) // FRAMES_PER_SESSION
    covariance = _PERSON_OFFSET_DEG**2 + _SESSION_OFFSET_DEG**2 * (session == session[:, None])
    covariance = (covariance + features @ features.mT) * used[..., None] * used[..., None, :]
    factor, failures = torch.linalg.cholesky_ex(
        covariance + torch.diag_embed(by_person(1 / precisions.sum(1)))
    )
    if failures.any():
        raise FovealError("the training diverged; lower the recipe's `learning_rate` and use another folder")
    sigmas = factor.diagonal(dim1=-2, dim2=-1)
    surprises = torch.linalg.solve_triangular(factor, (errors * used)[..., None], upper=False)[..., 0]
    misses = (surprises * sigmas).abs()

    # Each side must also be right alone, or the pair could drift apart and cancel.
    offsets = (errors * used).sum(-1) / used.sum(-1).clamp(min=1)
    alone = side_errors - offsets.repeat_interleave(FRAMES_PER_PERSON, 0)[:, None]
    return {
        "calibrated_deg": _mean(misses, used),
        "calibrated_doubt": _mean(_laplace(misses, sigmas.log()), used),
        "side_deg": _mean(alone.abs(), usable[:, None]),
    }


def _laplace(errors: Tensor, log_sigmas: Tensor) -> Tensor:
    """Negative log likelihood under a Laplace law whose standard deviation is sigma."""
    return math.sqrt(2) * errors * torch.exp(-log_sigmas) + log_sigmas


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.expand_as(values).sum().clamp(min=1)
