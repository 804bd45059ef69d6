import numpy as np
import pytest

from daseg.core.arrays import cached_arrays, write_arrays


def test_a_file_holds_exactly_the_arrays_that_were_written(tmp_path):
    write_arrays(tmp_path / "a.npz", {"counts": np.arange(3), "notes": ["dim"]})
    stored = cached_arrays(tmp_path / "a.npz")
    assert {name: array.tolist() for name, array in stored.items()} == {"counts": [0, 1, 2], "notes": ["dim"]}


def test_an_object_that_could_not_be_read_back_is_refused(tmp_path):
    with pytest.raises(ValueError, match="Object arrays"):
        write_arrays(tmp_path / "a.npz", {"notes": [None]})
    assert not (tmp_path / "a.npz").exists()
