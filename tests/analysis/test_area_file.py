from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from table_fuzz import tables

from foveal.analysis.area_file import entries_for, read_area_file
from foveal.common.errors import FovealError

HEADER = "area,left,top,right,bottom"


def read(folder, text, screen_px=None, warn=pytest.fail):
    (folder / "areas.csv").write_text(text, encoding="utf-8")
    return read_area_file(folder / "areas.csv", screen_px, warn)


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


def test_merged_cells_are_refused_and_a_row_for_every_trial_may_come_first(tmp_path):
    rows = ["a.png,cat,0,0,0.5,1", ",dog,0.5,0,1,1"]
    with pytest.raises(FovealError, match="line 3: stimulus is empty"):
        read(tmp_path, "\n".join([f"stimulus,{HEADER}", *rows]))
    assert list(read(tmp_path, "\n".join([f"stimulus,{HEADER}", *rows[::-1]]))) == ["", "a.png"]


def test_an_accent_is_the_same_either_way_and_unread_columns_are_named(tmp_path):
    rows, warnings = ["é.png,é,0,0,1,1,0,9", "e\u0301.png,e\u0301,0,0,1,1,1,9"], []
    areas = read(tmp_path, "\n".join([f"stimulus,{HEADER},time_s,end_s", *rows]), warn=warnings.append)
    assert areas[entries_for("e\u0301.png")[-1]]["é"].times_s == [0, 1]
    assert [each.rpartition(": ")[2] for each in warnings] == ["end_s."]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(tables(HEADER, f"{HEADER},time_s,stimulus", "area,x,y,width,height,time_ms,time_s"))
def test_any_table_gives_boxes_or_one_error(tmp_path_factory, text):
    with suppress(FovealError):
        for tracks in read(tmp_path_factory.getbasetemp(), text, (1000, 500)).values():
            assert all(track.times_s == sorted(track.times_s) for track in tracks.values())
            assert not any(box[0] >= box[2] for track in tracks.values() for box in track.boxes)
