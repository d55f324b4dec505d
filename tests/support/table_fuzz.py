"""Small tables that are mostly plausible, for property tests of their readers."""

from hypothesis import strategies as st

_ODD = (
    "",
    "-1",
    "1e308",
    "-1e308",
    "1e11",
    "nan",
    "250",
    "1920x1080",
    "yes",
    "a",
    "A",
    "=1",
    '"',
    "\x00",
    "1,5",
)
_CELLS = st.sampled_from((*("0", "0.1", "0.2", "0.25", "0.5", "0.9", "1", "2") * 8, *_ODD))


@st.composite
def tables(draw, *headers):
    header = draw(st.sampled_from(headers))
    width = header.count(",") + 1
    rows = draw(st.lists(st.lists(_CELLS, min_size=width, max_size=width), max_size=4))
    return "\n".join([header, *map(",".join, rows)])
