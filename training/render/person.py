"""A rendered person: all that stays the same from one scene to the next.

Each mixes three portraits by region, in a fourth's skin colour, so that no render shows a sitter.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ...calibration.geometry import unit
from ...common.arrays import Array
from ..assets.head import LID_POINT_COUNT, smoothstep
from ..assets.pack import Assets
from ..assets.portraits import Portraits
from . import textures
from .chance import LUMINANCE, log_uniform, sometimes
from .glasses import Glasses

# Garde et al. 2021, Table 1: the visual axis's tilt towards the nose and upwards, for each side.
KAPPA_MEAN_DEG = np.array([[5.4237, 2.512], [2.1375, 4.4458]])
KAPPA_SPREAD_DEG = np.array([[2.4978, 2.6782], [1.9672, 2.7185]])
# The paper correlates the two eyes, but does not print by how much. This figure is ours.
KAPPA_CORRELATION = 0.7
# The sign of x, in the head's frame, from each eye to the nose.
TOWARDS_NOSE = np.array([1, -1])
MID_LID = LID_POINT_COUNT // 2
# Refraction shows the pupil about this far behind the cornea's tip.
PUPIL_DEPTH_MM = 3.0


@dataclass(frozen=True)
class Eyes:
    centres_mm: Array
    length_mm: float  # from the centre of rotation to the cornea's tip
    cornea_radius_mm: float
    limbus_radius_mm: float
    pupil_shift_mm: Array
    kappa_deg: Array
    iris_map: Array
    sclera_rgb: Array
    lid_shadow: tuple[float, float, float]  # as in eye.glsl
    caruncle_start: float
    wetness: float


@dataclass(frozen=True)
class Lids:
    """How the lids rest and how they follow the eye. Pairs are the upper and the lower lid."""

    follow_down_mm_per_deg: Array
    follow_up_mm_per_deg: Array
    follow_sideways: float
    rest_mm: Array
    fold_hidden: float
    lash_line_mm: float
    lash_line_opacity: float
    lash_length_mm: float
    lash_lift: float
    lash_opacity: tuple[float, float]
    lash_map: Array


@dataclass(frozen=True)
class Hair:
    colour_rgb: Array
    hairline_mm: float
    fringe_end_mm: float | None
    fringe_map: Array


@dataclass(frozen=True)
class Avatar:
    """Lengths are those of a head of average size, which `scale` then multiplies."""

    sitters: Array
    scale: float
    vertices_mm: Array
    skin_map: Array
    skin_rgb: Array
    gloss: float
    shirt_rgb: Array
    eyes: Eyes
    lids: Lids
    hair: Hair
    glasses: Glasses | None

    @classmethod
    def draw(cls, random: Generator, assets: Assets) -> "Avatar":
        portraits = assets.portraits
        sitters, colour_sitter = _choose_sitters(random, assets)
        # Monolids: a low, smooth upper lid, a covered inner corner and a shallow socket.
        monolid = sometimes(random, 0.3, 0.4, 1)
        vertices_mm = _shape(random, assets, sitters, monolid)

        colour = portraits.skin_rgb[colour_sitter] * np.exp(
            random.normal(0, 0.08) + random.normal(0, 0.02, 3)
        )
        colour *= min(1, 215 / colour.max())
        skin_rgb = (colour / 255) ** 2
        lids_mm = assets.head.neutral_mm[assets.head.lids]
        return cls(
            sitters=sitters,
            scale=random.normal(1, 0.05),
            vertices_mm=vertices_mm,
            skin_map=textures.skin_map(random, portraits, sitters, colour, lids_mm),
            skin_rgb=skin_rgb,
            gloss=log_uniform(random, 0.01, 0.15),
            shirt_rgb=log_uniform(random, 0.02, 0.5) * np.exp(random.normal(0, 0.4, 3)),
            eyes=_draw_eyes(random, portraits, vertices_mm[-2:], skin_rgb, monolid),
            lids=_draw_lids(random, monolid),
            hair=_draw_hair(random),
            glasses=Glasses.draw(random) if random.random() < 0.45 else None,
        )


def draw_kappa_deg(random: Generator) -> Array:
    """[2 sides, horizontal and vertical]."""
    shared, own = random.normal(size=2), random.normal(size=(2, 2))
    scores = np.sqrt(KAPPA_CORRELATION) * shared + np.sqrt(1 - KAPPA_CORRELATION) * own
    return KAPPA_MEAN_DEG + KAPPA_SPREAD_DEG * scores


def _choose_sitters(random: Generator, assets: Assets) -> tuple[Array, int]:
    """Two thirds of the set are white, so rarer skin tones are drawn more often."""
    lightness = assets.portraits.skin_rgb @ LUMINANCE
    rarity = 1 / np.sqrt(np.exp(-(((lightness - lightness[:, None]) / 15) ** 2)).sum(1))
    colour_sitter = random.choice(len(rarity), p=rarity / rarity.sum())
    # Features from a very different skin tone would carry the wrong contrast.
    likeness = np.exp(-(((lightness - lightness[colour_sitter]) / 45) ** 2))
    return random.choice(len(rarity), 3, replace=False, p=likeness / likeness.sum()), colour_sitter


def _shape(random: Generator, assets: Assets, sitters: Array, monolid: float) -> Array:
    head, portraits = assets.head, assets.portraits
    own = random.uniform(0.55, 0.9)
    shares = np.array([own, (1 - own) / 2, (1 - own) / 2])
    identity = shares @ portraits.identities[sitters] + random.normal(0, 0.55, len(head.identities_mm))
    vertices = head.neutral_mm + np.tensordot(identity.astype(np.float32), head.identities_mm, 1)

    # The tips go where the photographed pupils are, less the kappa that those eyes also had.
    fitted_tips = head.neutral_mm[-2:] + np.tensordot(
        portraits.identities[sitters], head.identities_mm[:, -2:], 1
    )
    vertices[-2:, :2] += np.tensordot(shares, portraits.pupils_mm[sitters] - fitted_tips[..., :2], 1)
    kappa_mm = np.radians(KAPPA_MEAN_DEG.mean(0)) * (13 - PUPIL_DEPTH_MM)
    vertices[-2:, 0] += TOWARDS_NOSE * kappa_mm[0]
    vertices[-2:, 1] += kappa_mm[1]

    shifts_mm = np.tensordot(shares, portraits.lid_shifts_mm[sitters], 1) + _lid_styling_mm(random, monolid)
    margins = head.neutral_mm[head.lids.ravel()]
    skin = head.neutral_mm[:-2]
    squared = (skin * skin).sum(1)[:, None] - 2 * skin @ margins.T + (margins * margins).sum(1)
    nearness = 1 / (squared + 1) ** 2
    reach = np.exp(-squared.min(1) / 150) / nearness.sum(1)
    vertices[:-2, :2] += nearness @ shifts_mm.reshape(-1, 2).astype(np.float32) * reach[:, None]

    x, y, z = head.neutral_mm.T
    brow_and_bridge = np.exp(-((np.maximum(np.abs(x) - 30, 0) / 30) ** 2) - ((y - 8) / 22) ** 2)
    vertices[:, 2] -= brow_and_bridge * z.clip(min=0) * (0.6 * monolid + random.normal(0, 0.12))
    return vertices


def _lid_styling_mm(random: Generator, monolid: float) -> Array:
    """Shifts of the lids' margins, [2 sides, 2 lids, points, x and y], beyond what the sitters have."""
    nasal = np.linspace(-1, 1, LID_POINT_COUNT)
    arch = 1 - nasal**2
    shifts = np.zeros((2, LID_POINT_COUNT, 2))
    shifts[..., 0] = nasal * random.normal(0, 0.6) - 1.6 * monolid * smoothstep(0.2, 1, nasal)
    shifts[..., 1] = -nasal * random.normal(0.6 * monolid, 0.5) + arch * nasal * random.normal(0, 0.8, (2, 1))
    shifts[0, :, 1] -= monolid * arch * random.uniform(0.2, 1.4)
    shifts[1, :, 1] += monolid * arch * random.uniform(0, 1.2)
    return np.array([shifts, shifts[:, ::-1] * (-1, 1)])


def _draw_eyes(
    random: Generator, portraits: Portraits, tips_mm: Array, skin_rgb: Array, monolid: float
) -> Eyes:
    length_mm = random.normal(13.0, 0.5)
    iris_rgb = random.choice(portraits.iris_rgb) * np.exp(
        random.normal(0, 0.04, 3) + random.normal(-0.25, 0.22)
    )
    if random.random() < 0.25 + 0.6 * monolid:
        iris_rgb = random.uniform(15, 48) * unit(np.array([1.4, 1, 0.8])) * np.sqrt(3)
    redness = random.uniform(0.8, 0.98)
    # The portraits were exposed for the skin, so a dark face's albedo is too high beside its sclera.
    whiteness = log_uniform(random, 0.25, 0.8) * (skin_rgb @ LUMINANCE / 0.38) ** 0.45
    return Eyes(
        centres_mm=tips_mm - (0, 0, length_mm + random.normal(0, 0.4)),
        length_mm=length_mm,
        cornea_radius_mm=float(np.clip(random.normal(7.8, 0.25), 7.2, 8.5)),
        limbus_radius_mm=float(np.clip(random.normal(5.8, 0.35), 4.9, 6.8)),
        pupil_shift_mm=random.normal((0.2, 0.1), 0.1),
        kappa_deg=draw_kappa_deg(random),
        iris_map=textures.iris_map(random, iris_rgb),
        sclera_rgb=whiteness * np.array([1, redness, redness * random.uniform(0.85, 1.05)]),
        lid_shadow=(random.uniform(0.05, 0.45), random.uniform(2, 6), random.uniform(0.4, 0.95)),
        caruncle_start=random.uniform(0.5, 0.72) + 0.2 * monolid,
        wetness=log_uniform(random, 0.2, 1.2),
    )


def _draw_lids(random: Generator, monolid: float) -> Lids:
    # A lid that turned with the eye would move 0.2 mm a degree. In UT Multi-view's ten people the
    # visible edge, which is often the fold, moves about half as far, and the lower lid 0.065 mm.
    follow = np.array([random.uniform(0.08, 0.22), random.uniform(0.03, 0.11)])
    return Lids(
        follow_down_mm_per_deg=follow,
        follow_up_mm_per_deg=follow * random.uniform(0.65, 1.1, 2),
        follow_sideways=random.uniform(0.3, 1.2),
        rest_mm=random.normal((-0.25, 0.1), (0.6, 0.45)) + random.normal(0, 0.2, (2, 2)),
        fold_hidden=monolid * random.uniform(0.3, 0.9),
        lash_line_mm=random.uniform(0.9, 2.4),
        lash_line_opacity=random.uniform(0.45, 0.97),
        lash_length_mm=random.uniform(3.5, 8.5) - 1.5 * monolid,
        lash_lift=random.uniform(-0.15, 0.55) - 0.4 * monolid,
        lash_opacity=(random.uniform(0.7, 1.9), log_uniform(random, 0.03, 0.45)),
        lash_map=textures.strand_map(random, int(random.integers(70, 200)), 1.4, 4),
    )


def _draw_hair(random: Generator) -> Hair:
    return Hair(
        colour_rgb=(0.006 + 0.25 * random.random() ** 5) * np.array([1, 0.72, 0.5]) ** random.uniform(0, 1.3),
        hairline_mm=random.uniform(55, 85),
        fringe_end_mm=random.uniform(-4, 30) if random.random() < 0.25 else None,
        fringe_map=textures.strand_map(random, int(random.integers(40, 120)), 9, 10),
    )
