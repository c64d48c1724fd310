"""The final scores, a row for each group."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from extralife.reporting.groups import Group, differing
from rlcore.settings import as_text

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def row_of(group: Group) -> dict[str, Any]:
    scores, (low, high) = np.hstack(group.final_scores), group.interval or (None, None)
    return {
        "env_name": group.env_name,
        "group": group.label,
        "measure": group.measure,
        "runs": len(group.runs),
        "unfinished": sum(not run.is_finished for run in group.runs),
        "min_step": int(min(run.steps[-1] for run in group.runs)),
        "max_step": int(max(run.steps[-1] for run in group.runs)),
        "minutes": round(float(np.mean([run.minutes[-1] for run in group.runs])), 2),
        "iqm": group.iqm,
        "iqm_low": low,
        "iqm_high": high,
        "mean": float(scores.mean()),
        "min": float(scores.min()),
        "max": float(scores.max()),
        "names": "; ".join(run.name for run in group.runs),
    }


def as_csv(tables: Mapping[str, Sequence[Group]]) -> bytes:
    groups = [group for table in tables.values() for group in table]
    names = differing(groups)
    rows = [row_of(group) | {name: group.settings.get(name) for name in names} for group in groups]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue().encode(errors="replace")


def _cell(value: Any) -> Any:
    """Keep a spreadsheet from taking a name for a formula."""
    if not isinstance(value, str | list):
        return value
    text = as_text(value)
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text
