import hashlib
import tarfile

import pytest

from foveal.common.errors import FovealError
from foveal.training.assets import sources

NAME = "ICT-FaceKit/FaceXModel/head.obj"
CHECKSUMS = {NAME: hashlib.sha256(b"head").hexdigest()}


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A stand-in for the repository, on the local disk."""
    path = tmp_path / "upstream" / NAME
    path.parent.mkdir(parents=True)
    path.write_bytes(b"head")
    monkeypatch.setitem(sources.UPSTREAM, "ICT-FaceKit", path.parent.parent.as_uri())
    return path


def test_download_is_checked_and_not_repeated(upstream, tmp_path):
    sources.download(tmp_path / "cache", CHECKSUMS)
    upstream.unlink()
    sources.download(tmp_path / "cache", CHECKSUMS)
    assert sources.read_folder(tmp_path / "cache", CHECKSUMS) == {NAME: b"head"}
    with pytest.raises(FovealError, match=r"cannot download.*--sources"):
        sources.download(tmp_path / "other", CHECKSUMS)


def test_changed_file_is_refused_and_not_kept(upstream, tmp_path):
    upstream.write_bytes(b"changed")
    with pytest.raises(FovealError, match="differs from the pinned"):
        sources.download(tmp_path / "cache", CHECKSUMS)
    with pytest.raises(FovealError, match="lacks"):
        sources.read_folder(tmp_path / "cache", CHECKSUMS)
    with pytest.raises(FovealError, match="differs from the pinned"):
        sources.read_folder(tmp_path / "upstream", CHECKSUMS)


def test_repository_may_be_an_archive(upstream, tmp_path):
    with tarfile.open(tmp_path / "ICT-FaceKit.tar.xz", "w:xz") as archive:
        archive.add(upstream, NAME)
    assert sources.read_folder(tmp_path, CHECKSUMS) == {NAME: b"head"}
