"""The examples in the README, the docs and the docstrings run."""

import doctest
import importlib
import inspect
import io
import pkgutil
import re
from collections import defaultdict
from pathlib import Path

import pytest
from matplotlib import pyplot

import hebbpca

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = [
    module
    for found in pkgutil.walk_packages(hebbpca.__path__, "hebbpca.")
    if not found.name.startswith("hebbpca._core")
    and ">>>" in Path((module := importlib.import_module(found.name)).__file__).read_text("utf-8")
]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def broken_promises(code, name):
    """Runs the code, and lists each line that does not print exactly what its `# →` says."""
    printed = defaultdict(io.StringIO)  # by line number

    def record(*values, **options):
        print(*values, **options, file=printed[inspect.currentframe().f_back.f_lineno])

    exec(compile(code, name, "exec"), {"__name__": "example", "print": record})
    return [
        (line, output)
        for number, line in enumerate(code.splitlines(), 1)
        if "# → " in line
        and (output := printed[number].getvalue().strip()) != line.partition("# → ")[2]
    ]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run_and_print_what_they_say(page):
    assert broken_promises("\n".join(blocks(page)), page.name) == []


@pytest.mark.parametrize("code", ["print(-1.0)  # → 1.0", "print(2)\nprint(3)  # → 2", "3  # → 3"])
def test_a_promise_is_held_to_the_whole_output_of_its_own_line(code):
    assert len(broken_promises(code, "example")) == 1


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_docstrings(module):
    source = Path(module.__file__).read_text("utf-8").replace('"""', "\n")
    example = doctest.DocTestParser().get_doctest(
        source, dict(vars(module)), module.__name__, None, 0
    )
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text("utf-8")):
        text = (page.parent / (target or page.name)).read_text("utf-8").lower()
        headings = re.findall(r"^#+ (.+)", text, re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
