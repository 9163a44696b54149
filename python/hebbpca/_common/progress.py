"""A bar that moves during a pass, since one pass over a large file can take minutes."""

import threading
from collections.abc import Callable
from typing import Any, Self

from tqdm.auto import tqdm

PATIENCE = 2.0  # the seconds after which a run counts as long
_REFRESH = 0.2


class Progress:
    """A context in which a thread of its own asks how much is read, so the work never waits.

    With `verbose=None` the bar appears once the run is long, in a terminal or a notebook.
    """

    def __init__(self, title: str, *, verbose: bool | None) -> None:
        self._title, self._verbose = title, verbose
        self._counters: list[Callable[[], float]] = []
        self._residual = ""
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def watch(self, passes_made: Callable[[], float]) -> None:
        """Add a count of the passes over some data. It is 1.5 halfway through the second."""
        self._counters.append(passes_made)

    def note_residual(self, iteration: int, residual: float) -> None:
        """Serves as a request's `progress`."""
        self._residual = f", residual {residual:.1e}"

    def __enter__(self) -> Self:
        if self._verbose is None or self._verbose:
            self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        if self._thread.is_alive():
            self._thread.join()

    def _show(self) -> None:
        if not self._verbose and self._done.wait(PATIENCE):
            return
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"
        # tqdm takes disable=None to mean "unless this is a terminal or a notebook".
        disable = False if self._verbose else None
        with tqdm(desc=self._title, total=1, bar_format=layout, disable=disable) as bar:
            while not self._done.is_set():
                self._draw(bar)
                self._done.wait(_REFRESH)
            self._draw(bar)

    def _draw(self, bar: "tqdm[Any]") -> None:
        passes = sum(passes_made() for passes_made in self._counters)
        finished = int(max(passes - 1e-9, 0))  # a pass that has just ended shows as 100%
        bar.n = min(passes - finished, 1)
        bar.set_description_str(f"{self._title}, pass {finished + 1}{self._residual}")
