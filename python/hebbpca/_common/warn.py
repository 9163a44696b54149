"""Warnings that point at the user's own line, from any depth of calls.

By default Python shows a warning once for each line that it points at. If that line were ours, a
second fit with the same fault would be silent.
"""

import sys
import warnings

_PASSED_OVER = ("hebbpca", "sklearn", "contextlib", "functools")  # the last two wrap our calls


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _PASSED_OVER:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
