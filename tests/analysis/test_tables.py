import io

import polars as pl
from made_up_recording import write_recording

from foveal.analysis.run import analyse
from foveal.analysis.study import Choices
from foveal.analysis.tables import write_rows


def test_only_numbers_and_lone_signs_go_without_an_apostrophe():
    kept, marked = ["+", "-", "-1", "+0.5", "-1e-07", "a-b"], ["+animate", "-B2", "@home", "-1+2", " =A1"]
    write_rows(pl.DataFrame({"+code": kept + marked}), file := io.BytesIO())
    assert file.getvalue().decode().splitlines() == ["'+code", *kept, *(f"'{each}" for each in marked)]


def test_tables_are_the_same_when_written_in_parts(tmp_path, monkeypatch):
    write_recording(tmp_path / "a.csv", 9)
    analyse(tmp_path, tmp_path / "whole", Choices(markers_as_trials=True))
    monkeypatch.setattr("foveal.analysis.tables._ROWS_AT_ONCE", 7)
    analyse(tmp_path, tmp_path / "parts", Choices(markers_as_trials=True))
    for name in ("samples.csv", "fixations.csv"):
        whole, parts = ((tmp_path / folder / name).read_text("utf-8") for folder in ("whole", "parts"))
        assert parts == whole
        assert whole.count("\n") > 14
