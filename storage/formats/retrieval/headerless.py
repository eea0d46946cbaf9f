"""Recognising the layouts that have no header, from a file's first lines."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from storage.formats.retrieval.grade_words import is_grade
from storage.formats.tables.columns import (
    DOC_ID,
    DOC_TEXT,
    QUERY_ID,
    QUERY_TEXT,
    Headerless,
    listed,
    shown,
    simplified,
)
from storage.formats.tables.delimited import separator_of, split_line
from storage.formats.tables.rows import as_number, is_number
from storage.messages import Message, Option

MS_MARCO, TREC = "MS MARCO", "TREC"
_TREC_RUN = ("query_id", "Q0", "doc_id", "rank", "score", "tag")
_TREC_QRELS = ("query_id", "iteration", "doc_id", "grade")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_NUMBERED = re.compile(r"\d+(\.) +\S|[A-Za-z_-]{0,12}\d[\w.-]*([ :])\s*\S")
_COLUMN_NAMES = {simplified(name) for name in ("id", *QUERY_ID, *QUERY_TEXT, *DOC_ID, *DOC_TEXT)}
_LINKS = ("http://", "https://")
_CHOOSE = Message(" Choose others with ", Option("column", "'text=column 2'"), " and the like.")


def run_layout(lines: Sequence[str]) -> Headerless | None:
    if layout := _trec(lines, _TREC_RUN, "score"):
        return layout
    if layout := _three_fields(lines, MS_MARCO, "rank"):
        scored = replace(layout, name="query, document, score", fields=("query_id", "doc_id", "score"))
        return scored if _fractions_fall([split_line(line, layout.separator) for line in lines]) else layout
    if layout := _colbert(lines):
        return layout
    rows = [split_line(line, None) for line in lines]
    if all(len(row) == 5 and row[1] == "Q0" and row[3].isdecimal() and is_number(row[4]) for row in rows):
        return Headerless(TREC, _TREC_RUN[:-1])
    if _trec(lines, _TREC_QRELS, "grade"):
        raise ValueError(
            "this has four fields, as qrels do. A TREC run has six (query Q0 document rank score tag). "
            "Check the order of the files, or add a header row that names the columns."
        )
    return _marked_trec(lines, _TREC_RUN)


def _fractions_fall(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the third fields are scores. Ranks are whole, and rise."""
    values = [(row[0], as_number(row[2]) or 0.0) for row in rows if len(row) == 3]
    falls = all(one[1] >= after[1] for one, after in pairwise(values) if one[0] == after[0])
    return falls and not all(value.is_integer() for _, value in values)


def qrels_layout(lines: Sequence[str]) -> Headerless | None:
    if layout := _listed_pairs(lines):
        return layout
    if len(lines) > 1 and _colbert(lines):
        raise ValueError(
            "this looks like a run (query, document, rank, score), and TREC qrels have the document third "
            "(query 0 document grade). Check the order of the files, or add a header row that names the columns."
        )
    if layout := _trec(lines, _TREC_QRELS, "grade"):
        return layout
    if _trec(lines, _TREC_RUN, "score"):
        raise ValueError(
            "this has six fields, as a TREC run does, and TREC qrels have four (query 0 document grade). "
            "Check the order of the files."
        )
    return _marked_trec(lines, _TREC_QRELS) or _three_fields(lines, "query, document, grade", "grade")


def _colbert(lines: Sequence[str]) -> Headerless | None:
    """Query, document, rank and score, or the last two swapped. The ranks count up, and the documents differ."""
    for separator in ("\t", None, ",", ";"):
        rows = [split_line(line, separator) for line in lines]
        if any(len(row) != 4 or not is_number(row[2]) or not is_number(row[3]) for row in rows):
            continue
        steps = [(one, after) for one, after in pairwise(rows) if one[0] == after[0]]
        if any(one[1] == after[1] for one, after in steps) or {row[1] for row in rows} <= {"0", "Q0"}:
            continue
        for rank, fields in (2, ("rank", "score")), (3, ("score", "rank")):
            counts = all(row[rank].isdecimal() for row in rows) and rows[0][rank] in ("0", "1")
            if counts and all(int(after[rank]) == int(one[rank]) + 1 for one, after in steps):
                scored = any(
                    not (as_number(row[5 - rank]) or 0.0).is_integer()
                    or abs(as_number(row[5 - rank]) or 0) > 4
                    for row in rows
                )
                if scored and (rank == 2 or any(not row[2].isdecimal() for row in rows)):
                    return Headerless(
                        "ColBERT", ("query_id", "doc_id", *fields), separator, quoted=separator in (",", ";")
                    )
    return None


def _listed_pairs(lines: Sequence[str]) -> Headerless | None:
    """Relevant pairs with no grades. SMART's collections pad them with zeros, which read as TREC's last two fields."""
    separator = next(
        (one for one in ",;" if all(one in line and " " not in line.strip() for line in lines)), None
    )
    rows = [split_line(line, separator) for line in lines]
    if len(set(map(len, rows))) != 1 or not 2 <= len(rows[0]) <= 4:
        return None
    by_column = list(zip(*rows, strict=True))
    zeros = [all(as_number(cell) == 0 for cell in column) for column in by_column]
    if (
        len(zeros) == 4
        and len(set(by_column[2])) < (len(set(by_column[1])) if zeros[3] else 2)
        and len(rows) > len(set(by_column[0]))
        and len({(row[0], row[1]) for row in rows}) == len(rows)
        and is_number(rows[0][2])
        and not all(zeros[2:])
    ):
        raise ValueError(
            f"the third field is only ever {listed(sorted(set(by_column[2])))}, where TREC qrels have the document "
            "(query 0 document grade). Add a header row that names the columns."
        )
    # Were it TREC, the second field would be the same on every line, and small.
    if zeros[1:] == [False, True, True] and not set(by_column[1]) <= {"Q0", "1"}:
        return Headerless("SMART", ("query_id", "doc_id", "zero", "zero too"), separator)
    if (
        zeros[1:] == [True, False]
        and len(rows) > 1
        and not all(len(cell) == 1 and is_grade(cell) for cell in by_column[2])
    ):
        return Headerless("query, 0, document", ("query_id", "iteration", "doc_id"), separator)
    if len(zeros) == 2 and all(re.fullmatch(r"L\d", cell) for cell in by_column[1]):
        raise ValueError(
            "this has a document and a level, but no query. Put the query's id first on each line."
        )
    if len(zeros) == 2 and any(map(str.isdigit, "".join(rows[0]))):
        return Headerless("query and document", ("query_id", "doc_id"), separator)
    return None


def queries_layout(lines: Sequence[str]) -> Headerless | None:
    if not _is_id_and_text(lines):
        return _with_commas(lines, "query_id") or _wide(lines, "query_id") or _lines_of_text(lines)
    # Quotes around a phrase are part of the query. Doubled quotes inside quotes are a spreadsheet's work.
    with_quotes = [text for line in lines if '"' in (text := line.partition("\t")[2].strip())]
    saved = all(map(_QUOTED.fullmatch, with_quotes)) and any('""' in text for text in with_quotes)
    return Headerless(
        "id and text",
        ("query_id", "text"),
        "\t",
        quoted=saved or _ids_are_quoted(lines),
        note=_about_first_line(lines),
    )


def documents_layout(lines: Sequence[str]) -> Headerless | None:
    layout = Headerless("id and text", ("doc_id", "text"), "\t", _ids_are_quoted(lines), open_ended=True)
    if _is_id_and_text(lines):
        return replace(layout, note=_about_first_line(lines))
    return _with_commas(lines, "doc_id") or _wide(lines, "doc_id")


def _about_first_line(lines: Sequence[str]) -> str:
    first, *others = (any(map(str.isdigit, line.partition("\t")[0])) for line in lines)
    if first or not others or not all(others) or len(lines[0].split()) > 4:
        return ""
    return Message(
        f"{shown(' '.join(lines[0].split()))} was read as a row, but may be the header. If it is, map its names with ",
        Option("column"),
        ".",
    )


def _start_with_ids(rows: Sequence[Sequence[str]]) -> bool:
    """A header's first name has no digit, and a title has spaces."""
    return all(row and " " not in row[0] for row in rows) and any(map(str.isdigit, rows[0][0]))


def _with_commas(lines: Sequence[str], role: str) -> Headerless | None:
    separator = separator_of(lines)
    rows = [split_line(line, separator) for line in lines]
    if (
        separator in (None, "\t")
        or not _start_with_ids(rows[:2])
        or 2 * sum(len(row) == 2 for row in rows) < len(rows)
    ):
        return None
    return Headerless("id and text", (role, "text"), separator, quoted=True)


def _wide(lines: Sequence[str], role: str) -> Headerless | None:
    """An id, then a URL, a title and a text in some order, as in MS MARCO's documents."""
    separator = separator_of(lines)
    if separator is None:
        return None
    rows = [line.split("\t") if separator == "\t" else split_line(line, separator) for line in lines]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    rows = [row for row in rows if len(row) == width] if len(rows[0]) == width > 2 else []
    linked = bool(rows) and any(cell.startswith(_LINKS) for cell in rows[0][1:])
    if not rows or not (linked or _start_with_ids(rows)) or len({row[0] for row in rows}) < len(rows) / 2:
        return None
    fields = [role, *[""] * (width - 1)]
    # Chinese and Japanese have no spaces.
    prose = (at for at in range(1, width) if any(" " in row[at] or not row[at].isascii() for row in rows))
    sizes = {at: sum(len(row[at]) for row in rows) for at in prose if not rows[0][at].startswith(_LINKS)}
    if not sizes:
        return None
    fields[max(sizes, key=sizes.__getitem__) if role == "doc_id" else min(sizes)] = "text"
    for at in range(1, width) if role == "doc_id" else ():
        if not fields[at] and "url" not in fields and all(row[at].startswith(_LINKS) for row in rows):
            fields[at] = "url"
    # With more columns to choose from, one could hold a grade.
    if (
        role == "doc_id"
        and fields.count("") == 1
        and not all(is_number(row[fields.index("")]) for row in rows)
    ):
        fields[fields.index("")] = "title"
    note = f"it has no header, and its columns were taken for {', '.join(field or '(unused)' for field in fields)}."
    return Headerless(
        "columns with no header",
        tuple(fields),
        separator,
        separator != "\t" or _ids_are_quoted(lines),
        note=note + _CHOOSE,
    )


def _lines_of_text(lines: Sequence[str]) -> Headerless | None:
    """A query on each line, after its number or without one."""
    separator = separator_of(lines)
    tabular = separator is not None and (
        separator == "\t" or 2 * sum(separator in line for line in lines) > len(lines)
    )
    if separator == "," and all(", " in line for line in lines if "," in line):
        tabular = False
    if (
        tabular
        or lines[0].lstrip().startswith("<")
        or simplified(lines[0]) in _COLUMN_NAMES | {"question", "queries", "questions"}
    ):
        return None
    if _trec(lines, _TREC_QRELS, "grade") or _marked_trec(lines, _TREC_RUN):
        return None
    marks = {found and (found[1] or found[2]) for found in map(_NUMBERED.match, lines)}
    if len(marks) == 1 and len(lines) > 1 and (mark := marks.pop()):
        note = "the first word of each line was taken for the query's id."
        return Headerless("id and text", ("query_id", "text"), mark, open_ended=True, note=note)
    return Headerless("a query on each line", ("text",), "\n")


def _ids_are_quoted(lines: Sequence[str]) -> bool:
    return all(_QUOTED.fullmatch(line.partition("\t")[0]) for line in lines)


def _trec(lines: Sequence[str], fields: tuple[str, ...], number: str) -> Headerless | None:
    for separator in (None, ",", ";"):
        rows = [split_line(line, separator) for line in lines]
        fitting = [
            row for row in rows if len(row) == len(fields) and _fits(number)(row[fields.index(number)])
        ]
        # Spaces in the ids of three tab-separated fields can add up to a TREC line's count.
        tabbed = all(len(split_line(line, "\t")) == 3 for line in lines)
        marked = all(row[1].upper() == "Q0" or is_number(row[1]) for row in fitting)
        unmistakable = marked or (separator is None and not tabbed and len(fields) == len(_TREC_RUN))
        if 2 * len(fitting) >= len(rows) and unmistakable and not _has_header(rows, len(fields), lines):
            return Headerless(TREC, fields, separator, quoted=separator is not None)
    return None


def _marked_trec(lines: Sequence[str], fields: tuple[str, ...]) -> Headerless | None:
    """A file that is meant as TREC but is broken, so that the error can name the line."""
    marked = split_line(lines[0], None)[1:2] in (["Q0"], ["0"]) and len(split_line(lines[0], "\t")) != 3
    return Headerless(TREC, fields) if marked else None


def _three_fields(lines: Sequence[str], name: str, last: str) -> Headerless | None:
    for separator in ("\t", None, ";", ","):
        rows = [split_line(line, separator) for line in lines]
        fitting = [len(row) == 3 and _fits(last)(row[2]) and row[1] != "Q0" for row in rows]
        commas = separator in (",", ";")
        if 2 * sum(fitting) >= len(rows) and not _has_header(rows, 3, lines) and (fitting[0] or not commas):
            return Headerless(name, ("query_id", "doc_id", last), separator, commas or _ids_are_quoted(lines))
    return None


def _fits(role: str) -> Callable[[str], bool]:
    return is_grade if role == "grade" else is_number


def _has_header(rows: Sequence[Sequence[str]], width: int, lines: Sequence[str]) -> bool:
    """Titles may stand above it, and pandas leaves its first cell blank."""
    data_rows = 0
    for cells, line in zip(rows[:10], lines, strict=False):
        named = _is_header(cells, width) or (line.startswith("\t") and _is_header(cells, width - 1))
        # A title may look like a row, but two do not.
        if named and not (data_rows and any(map(str.isdigit, line))):
            return True
        data_rows += len(cells) == width
        if data_rows > 1 or "Q0" in cells:
            break
    return False


def _is_header(cells: Sequence[str], width: int) -> bool:
    return (
        len(cells) == width
        and not any(cell == "Q0" or is_number(cell) for cell in cells)
        and not is_grade(cells[-1])
    )


def _is_id_and_text(lines: Sequence[str]) -> bool:
    first = lines[0].split("\t")
    if not first[0].strip():
        return False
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
