import io

import polars as pl

from foveal.analysis.tables import write_rows


def test_only_numbers_and_lone_signs_go_without_an_apostrophe():
    kept, marked = ["+", "-", "-1", "+0.5", "-1e-07", "a-b"], ["+animate", "-B2", "@home", "-1+2", " =A1"]
    write_rows(pl.DataFrame({"+code": kept + marked}), file := io.BytesIO())
    assert file.getvalue().decode().splitlines() == ["'+code", *kept, *(f"'{each}" for each in marked)]


def test_long_table_has_one_header_and_every_row():
    write_rows(pl.DataFrame({"n": range(250_001)}), file := io.BytesIO())
    assert file.getvalue().decode().split() == ["n", *map(str, range(250_001))]
