from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from table_fuzz import tables

from foveal.analysis.area_file import read_area_file
from foveal.common.errors import FovealError

HEADER = "area,left,top,right,bottom"


def read(folder, text, screen_px=None):
    (folder / "areas.csv").write_text(text, encoding="utf-8")
    return read_area_file(folder / "areas.csv", screen_px)


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\ncat,0.25,0.5,0.75,1\n",
        f"{HEADER}\ncat,250,250,750,500\n",
        f"stimulus,{HEADER},time_s\nNA,cat,0.25,0.5,0.75,1,NA\n",
        "Area\tX (px)\tY (px)\tWidth (px)\tHeight (px)\ncat\t250\t250\t500\t250",
        f"{HEADER},time_ms\ncat,0,0,1,1,1500\ncat,0.25,0.5,0.75,1,\n",
    ],
)
def test_each_way_of_giving_a_box(tmp_path, text):
    assert read(tmp_path, text, (1000, 500))[""]["cat"].at(np.array([1.0])).tolist() == [[0.25, 0.5, 0.75, 1]]


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("cat,0.5,0,0.2,1", "line 2.*left, top, right, bottom"),
        ("cat,0,0,1,", "line 2: bottom is empty"),
        ("cat,0,0,1,1\ncat,0,0,1,0.5", "line 3.*placed twice"),
        ("cat,10,10,40,90", "percentages"),
        ("\n".join(f"a{n},0,0,1,1" for n in range(51)), "line 52.*at most 50"),
    ],
)
def test_what_cannot_be_meant_is_refused(tmp_path, rows, complaint):
    with pytest.raises(FovealError, match=complaint):
        read(tmp_path, f"{HEADER}\n{rows}\n", (1000, 500))


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(tables(HEADER, f"{HEADER},time_s,stimulus", "area,x,y,width,height,time_ms,time_s"))
def test_any_table_gives_boxes_or_one_error(tmp_path_factory, text):
    with suppress(FovealError):
        for tracks in read(tmp_path_factory.getbasetemp(), text, (1000, 500)).values():
            assert all(track.times_s == sorted(track.times_s) for track in tracks.values())
            assert not any(box[0] >= box[2] for track in tracks.values() for box in track.boxes)
