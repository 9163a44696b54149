"""The bar of long runs."""

import pytest

from hebbpca._common import progress
from hebbpca._common.progress import Progress


def last_line(capsys):
    return capsys.readouterr().err.split("\r")[-1]


@pytest.mark.parametrize(("passes", "shown"), [(0, "pass 2: 100%"), (0.25, "pass 3:  25%")])
def test_it_adds_up_its_counts(capsys, passes, shown):
    with Progress("PCA", verbose=True) as bar:
        bar.watch(lambda: 2)
        bar.watch(lambda: passes)
    assert last_line(capsys).startswith(f"PCA, {shown}")


@pytest.mark.parametrize(
    ("verbose", "is_terminal", "is_long", "is_shown"),
    [
        (None, True, True, True),
        (None, True, False, False),
        (None, False, True, False),
        (False, True, True, False),
    ],
)
def test_when_it_appears(capsys, monkeypatch, verbose, is_terminal, is_long, is_shown):
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    monkeypatch.setattr(progress, "PATIENCE", 0 if is_long else 1000)
    bar = Progress("PCA", verbose=verbose)
    monkeypatch.setattr(bar._done, "wait", lambda seconds: seconds > 0)
    with bar:
        pass
    assert ("pass 1" in last_line(capsys)) == is_shown
