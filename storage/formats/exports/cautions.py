"""What another program will make of an export that Diffset itself reads back exactly."""

import re
from collections.abc import Iterable, Sequence

from storage.formats.exports.writing import EXPORT_FORMATS
from storage.formats.records import ExportRow
from storage.formats.tables.columns import listed, shown
from storage.messages import Message, Option

# A signed number is only a number.
_FORMULA = re.compile(r"\s*(?![-+]\d+(\.\d+)?\Z)[-=+@].", re.DOTALL)


def about_formulas(ids: Iterable[str], suffix: str) -> list[str]:
    found = list(dict.fromkeys(filter(_FORMULA.match, ids))) if suffix in (".csv", ".tsv") else []
    if not found:
        return []
    return [
        f"A spreadsheet would take some ids for formulas ({listed(list(map(shown, found)))}), and show or run "
        "something else. They were written as they are. To open the file in a spreadsheet, use xlsx."
    ]


def about_export(rows: Sequence[ExportRow], format: str) -> list[str]:
    chosen, graded = EXPORT_FORMATS[format], [row for row in rows if row.grade is not None]
    ids = (
        one
        for row in graded
        for one in ([row.doc_id] if chosen.keyed_by_text else [row.query_id, row.doc_id])
    )
    cautions = about_formulas(ids, chosen.suffix)
    if format in ("trec", "beir") and (fractions := sum(bool((row.grade or 0) % 1) for row in graded)):
        written = f"{fractions:,} fractional grade{'s' * (fractions != 1)} written."
        cautions.append(f"{written} trec_eval and BEIR take only whole ones.")
    if not chosen.keyed_by_text:
        return cautions
    # Runs from Quepid have the query's text for an id.
    if graded and not any(row.query_text or " " in row.query_id for row in graded):
        cautions.append(
            Message(
                "No query has a text, so its id was written. Give the texts with ", Option("queries"), "."
            )
        )
    return cautions + _about_importer(graded, format)


def _about_importer(rows: Sequence[ExportRow], format: str) -> list[str]:
    pairs = [(row.query_text if row.query_text.strip() else row.query_id, row.doc_id) for row in rows]
    tool = "Quepid" if format == "quepid" else "OpenSearch"
    findings: dict[str, Iterable[str]] = {}
    if format != "opensearch-json":
        instead = "Rate them there by hand" if format == "quepid" else "Use the opensearch-json format"
        findings[
            f"reads its CSV a line at a time, and will not load those with a line break: {{}}. {instead}."
        ] = (one for pair in pairs for one in pair if "\n" in one)
        findings["trims the spaces around a value, and so will change {}."] = (
            one for pair in pairs for one in pair if one != one.strip()
        )
    if format == "quepid":
        # Its check lets a line have extra commas only if the line has exactly two quotes.
        findings[
            "refuses a file in which a row has both a comma and further quotes, as those of {} do. Remove them first."
        ] = (
            query
            for query, doc in pairs
            if "," in query + doc and ('"' in query + doc or ("," in query and "," in doc))
        )
    else:
        findings[
            "may take what follows a # for a reference answer, as in {}. Check that these queries find their grades."
        ] = (query for query, _ in pairs if "#" in query)
    found = {text: list(dict.fromkeys(map(shown, values))) for text, values in findings.items()}
    return [f"{tool} {text.format(listed(values))}" for text, values in found.items() if values]
