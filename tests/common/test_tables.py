import csv
import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foveal.common import tables
from foveal.common.errors import FovealError
from foveal.common.tables import read_table, read_targets, write_table


@pytest.fixture
def save(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/é 1.jpg").touch()
    (tmp_path / "a.jpg").touch()

    def save(text, encoding="utf-8"):
        path = tmp_path / "targets.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return save


SPELLINGS = {
    "plain": "image,x,y\nin/é 1.jpg,0.25,1\n",
    "Windows": "\ufeffimage,x,y\r\nin\\é 1.jpg,0.25,1\r\n",
    "old Mac": "image,x,y\rin/é 1.jpg,0.25,1",
    "semicolons and decimal commas": "image;x;y\nin/é 1.jpg;0,25;1,000\n",
    "quoted decimal commas": '"image","x","y"\n"in/é 1.jpg","0,25","1"\n',
    "tabs": "image\tx\ty\nin/é 1.jpg\t2.5E-01\t1\n",
    "case, spaces and order": "Y , Note, IMAGE, X\n1, left, in/é 1.jpg , .25\n",
    "title and blank rows": "sep=;\nMonday, desk;;\n\nimage;x;y;\n;;;\nin/é 1.jpg;0.25;1;\n\n",
    "a Mac's accents": "image,x,y\nin/e\N{COMBINING ACUTE ACCENT} 1.jpg,0.25,1\n",
    "repeated header": "image,x,y\nin/é 1.jpg,0.25,1\nimage,x,y\n",
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_read_alike(save, tmp_path, text):
    [row] = read_targets(save(text))
    assert row.image.samefile(tmp_path / "in/é 1.jpg")
    assert (row.x, row.y) == (0.25, 1.0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "image,x,y\na.jpg,0,0\n\na.jpg,960,540\n",
            "targets.csv, line 4: x is '960', but must be a fraction",
        ),
        ("image,x,y\na.jpg,0.5%,1%\n", "x is '0.5%', but must be a fraction"),
        ("image,x,y\na.jpg,-0.5,0\n", "x is '-0.5', but must be a fraction"),
        ("image,x,y\na.jpg,0.5,nan\n", "line 2: y is 'nan', which is not a plain number"),
        ("image,x,y\na.jpg,0.5\n", "line 2: y is empty"),
        ("image,x,y\na.jpg,0,1,0,5\n", "more values than the header has columns"),
        ("image,x,y\nb.jpg,0,0\n", "line 2: image is 'b.jpg', but there is no such file"),
        ('image,x,y,note\na.jpg,0,0,"open\na.jpg,1,1,\n', "line 2: unexpected end of data"),
        ("image,x,y,X\na.jpg,0,0,0\n", "two columns are named 'x'"),
        ("image,x (%),y (%)\na.jpg,1,1\n", "needs a header row"),
        ("a.jpg,0,0\n", "columns: image, x, y. It starts with 'a.jpg,0,0'"),
        pytest.param(f"image,x,y\n{'a' * 300},0,0\n", "no such file", id="name too long for the system"),
        pytest.param(f"image,x,y\na.jpg,{'1' * 100_000}x,0\n", "not a plain number", id="endless digits"),
        ('image,x,y\n"a\n/b",0,0\n', r"a\n'."),
        ("image,x,y\n", "no rows"),
        ("", "It is empty"),
    ],
)
def test_faults_are_named(save, text, message):
    with pytest.raises(FovealError, match=re.escape(message)):
        read_targets(save(text))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_refused_with_the_fix(save, encoding):
    with pytest.raises(FovealError, match="CSV UTF-8"):
        read_targets(save(SPELLINGS["plain"], encoding))


@pytest.mark.parametrize("text", ['n,m\n"1,234",2\n', "n;m\n1.234;0,5\n"])
def test_number_that_could_be_thousands_is_not_guessed(save, text):
    with pytest.raises(FovealError, match="could be a decimal or thousands"):
        read_table(save(text), ["n"])[0].number("n")


def test_lone_column_may_hold_commas(save):
    assert read_table(save("image\nSmith, J.png\n"), ["image"])[0].text("image") == "Smith, J.png"


@pytest.mark.parametrize("limit", ["MAX_TABLE_BYTES", "MAX_TABLE_CELLS"])
def test_oversized_table_is_refused(save, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 5)
    with pytest.raises(FovealError, match="that a table may"):
        read_targets(save(SPELLINGS["plain"]))


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(
    rows=st.lists(
        st.tuples(
            st.text(',;|\t" é1', max_size=6).map("a{}.png".format), st.floats(-1e6, 1e6), st.booleans()
        ),
        min_size=1,
        max_size=4,
    ),
    separator=st.sampled_from(",;\t|"),
    decimal_mark=st.sampled_from(".,"),
    number_format=st.sampled_from([".2f", ".4f", ".3E", ".0f"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    titles=st.lists(st.text(',;|\t" ab1'), max_size=2),
)
def test_any_spreadsheet_dialect_reads_back(
    tmp_path_factory, rows, separator, decimal_mark, number_format, line_end, quoting, titles
):
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=line_end, quoting=quoting)
        writer.writerows([*([title] for title in titles), ["Image", "Time (s)"]])
        for name, time_s, then_blank in rows:
            writer.writerow([name, format(time_s, number_format).replace(".", decimal_mark)])
            writer.writerows([["", ""]] * then_blank)
    assert [(row.text("image"), row.number("time_s")) for row in read_table(path, ["image"])] == [
        (name, float(format(time_s, number_format))) for name, time_s, _ in rows
    ]


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(
    header=st.sampled_from(["image,x,y\n", "image;x;y\n", '"image,x,y"\n', ""]),
    body=st.text(',;"\n\r\t\0 .-e01\\/%é'),
)
def test_rubbish_gives_a_one_line_error(tmp_path_factory, header, body):
    path = tmp_path_factory.getbasetemp() / "rubbish.csv"
    path.write_text(header + body, encoding="utf-8")
    with pytest.raises(FovealError, match=r"\A[^\n]*rubbish.csv[^\n]*\Z"):
        read_targets(path)


def test_written_text_stays_text_and_reads_back(tmp_path):
    path = tmp_path / "gaze.csv"
    with write_table(path, ["image", "x", "y"]) as write_row:
        write_row(["=1+1, é.png", -0.5, None])
    assert list(csv.reader(path.read_text(encoding="utf-8").splitlines()))[1] == ["'=1+1, é.png", "-0.5", ""]
    assert read_table(path, ["image"])[0].text("image") == "=1+1, é.png"


def test_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "gaze.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), write_table(path, ["x"]):
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_missing_output_folder_is_reported_before_the_work(tmp_path):
    with pytest.raises(FovealError, match=r"Cannot write .*gaze\.csv"):
        write_table(tmp_path / "absent/gaze.csv", ["x"]).__enter__()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with write_table(pipe, ["x"]) as write_row:
            write_row([1])
        assert reader.read().split() == [b"x", b"1"]
    assert pipe.is_fifo()
