"""Read Weka's ARFF format."""

import re
from typing import Any

import arff
import numpy as np
import pandas as pd

from pgm_classifiers.formats.hierarchies import from_clus

# liac-arff wants a space after each keyword, truncates integer columns, which Weka reads as any other number, and
# refuses dates, which are kept here as text.
_REWRITES = (
    (re.compile(r"(?im)^[ \t]*(@attribute|@relation)[ \t]+"), r"\1 "),
    (re.compile(r"(?im)^(@attribute .*[ \t])integer[ \t]*$"), r"\1numeric"),
    (re.compile(r"""(?im)^(@attribute (?:'.*?'|".*?"|\S+)[ \t]+)date\b.*$"""), r"\1string"),
)
_HIERARCHICAL = re.compile(r"""(?im)^(@attribute (?:'.*?'|".*?"|\S+)[ \t]+)hierarchical[ \t]+(.*)$""")


def read_arff(content: str) -> pd.DataFrame:
    """Nominal columns become categoricals with their declared values. A bare ``?`` is a gap, a quoted one a value.

    Clus's hierarchical column becomes text. Its name and the text of its hierarchy go into the table's ``attrs``.
    """
    content = re.sub(r"\r\n?", "\n", content)
    start = re.search(r"(?im)^[ \t]*@data", content)
    header, rows = (content[: start.start()], content[start.start() :].lstrip()) if start else (content, "")
    for pattern, replacement in _REWRITES:
        header = pattern.sub(replacement, header)
    declared = _HIERARCHICAL.search(header)
    header = _HIERARCHICAL.sub(r"\1string", header, count=1)
    try:
        parsed = arff.loads(header + rows)
    except arff.ArffException as error:
        raise ValueError(_message(error)) from None
    attributes = parsed["attributes"]
    cells = np.array(parsed["data"], object).reshape(-1, len(attributes))
    table = pd.DataFrame({name: _column(kind, cells[:, j]) for j, (name, kind) in enumerate(attributes)})
    table.attrs["relation"] = parsed["relation"]
    if declared:
        name = attributes[len(re.findall(r"(?im)^@attribute ", header[: declared.start()]))][0]
        entries = [entry.strip() for entry in declared[2].split(",") if entry.strip()]
        hierarchy, shortened = from_clus(entries, table[name].dropna().unique())
        table[name] = table[name].map(shortened)
        table.attrs.update(hierarchy=hierarchy, hierarchical_column=name)
    return table


def _column(kind: Any, cells: Any) -> Any:
    if isinstance(kind, list):
        return pd.Categorical(cells, categories=[value for value in dict.fromkeys(kind) if value is not None])
    return cells if kind == "STRING" else cells.astype(np.float64)


def _message(error: Any) -> str:
    """The library's message, whose own formatting fails on a row with a percent sign."""
    return str(error.message).replace("%d", str(error.line), 1).replace("%%", "%")
