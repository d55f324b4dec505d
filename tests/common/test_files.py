import errno

import pytest

from foveal.common.errors import FovealError
from foveal.common.files import whole_file


def test_full_disk_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "kept"
    path.write_bytes(b"old")

    def write_until_full():
        with whole_file(path) as file:
            file.write(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(FovealError, match="kept: No space left"):
        write_until_full()
    assert [(left.name, left.read_bytes()) for left in tmp_path.iterdir()] == [("kept", b"old")]
