"""Sizes and times, as people write them."""

import time

import pytest

from takeback.basics.errors import UsageError
from takeback.cli.options import moment
from takeback.project.settings import Memo


@pytest.mark.parametrize(
    ("key", "written", "meant"),
    [
        ("keep", "7", 7 * 86_400),
        ("keep", '"7"', 7 * 86_400),
        ("keep", '"90min"', 5400),
        ("keep", '"12H"', 43_200),
        ("max_file_size", '"500 B"', 500),
        ("max_file_size", '"500M"', 500_000_000),
        ("max_store_size", '"0.125 GB"', 125_000_000),
    ],
)
def test_a_clear_amount_is_read(w, key, written, meant):
    w.settings(f"{key} = {written}")
    settings = w.project().settings
    assert not settings.problems and getattr(settings, key) == meant


@pytest.mark.parametrize(
    ("key", "written", "works"),
    [
        ("keep", '"6M"', "180d"),
        ("keep", '"6 m"', "90min"),
        ("keep", '"6 months"', "180d"),
        ("max_store_size", "2", "2 GB"),
        ("max_file_size", '"500"', "500 kB"),
        ("max_rescue_size", "1.5", "2 GB"),
        ("max_store_size", '"1.500 MB"', "no separator"),
    ],
)
def test_an_ambiguous_amount_is_refused(w, key, written, works):
    w.settings(f"{key} = {written}")
    said = w.says("prune", "-n", code=1)
    assert f"`{key}` must be" in said and works in said


def test_a_value_that_was_misread_and_remembered_does_not_live_on(w):
    path, memo = w.settings('keep = "6M"'), Memo()
    memo.put(str(path), path.read_bytes(), ({"keep": 360.0}, []))
    memo.save()
    settings = w.project().settings
    assert settings.problems and settings.keep != 360


def test_flags_refuse_what_is_ambiguous(w):
    assert "180d" in w.says("prune", "--keep", "6m", code=2)
    for given in ("6M", "6M ago", "2", "2026"):
        with pytest.raises(UsageError):
            moment(given, "--since")
    assert time.time() - moment("30m ago", "--since") == pytest.approx(1800, abs=600)
    assert time.localtime(moment("20260131", "--since"))[:3] == (2026, 1, 31)
