import os

import pytest
import torch

from stylebench.core import storage, tensor_file
from stylebench.errors import StylebenchError


@pytest.fixture
def path(tmp_path):
    storage.save(tmp_path / "file", "bank", {"rows": torch.arange(100)}, note=["é", 1])
    return tmp_path / "file"


def test_format_1_written_out_byte_for_byte_opens(tmp_path):
    header = (
        rb'{"__metadata__":{"stylebench":"{\"kind\":\"bank\",\"version\":1,\"details\":{\"a\":2}}"},'
        rb'"rows":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}}'
    )
    (tmp_path / "file").write_bytes(len(header).to_bytes(8, "little") + header + bytes([7, 9]))
    tensors, details = storage.load(tmp_path / "file", "bank")
    assert (tensors["rows"].tolist(), details) == ([7, 9], {"a": 2})


def test_details_come_back(path):
    assert storage.load(path, "bank").details == {"note": ["é", 1]}


@pytest.mark.parametrize(("umask", "mode"), [(0o002, 0o664), (0o027, 0o640), (0o077, 0o600)])
def test_the_umask_decides_who_may_read_a_file(path, umask, mode):
    before = os.umask(umask)
    try:
        storage.save(path, "bank", {"rows": torch.arange(3)})
    finally:
        os.umask(before)
    assert path.stat().st_mode & 0o777 == mode


def test_another_kind_is_refused(path):
    with pytest.raises(StylebenchError, match="not a stylebench decoder file"):
        storage.load(path, "decoder")


def test_a_newer_format_is_refused(path, monkeypatch):
    monkeypatch.setattr(tensor_file, "FORMAT_VERSION", tensor_file.FORMAT_VERSION - 1)
    with pytest.raises(StylebenchError, match="update stylebench"):
        storage.load(path, "bank")


def test_a_truncated_file_is_named(path):
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(StylebenchError, match="file can't be read"):
        storage.load(path, "bank")


def test_nothing_non_finite_is_stored(tmp_path):
    with pytest.raises(StylebenchError, match="`test` is not finite"):
        storage.save(tmp_path / "file", "clean", {"test": torch.tensor([1, torch.nan])})
    assert not (tmp_path / "file").exists()
