"""On files written in the data set's layout, not on the data set."""

import re

import numpy as np
import pytest
from click.testing import CliRunner
from saved_sessions import write_mpii_person

from foveal.benchmarks.accuracy.mpiifacegaze import read_mpiifacegaze
from foveal.cli.main import main
from foveal.common.errors import FovealError
from foveal.training.data.mpiifacegaze import read_person


def test_targets_lie_in_space_where_the_annotations_say(tmp_path):
    # Tilted by about 9 degrees and panned by 3, with no roll to speak of.
    person = write_mpii_person(tmp_path / "p03", turn=(0, 3.08, 0.24), corner_mm=(160, 11, -6))
    stated_mm = np.loadtxt(person / "p03.txt", usecols=(24, 25, 26))
    days = read_person(person)
    assert [day.path.name for day in days] == ["day01", "day02"]
    found_mm = [day.setup.point_mm((row.x, row.y)) for day in days for row in day.pictures]
    np.testing.assert_allclose(found_mm, stated_mm, atol=1.5)
    assert days[0].setup.fov_deg == pytest.approx(72)


def test_a_target_off_the_screen_is_left_out(tmp_path):
    path = write_mpii_person(tmp_path / "p00", days=1) / "p00.txt"
    path.write_text(re.sub(r"0004.jpg \d+", "0004.jpg 1500", path.read_text()))
    names = [row.image.name for row in read_person(path.parent)[0].pictures]
    assert len(names) == 12
    assert "0004.jpg" not in names


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("p00.txt", b"day01/0000.jpg 1 2", "line 1: it has 3 columns"),
        ("p00.txt", b"\nday01/0000.jpg" + b" x" * 27, "line 2: the target"),
        ("p00.txt", b"", "lists no picture"),
        ("day01/0003.jpg", None, "line 4: there is no picture"),
        ("Calibration/Camera.mat", None, "Camera.mat is missing"),
        ("Calibration/monitorPose.mat", b"MATLAB", "no readable `rvects`"),
    ],
)
def test_damage_is_named(tmp_path, name, content, complaint):
    person = write_mpii_person(tmp_path / "p00", days=1)
    (person / name).unlink() if content is None else (person / name).write_bytes(content)
    with pytest.raises(FovealError, match=complaint):
        read_person(person)


def test_bench_accuracy_scores_it_on_pictures_that_were_not_calibrated_on(tmp_path):
    write_mpii_person(tmp_path / "p00")
    trials = read_mpiifacegaze(tmp_path)
    sizes = {trial.protocol: (len(trial.calibration), len(trial.test)) for trial in trials}
    assert sizes == {"none": (0, 26), "one": (1, 12), "five": (5, 8), "nine": (9, 4), "later": (13, 13)}
    assert not any(set(trial.calibration) & set(trial.test) for trial in trials)

    result = CliRunner().invoke(
        main, ["bench", "accuracy", str(tmp_path), "--output", str(tmp_path / "o.csv")]
    )
    assert "63 valid" in result.output
    assert 0.1 < float(re.search(r"later, p00 .* to \S+ +(\S+)", result.output)[1]) < 3
