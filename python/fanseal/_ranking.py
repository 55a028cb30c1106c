"""Shows a batch in a notebook."""

from __future__ import annotations

import json
from collections.abc import Mapping
from html import escape
from typing import Any

from ._frames import columns

MOST_ROWS = 10
MOST_PARAMETERS = 20


def state(summary: Mapping[str, Any]) -> str:
    totals = summary["totals"]
    counts = [f"{totals[verdict]:,} {verdict}" for verdict in ("agreed", "unchecked", "failed", "disagreed", "incomplete") if totals[verdict]]
    status = "stopped by a control" if summary["stopped"] else "sealed" if summary["sealed"] else "unfinished"
    nouns = ("trials",) if summary.get("suite") else ("candidates", "trials")
    sizes = [f"{totals[noun]:,} {noun[:-1] if totals[noun] == 1 else noun}" for noun in nouns]
    return ", ".join([status, *sizes]) + (f": {', '.join(counts)}" if counts else "")


def notes(summary: Mapping[str, Any]) -> list[str]:
    """Says how to read the ranking, and names each weaker promise."""
    agree, totals, search, metric = summary["agree"] or {}, summary["totals"], summary["search"] or {}, summary["scoring"].get("metric")
    said = []
    if metric:
        said.append(f"The {'lowest' if metric['goal'] == 'minimize' else 'highest'} {metric['reduce']} {metric['name']} is best.")
    if search.get("halving") or search.get("confirm"):
        said.append("A candidate that reached a later round ranks higher.")
    if search.get("method") == "driven":
        said.append("An outside program chose the candidates.")
    if agree.get("copies") == 1:
        said.append("A draft: each trial ran once, and nothing checked it.")
    elif agree.get("compare") == "metrics":
        said.append(f"Copies were compared on their metrics alone, within rtol {agree['rtol']:g} and atol {agree['atol']:g}.")
    if summary["fresh"] == "program":
        said.append("Runs of the same code could share a sandbox.")
    return said + [f"Runs {kind}: {totals[kind]:,}." for kind in ("reused", "redone") if totals[kind]]


def cell(value: Any, tag: str = "td") -> str:
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else value if isinstance(value, str) else json.dumps(value)
    return f"<{tag}>{escape(text if len(text) <= 80 else text[:79] + '…')}</{tag}>"


def entrant_rows(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [
        {"name": entrant["name"], **{f"pass@{k}": value for k, value in entrant["pass_at"].items()}}
        | {field: entrant[field] for field in ("interval", "tied_with_first", "problems", "samples")}
        for entrant in summary.get("leaderboard") or ()
    ]


def ranking_html(summary: Mapping[str, Any]) -> str:
    if summary.get("suite"):
        rows = [{**row, "interval": row["interval"] and "{:.3g} to {:.3g}".format(*row["interval"])} for row in entrant_rows(summary)]
        return table_html(summary, [(name, [row[name] for row in rows]) for name in (rows[0] if rows else ())], shortened=False)
    best = summary["candidates"][:MOST_ROWS]
    parameters = list(columns({"params": candidate["params"]} for candidate in best).items())
    table = [("rank", [candidate["rank"] for candidate in best]), *parameters[:MOST_PARAMETERS]]
    table.append(("passed", [f"{candidate['passed']} of {candidate['trials']}" for candidate in best]))
    if metric := summary["scoring"].get("metric"):
        table.append((metric["name"], [candidate["metric"] for candidate in best]))
    if any(candidate["interval"] for candidate in best):
        table.append(("95% interval", [ends and f"{ends[0]:.4g} to {ends[1]:.4g}" for ends in (candidate["interval"] for candidate in best)]))
    if sum(candidate["tied_with_first"] for candidate in summary["candidates"]) > 1:
        table.append(("tied with first", ["yes" if candidate["tied_with_first"] else "" for candidate in best]))
    if summary["totals"]["rounds"] > 1:
        table.append(("round", [candidate["round"] for candidate in best]))
    return table_html(summary, table, shortened=len(summary["candidates"]) > MOST_ROWS or len(parameters) > MOST_PARAMETERS)


def table_html(summary: Mapping[str, Any], table: list[tuple[str, list[Any]]], shortened: bool) -> str:
    head = "".join(cell(name, "th") for name, _ in table)
    body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in zip(*(values for _, values in table)))
    # The classes keep MathJax away from a user's dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(summary["name"])}</b>: {state(summary)}.<br>{escape(" ".join(notes(summary)))}</p>'
        f'<table class="dataframe"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
        f'{"<p><code>candidates()</code> has the whole ranking.</p>" if shortened else ""}</div>'
    )
