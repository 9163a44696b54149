"""scikit-learn's installed tests of its four classes, with only the import rebound."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

MODULES = ["test_pca", "test_truncated_svd", "test_incremental_pca", "test_kernel_pca"]
RUNNER = """
import sys, pytest, sklearn.decomposition, hebbpca.decomposition
for name in hebbpca.decomposition.__all__:
    setattr(sklearn.decomposition, name, getattr(hebbpca.decomposition, name))
pytest.main(sys.argv[1:])
"""

# Each reason, as the message of a test that fails for it
WE_ACCEPT_IT = "DID NOT RAISE"
OUR_WORDING = "Regex pattern did not match"
ITS_INTERNALS = "has no attribute '_fit_svd_solver'"

# docs/scikit-learn.md lists these too.
EXCEPTIONS = {
    "test_sparse_pca_solver_error": WE_ACCEPT_IT,  # sparse rows with "full" or "randomized"
    "test_incremental_pca_sparse": WE_ACCEPT_IT,  # sparse rows in partial_fit, its last step
    "test_precomputed_kernel_not_psd": WE_ACCEPT_IT,  # "randomized", with a large negative value
    "test_incremental_pca_validation": OUR_WORDING,  # of more components than columns
    "test_pca_svd_solver_auto": ITS_INTERNALS,  # the method that "auto" chose
}


@pytest.mark.unsanitized
def test_they_pass_but_for_the_listed_exceptions(tmp_path):
    targets = [f"sklearn.decomposition.tests.{module}" for module in MODULES]
    options = ["--junitxml=report.xml", "--tb=line", "--assert=plain", "-pno:cacheprovider", "-q"]
    subprocess.run(
        [sys.executable, "-c", RUNNER, *options, "--pyargs", *targets],
        cwd=tmp_path,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "SKLEARN_RUN_FLOAT32_TESTS": "1"},
        check=True,
    )
    cases = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
    ran = [case for case in cases if case.find("skipped") is None]
    failed = [
        (case.get("name"), fault.get("message"))
        for case in ran
        for fault in (*case.iter("failure"), *case.iter("error"))
    ]
    names = {name.partition("[")[0] for name, _ in failed}
    assert names == set(EXCEPTIONS), failed  # which also shows that the classes were ours
    for name, message in failed:
        assert EXCEPTIONS[name.partition("[")[0]] in message, name
    assert len(ran) > 450
    assert len(failed) <= 0.05 * len(ran)
