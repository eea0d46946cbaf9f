"""Recognising the layouts that have no header, from a file's first lines."""

import re
from collections.abc import Sequence

from storage.formats.tables.columns import DOC_ID, DOC_TEXT, QUERY_ID, QUERY_TEXT, Headerless, simplified
from storage.formats.tables.delimited import split_line
from storage.formats.tables.rows import is_number

MS_MARCO = "MS MARCO"
_TREC_RUN = ("query_id", "Q0", "doc_id", "rank", "score", "tag")
_TREC_QRELS = ("query_id", "iteration", "doc_id", "grade")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_COLUMN_NAMES = {simplified(name) for name in ("id", *QUERY_ID, *QUERY_TEXT, *DOC_ID, *DOC_TEXT)}


def run_layout(lines: Sequence[str]) -> Headerless | None:
    if layout := _trec(lines, _TREC_RUN, "score"):
        return layout
    if layout := _three_fields(lines, MS_MARCO, "rank"):
        return layout
    if _trec(lines, _TREC_QRELS, "grade"):
        raise ValueError(
            "this has four fields, as qrels do. A TREC run has six (query Q0 document rank score tag). "
            "Check the order of the files, or add a header row that names the columns."
        )
    return _marked_trec(lines, _TREC_RUN)


def qrels_layout(lines: Sequence[str]) -> Headerless | None:
    if layout := _trec(lines, _TREC_QRELS, "grade"):
        return layout
    if _trec(lines, _TREC_RUN, "score"):
        raise ValueError(
            "this has six fields, as a TREC run does, and TREC qrels have four (query 0 document grade). "
            "Check the order of the files."
        )
    return _marked_trec(lines, _TREC_QRELS) or _three_fields(lines, "query, document, grade", "grade")


def queries_layout(lines: Sequence[str]) -> Headerless | None:
    if not _is_id_and_text(lines):
        return None
    # Quotes around a phrase are part of the query. Doubled quotes inside quotes are a spreadsheet's work.
    with_quotes = [text for line in lines if '"' in (text := line.partition("\t")[2].strip())]
    saved = all(map(_QUOTED.fullmatch, with_quotes)) and any('""' in text for text in with_quotes)
    return Headerless("id and text", ("query_id", "text"), "\t", quoted=saved or _ids_are_quoted(lines))


def documents_layout(lines: Sequence[str]) -> Headerless | None:
    layout = Headerless("id and text", ("doc_id", "text"), "\t", _ids_are_quoted(lines), open_ended=True)
    return layout if _is_id_and_text(lines) else None


def _ids_are_quoted(lines: Sequence[str]) -> bool:
    return all(_QUOTED.fullmatch(line.partition("\t")[0]) for line in lines)


def _trec(lines: Sequence[str], fields: tuple[str, ...], number: str) -> Headerless | None:
    for separator in (None, ",", ";"):
        rows = [split_line(line, separator) for line in lines]
        fitting = [row for row in rows if len(row) == len(fields) and is_number(row[fields.index(number)])]
        # Spaces in the ids of three tab-separated fields can add up to a TREC line's count.
        tabbed = all(len(split_line(line, "\t")) == 3 for line in lines)
        marked = all(row[1].upper() == "Q0" or is_number(row[1]) for row in fitting)
        unmistakable = marked or (separator is None and not tabbed and len(fields) == len(_TREC_RUN))
        if 2 * len(fitting) >= len(rows) and unmistakable and not _is_header(rows[0], len(fields)):
            return Headerless("TREC", fields, separator, quoted=separator is not None)
    return None


def _marked_trec(lines: Sequence[str], fields: tuple[str, ...]) -> Headerless | None:
    """A file that is meant as TREC but is broken, so that the error can name the line."""
    marked = split_line(lines[0], None)[1:2] in (["Q0"], ["0"]) and len(split_line(lines[0], "\t")) != 3
    return Headerless("TREC", fields) if marked else None


def _three_fields(lines: Sequence[str], name: str, last: str) -> Headerless | None:
    for separator in ("\t", None):
        rows = [split_line(line, separator) for line in lines]
        fitting = sum(len(row) == 3 and is_number(row[2]) and row[1] != "Q0" for row in rows)
        if 2 * fitting >= len(rows) and not _is_header(rows[0], 3):
            return Headerless(name, ("query_id", "doc_id", last), separator, _ids_are_quoted(lines))
    return None


def _is_header(cells: Sequence[str], width: int) -> bool:
    return len(cells) == width and not any(cell == "Q0" or is_number(cell) for cell in cells)


def _is_id_and_text(lines: Sequence[str]) -> bool:
    first = lines[0].split("\t")
    if not any(map(str.isdigit, first[0])) and any(simplified(cell) in _COLUMN_NAMES for cell in first):
        return False
    pairs = [cells for line in lines if len(cells := line.rstrip().split("\t")) == 2]
    if 2 * len(pairs) < len(lines):
        return False
    spaced_ids, spaced_texts = (
        sum(" " in cell.strip() for cell in cells) for cells in zip(*pairs, strict=True)
    )
    if 2 * spaced_ids > len(pairs) and not spaced_texts:
        raise ValueError(
            "the text seems to come before the id. Swap the columns, or add a header row that names them."
        )
    return True
