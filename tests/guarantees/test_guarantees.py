"""Every guarantee against every public estimator and function.

Most faults have been a rule that one route had and another lacked. So each name in subjects.py
goes through each check here, or says why that has no meaning for it.
"""

import importlib
import inspect
import os
import pickle
import pkgutil
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import hebbpca
from guarantees.subjects import NAMES, SUBJECTS, Reports, Y

pytestmark = pytest.mark.unsanitized


def numbers(subject, rows, y=Y, **weights):
    return np.asarray(subject.measure(subject.fit(rows, y, **weights), rows), float)


def assert_close(found, truth, tolerance=1e-6):
    assert np.isfinite(truth).all()
    assert np.ptp(truth) > 0
    assert_allclose(found, truth, rtol=0, atol=tolerance * np.abs(truth).max())


def huge_column(subject, X, folder):
    """Unix milliseconds, beside ordinary columns, give what a merely large unit does."""
    found = numbers(subject, X * [3e10, 1, 1, 1, 1, 1])
    assert_close(found, numbers(subject, X * [1e3, 1, 1, 1, 1, 1]), 1e-4)


def constant_column(subject, X, folder):
    """It changes nothing, however large it is."""
    assert_close(numbers(subject, np.c_[X, np.full(len(X), 1.7e12 + 0.1)]), numbers(subject, X))


def weights(subject, X, folder):
    """A weight is a number of repeats. Weights in `Weighted` count likewise, or are refused."""
    counts = np.arange(len(X)) % 3
    rows = np.repeat(np.arange(len(X)), counts)
    truth = np.asarray(subject.measure(subject.fit(X[rows], Y[rows]), X), float)
    if subject.takes_weights:
        assert_close(subject.measure(subject.fit(X, Y, sample_weight=counts), X), truth)
        with pytest.raises(ValueError, match="sample_weight is -1"):
            subject.fit(X, Y, sample_weight=counts - 1)
    result = outcome_of(subject.fit, hebbpca.Weighted(X, counts), Y)
    if isinstance(result, ValueError):
        assert "weight" in str(result)
    else:
        assert_close(subject.measure(result, X), truth)


def gaps(subject, X, folder):
    """A NaN, a masked value and a null are refused alike, in a fit and in new rows."""
    is_gap = np.arange(X.size).reshape(X.shape) == 100
    with_nan, masked = np.where(is_gap, np.nan, X), np.ma.array(X, mask=is_gap)
    for rows in (with_nan, masked, pd.DataFrame(with_nan, dtype="Float64")):
        with pytest.raises(ValueError, match=r"NaN|masked"):
            numbers(subject, rows)
        if subject.model is not None and "names" not in subject.departures:
            with pytest.raises(ValueError, match=r"NaN|masked"):
                subject.measure(subject.fit(X, Y), rows)


def names(subject, X, folder):
    """Columns in another order are matched by name or refused, from any library."""
    frame = pd.DataFrame(X, np.arange(len(X)) ** 2, NAMES)
    for convert in (pd.DataFrame, pl.from_pandas, pa.Table.from_pandas):
        result = subject.fit(convert(frame), Y)
        truth = subject.measure(result, convert(frame))
        assert_close(truth, numbers(subject, X))
        found = outcome_of(subject.measure, result, convert(frame[NAMES[::-1]]))
        if isinstance(found, ValueError):
            assert "same order" in str(found)
        else:
            assert_close(found, truth)


def changed_file(subject, X, folder):
    """A chunk that is deleted after the first read is noticed, or else is not needed again."""
    stored = zarr.create_array(folder / "rows", data=X, chunks=(20, 6))
    read = zarr.Array.__getitem__

    def read_and_delete(array, key):
        values = read(array, key)
        (folder / "rows" / "c" / "1" / "0").unlink(missing_ok=True)
        return values

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zarr.Array, "__getitem__", read_and_delete)
        result = outcome_of(subject.fit, stored, Y)
    if isinstance(result, ValueError):
        assert "changed" in str(result)
    else:
        assert_close(subject.measure(result, X), numbers(subject, X))


def failure(subject, X, folder):
    """A failed fit leaves the model as it was, and a failed save leaves the file."""
    model, path = subject.fit(pd.DataFrame(X, columns=NAMES), Y), folder / "model"
    before, rows = pickle.dumps(model), np.c_[X, X]
    rows[-1, -1] = np.inf
    with pytest.raises(ValueError, match="inf"):
        subject.fit(rows, Y, into=model)
    assert pickle.dumps(model) == before

    path.write_bytes(b"an earlier model")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: os.close(-1))
        with pytest.raises(OSError, match="Bad file"):
            hebbpca.save(model, path)
    assert [file.read_bytes() for file in folder.iterdir()] == [b"an earlier model"]


def storing(subject, X, folder):
    """A result comes back from pickle, and an estimator from `save` too. X is only read."""
    rows = X.copy()
    result = subject.fit(rows, Y)
    copies = [pickle.loads(pickle.dumps(result))]
    if subject.model is not None:
        hebbpca.save(result, folder / "model")
        copies.append(hebbpca.load(folder / "model"))
    for copy in copies:
        assert_array_equal(subject.measure(copy, rows), subject.measure(result, rows))
    assert_array_equal(rows, X)


def outcome_of(function, *arguments):
    try:
        return function(*arguments)
    except ValueError as error:
        return error


CHECKS = {
    check.__name__: check
    for check in (
        huge_column,
        constant_column,
        weights,
        gaps,
        names,
        changed_file,
        failure,
        storing,
    )
}
CELLS = [
    (name, check)
    for name, subject in SUBJECTS.items()
    for check in CHECKS | subject.departures
    if not isinstance(subject.departures.get(check), str)
]


@pytest.mark.parametrize(("name", "check"), CELLS)
def test_a_cell(name, check, tmp_path):
    subject = SUBJECTS[name]
    departure = subject.departures.get(check)
    if isinstance(departure, Reports):
        with (
            warnings.catch_warnings(action="error"),
            pytest.raises((ValueError, Warning), match=departure.pattern),
        ):
            CHECKS[check](subject, subject.X, tmp_path)
    elif departure is not None:
        departure(subject)
    else:
        CHECKS[check](subject, subject.X, tmp_path)


def public_objects():
    modules = {"": hebbpca} | {
        f"{found.name}.": importlib.import_module(f"hebbpca.{found.name}")
        for found in pkgutil.iter_modules(hebbpca.__path__)
        if not found.name.startswith("_")
    }
    return {
        prefix + name: getattr(module, name)
        for prefix, module in modules.items()
        for name in module.__all__
    }


def test_the_table_has_every_public_name_and_no_other():
    assert {name.partition(",")[0] for name in SUBJECTS} == set(public_objects())


def test_whatever_takes_a_choice_of_rows_or_columns_has_a_check_of_selections():
    """For the others, that cell has no meaning."""
    choosers = {
        name
        for name, public in public_objects().items()
        for call in (public, getattr(public, "fit", public))
        if {"genes", "mask_var", "people", "variants"} & set(inspect.signature(call).parameters)
    }
    assert choosers == {name for name in SUBJECTS if "selections" in SUBJECTS[name].departures}


def test_each_departure_is_from_a_known_check():
    named = {check for subject in SUBJECTS.values() for check in subject.departures}
    assert named <= {*CHECKS, "selections"}
