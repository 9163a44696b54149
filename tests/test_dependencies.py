"""Dependencies point one way. A part may use its own files, and those of the layers below it."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
IMPORT = r"^ *(?:from|import) hebbpca(?:\.| import )(\w+)"

# From the top down. The parts of one layer do not use each other.
CPP_LAYERS = [
    ["bindings"],
    ["analysis", "streaming", "network"],
    ["solvers"],
    ["operators"],
    ["rules"],  # the files that lie in cpp/ itself
    ["rows"],
    ["linalg"],
    ["tuning"],  # solvers/planning/tuning.hpp, which holds only constants
    ["platform"],
]
PYTHON_LAYERS = [
    ["__init__"],
    ["plot"],
    [
        "analysis",
        "cells",
        "decomposition",
        "fields",
        "genotypes",
        "linalg",
        "linear",
        "network",
        "rules",
    ],
    ["_robust", "_streaming"],
    ["_pca"],
    ["_storage"],
    ["_gpu"],
    ["_rows"],
    ["_common"],
    ["_core"],
]


def upward(uses, layers):
    """Those of the (file, its part, the part that it uses) that do not point down."""
    depth = {part: index for index, layer in enumerate(layers) for part in layer}
    return [(file, a, b) for file, a, b in uses if a != b and depth[a] >= depth[b]]


def cpp_part(path):
    if path.name == "tuning.hpp":
        return "tuning"
    return path.parts[0] if len(path.parts) > 1 else "rules"


def test_cpp_includes():
    uses = {
        (path.name, cpp_part(path.relative_to(ROOT / "cpp")), cpp_part(Path(header)))
        for path in ROOT.glob("cpp/**/*.[ch]pp")
        for header in re.findall(r'^#include "(.+)"', path.read_text("utf-8"), re.MULTILINE)
    }
    assert ("module.cpp", "bindings", "platform") in uses
    assert upward(uses, CPP_LAYERS) == []


def test_python_imports():
    package = ROOT / "python" / "hebbpca"
    uses = {
        (path.name, Path(path.relative_to(package).parts[0]).stem, part)
        for path in package.rglob("*.py")
        for part in re.findall(IMPORT, path.read_text("utf-8"), re.MULTILINE)
    }
    assert ("__init__.py", "__init__", "_pca") in uses
    assert upward(uses, PYTHON_LAYERS) == []
