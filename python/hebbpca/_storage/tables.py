"""pandas' tables and categories as plain values, and back.

As arrays they would lose their names, and categories such as 1, 2 and 3 would become numbers.
"""

from typing import Any

import numpy as np

from hebbpca._common.extras import is_a, needs_extra


def is_table_or_categories(value: Any) -> bool:
    return is_a(value, "pandas", "DataFrame") or _holds_categories(value)


def export_pandas(value: Any) -> dict[str, Any]:
    if is_a(value, "pandas", "DataFrame"):
        return {
            "columns": [_export_column(column) for _, column in value.items()],
            "names": _text_labels(value.columns),
            "index": _text_labels(value.index),
        }
    if is_a(value, "pandas", "Series"):
        name = value.name if isinstance(value.name, str) else None
        return {"column": _export_column(value), "name": name, "index": _text_labels(value.index)}
    return {"categorical": _export_column(value)}


def restore_pandas(stored: dict[str, Any]) -> Any:
    with needs_extra("analysis"):
        import pandas as pd

    def column(values: Any) -> Any:
        return pd.Categorical.from_codes(**values) if isinstance(values, dict) else values

    if "columns" in stored:
        table = pd.DataFrame(dict(enumerate(map(column, stored["columns"]))), stored["index"])
        return table if stored["names"] is None else table.set_axis(stored["names"], axis=1)
    if "column" in stored:
        return pd.Series(column(stored["column"]), stored["index"], name=stored["name"])
    return column(stored["categorical"])


def _holds_categories(value: Any) -> bool:
    return is_a(getattr(value, "dtype", None), "pandas", "CategoricalDtype")


def _export_column(column: Any) -> Any:
    if not _holds_categories(column):
        return np.asarray(column)
    values = getattr(column, "array", column)
    categories = np.asarray(values.categories)
    return {"codes": values.codes, "categories": categories, "ordered": values.ordered}


def _text_labels(index: Any) -> list[str] | None:
    """Only text names a cell or a covariate, so other labels are replaced by positions."""
    return list(index) if index.inferred_type == "string" else None
