"""What the eye network says about each side: one row of numbers, and the columns' meanings.

Side 1 goes in mirrored, so its row comes out mirrored too. Pairs are yaw and pitch, or x and y.
"""

# The eye's optical axis, measured from its line to the camera, and the log of its expected error.
AXIS_DEG = slice(0, 2)
AXIS_LOG_SIGMA = slice(2, 4)
# Gaze up to an offset that is constant for a person. Free of that unknown, it can use cues such
# as the height of the lids, which say much about a known face and little about a stranger's.
GAZE_DEG = slice(4, 6)
GAZE_LOG_SIGMA = slice(6, 8)
# From the middle of the patch to the point midway between the eye's corners.
EYE_OFFSET_PX = slice(8, 10)
# The gap between the lids, in units of a typical open eye's.
OPENNESS = 10
PRESENCE_LOGIT = 11
HEAD_DEG = slice(12, 14)
# What the personal layers regress on: the first half for yaw, the second for pitch.
FEATURES = slice(14, 30)

# The columns above are those of the network's last layer.
SUPERVISED_COUNT = 30
# The eye encoder's own output, as wide as the network is. It keeps cues that renders gave no use for.
EMBEDDING = slice(SUPERVISED_COUNT, None)

LOG_SIGMA_LIMITS = [-2, 4]
OPEN_EYE_GAP_MM = 10.0
