"""The manual's lists are complete: the README's of pages, and docs/api.md's of names."""

import importlib
import inspect
import pkgutil
import re
import tomllib
from pathlib import Path

import pytest

import hebbpca

ROOT = Path(__file__).parent.parent
API = (ROOT / "docs" / "api.md").read_text("utf-8")
MODULES = ["hebbpca"] + [
    f"hebbpca.{found.name}"
    for found in pkgutil.iter_modules(hebbpca.__path__)
    if not found.name.startswith("_")
]


def listed_under(heading):
    """The name that starts each row of a table, from this heading to the next."""
    section = API.partition(f"\n## {heading}\n")[2].partition("\n#")[0]
    return sorted(re.findall(r"^\| `(\w+)", section, re.MULTILINE))


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_table_holds_its_public_names_and_no_others(name):
    assert listed_under(f"`{name}`") == sorted(importlib.import_module(name).__all__)


def test_every_public_method_is_named():
    modules = map(importlib.import_module, MODULES)
    exported = [getattr(module, name) for module in modules for name in module.__all__]
    methods = {
        name
        for public_class in filter(inspect.isclass, exported)
        for name, method in inspect.getmembers(public_class, inspect.isfunction)
        if method.__module__.startswith("hebbpca") and not name.startswith("_")
    }
    assert {"impute", "to_plink", "train"} <= methods
    assert methods - set(re.findall(r"`(\w+)[(`]", API)) == set()


def test_every_extra_is_listed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert listed_under("Extras") == sorted(project["optional-dependencies"])


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    listed = re.findall(r"^\|[^|]*\| \[[^!]+?\]\(docs/(.+?)\) \|", readme, re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))
