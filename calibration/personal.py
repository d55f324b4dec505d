"""The personal last layers: a Bayesian linear correction of the network's gaze, solved in closed form.

It works in angles, where a person's quirks stay the same as they move. Kappa and an error in the
camera's place show as an offset; an error in the focal length or the eyes' separation as a gain.
One target fixes the offset, about five the gains, and more the weights of the learned features.
Those were learned on renders, so the fit also draws on the encoder's raw embedding, which keeps what is
particular to a real face: a cheek that rises, a lid that folds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Array
from ..common.plane import Point
from .features import EyeFeatures
from .geometry import Setup
from .prior import Prior

# Raise it when stored layers come to mean something else, so that profiles are fitted again.
FIT_VERSION = 2

# Of the Student's t law for the noise. Its heavy tails forgive a glance away.
_DEGREES_OF_FREEDOM = 4
_REWEIGHTINGS = 4
# Only the directions in which the calibration's embeddings differ can be learned. The weakest are noise.
_EMBEDDING_DIRECTIONS = 32
# The prior keeps a dozen targets from being overfitted. Clicks from many postures can bear a wider one.
_WIDENING, _CLICKS_TO_WIDEN = 1.8, 50
# A stray click is taken to fall anywhere in this share of the area that the targets span, but no smaller.
_STRAY_AREA_SHARE, _LEAST_STRAY_AREA_DEG2 = 0.4, 50.0


@dataclass(frozen=True)
class CalibrationData:
    """One session's calibration frames.

    Attributes:
        eyes: A stack.
        true_deg: Where each frame's target was, as `EyeFeatures.angles_to` gives it.
        target_ids: Frames of one target share their error, so together they count once.
        touch_up: The user has moved or drifted, and it is this session's offset that holds now.
        shares: How much each frame counts, if not fully.
        stray_share: For clicks: the share that is expected to have been made while looking elsewhere.
    """

    eyes: EyeFeatures
    true_deg: Array
    target_ids: Array
    touch_up: bool = False
    shares: Array | float = 1.0
    stray_share: float = 0.0

    @classmethod
    def of(
        cls, eyes: EyeFeatures, targets: Sequence[Point], setup: Setup, touch_up: bool = False
    ) -> "CalibrationData":
        """From a stack, and the screen position that each of its frames looked at."""
        target_ids = np.unique(targets, axis=0, return_inverse=True)[1].ravel()
        return cls(eyes, eyes.angles_to(np.array(targets), setup), target_ids, touch_up)


@dataclass(frozen=True)
class PersonalLayers:
    """
    Attributes:
        centre: [yaw and pitch, terms], from which the terms are measured.
        weights, covariance: The posterior of each term's weight, for yaw and for pitch.
        directions: [embedding, directions]. The last terms are the embedding along these.
    """

    centre: Array
    weights: Array
    covariance: Array
    directions: Array

    def can_read(self, eyes: EyeFeatures) -> bool:
        same_embedding = len(self.directions) == len(eyes.embedding)
        return same_embedding and _terms(eyes, self.directions).shape == self.centre.shape

    def predict(self, eyes: EyeFeatures, prior: Prior) -> tuple[Array, Array]:
        """The gaze, and the variance of its error along each axis, in degrees."""
        terms = _terms(eyes, self.directions) - self.centre
        rows = terms[..., None, :]
        fit_variance = (rows @ self.covariance @ terms[..., None])[..., 0, 0]
        variance = fit_variance + prior.noise_variance(eyes.sigma_deg) + prior.session_deg**2
        return eyes.gaze_deg + (rows @ self.weights[..., None])[..., 0, 0], variance


def predict_uncalibrated(eyes: EyeFeatures, prior: Prior) -> tuple[Array, Array]:
    """What `PersonalLayers.predict` gives, for someone who has not calibrated."""
    gaze_deg = eyes.uncalibrated_deg + np.array([0, prior.pitch_bias_deg])
    return gaze_deg, prior.noise_variance(eyes.sigma_deg) + prior.uncalibrated_deg**2


def fit_layers(sessions: Sequence[CalibrationData], prior: Prior) -> PersonalLayers:
    """The last session is the latest."""
    eyes = EyeFeatures(*map(np.concatenate, zip(*(session.eyes for session in sessions), strict=True)))
    repeats = np.concatenate(
        [np.bincount(session.target_ids)[session.target_ids] / session.shares for session in sessions]
    )
    session_ids = np.repeat(np.arange(len(sessions)), [len(session.true_deg) for session in sessions])

    # The offset starts from what would be assumed without calibration.
    assumed_deg = np.average(predict_uncalibrated(eyes, prior)[0] - eyes.gaze_deg, 0, 1 / repeats)
    true_deg = np.concatenate([session.true_deg for session in sessions])
    errors_deg = (true_deg - eyes.gaze_deg - assumed_deg).T
    directions = _main_directions(eyes.embedding, 1 / repeats)
    terms = _terms(eyes, directions)
    centre = np.average(terms, axis=0, weights=1 / repeats)
    centre[:, 0] = 0
    term_sds = prior.term_sds(eyes.features.shape[-1], directions.shape[1])
    stray_shares = np.array([session.stray_share for session in sessions])[session_ids]
    term_sds[:, 1:] *= _WIDENING ** min(np.count_nonzero(stray_shares) / _CLICKS_TO_WIDEN, 1)

    # Each session has an offset of its own, so that a change of posture is not mistaken for a gain.
    session_sds, memberships = np.full(len(sessions), prior.session_deg), np.eye(len(sessions))
    # The offsets that hold from now on are a touch-up's, and that of the latest clicks.
    holding = np.zeros(len(sessions))
    holding[-1] = sessions[-1].stray_share > 0
    for index, session in enumerate(sessions):
        if session.touch_up:
            memberships[index:, index] = holding[index] = 1
            session_sds[index] += (
                _drift_deg(fit_layers(sessions[:index], prior), session, prior) if index else 0
            )
    scales = np.hstack([term_sds, np.tile(session_sds, (2, 1))])
    offsets = np.tile(memberships[session_ids], (2, 1, 1))
    design = np.concatenate([(terms - centre).transpose(1, 0, 2), offsets], axis=-1) * scales[:, None]
    variances = prior.noise_variance(eyes.sigma_deg).T
    spanned_deg2 = max(float(np.ptp(session.true_deg, axis=0).prod()) for session in sessions)
    stray_area_deg2 = max(_STRAY_AREA_SHARE * spanned_deg2, _LEAST_STRAY_AREA_DEG2)
    mean, covariance = _solve(design, errors_deg, variances, repeats, stray_shares, stray_area_deg2)

    keep = np.eye(term_sds.shape[1], scales.shape[1])
    keep[0, -len(sessions) :] = holding
    keep = keep * scales[:, None]
    weights = (keep @ mean)[..., 0]
    weights[:, 0] += assumed_deg
    return PersonalLayers(centre, weights, keep @ covariance @ keep.transpose(0, 2, 1), directions)


def _drift_deg(layers: PersonalLayers, session: CalibrationData, prior: Prior) -> float:
    """A touch-up is believed as far as it disagrees. A small miss is likely its target's own error."""
    miss_deg = np.median(session.true_deg - layers.predict(session.eyes, prior)[0], axis=0)
    return float(np.sqrt(np.mean(miss_deg**2)))


def _main_directions(embeddings: Array, shares: Array) -> Array:
    spread = (embeddings - np.average(embeddings, 0, shares)) * np.sqrt(shares)[:, None]
    count = min(len(embeddings) - 1, _EMBEDDING_DIRECTIONS)
    return np.linalg.eigh(spread.T @ spread)[1][:, ::-1][:, :count].astype(np.float32)


def _terms(eyes: EyeFeatures, directions: Array) -> Array:
    """[yaw and pitch, terms]: one, both gaze angles, head angle, lid gap, features and embedding."""
    first_embedding = 5 + eyes.features.shape[-1]
    terms = np.empty((*eyes.features.shape[:-1], first_embedding + directions.shape[1]))
    terms[..., 0] = 1
    terms[..., 1:3] = eyes.gaze_deg[..., None, :]
    terms[..., 3] = eyes.head_deg
    terms[..., 4] = eyes.openness[..., None]
    terms[..., 5:first_embedding] = eyes.features
    terms[..., first_embedding:] = eyes.embedding.dot(directions)[..., None, :]
    return terms


def _solve(
    design: Array,
    wanted: Array,
    variances: Array,
    repeats: Array,
    stray_shares: Array,
    stray_area_deg2: float,
) -> tuple[Array, Array]:
    """The posterior of weights with a unit prior, by iteratively reweighted least squares."""

    def posterior(robust_weights: Array) -> tuple[Array, Array]:
        weighted = design.transpose(0, 2, 1) * (robust_weights / (variances * repeats))[:, None]
        covariance = np.linalg.inv(weighted @ design + np.eye(design.shape[-1]))
        return covariance @ (weighted @ wanted[..., None]), covariance

    def weigh(misses: Array) -> Array:
        # A frame that missed its target along one axis is not believed along the other either.
        return (_DEGREES_OF_FREEDOM + 2) / (_DEGREES_OF_FREEDOM + (misses**2 / variances).sum(0))

    # Clicks are believed only once the calibration has vouched for them.
    are_clicks, least_share = stray_shares > 0, stray_shares.max()
    robust_weights = 1.0 - are_clicks
    for _ in range(_REWEIGHTINGS + 2 * are_clicks.any()):
        mean, covariance = posterior(robust_weights)
        misses = wanted - (design @ mean)[..., 0]
        chances = np.ones(len(repeats))
        if are_clicks.any():
            # A flexible fit bends to a stray click, so each is judged by what the others alone predict.
            fit_variances = ((design @ covariance) * design).sum(-1)
            left_out = 1 / (1 - (fit_variances * robust_weights / (variances * repeats)).clip(0, 0.9))
            strays = stray_shares / (1 - stray_shares) / stray_area_deg2
            chances = _chance_of_looking(misses * left_out, variances + fit_variances * left_out, strays)
            # If most clicks miss, the few that hit are likely luck.
            stray_shares = are_clicks * np.clip(1 - chances[are_clicks].mean(), least_share, 0.99)
        robust_weights = weigh(misses) * chances
    return posterior(robust_weights)


def _chance_of_looking(misses_deg: Array, variances: Array, stray_densities: Array) -> Array:
    tails = (1 + (misses_deg**2 / variances).sum(0) / _DEGREES_OF_FREEDOM) ** (-_DEGREES_OF_FREEDOM / 2 - 1)
    if_looking = tails / (2 * np.pi * np.sqrt(variances.prod(0)))
    return if_looking / (if_looking + stray_densities)
