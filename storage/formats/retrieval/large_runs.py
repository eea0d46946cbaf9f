"""Reading a big run in pieces. A piece that is not plainly valid goes to the row reader."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from storage.formats.retrieval.grouping import Batch, Groups, Shuffled, grouped
from storage.formats.retrieval.run_rows import RunRows
from storage.formats.tables.arrow_columns import Columns, places_of, to_arrow
from storage.formats.tables.pieces import parsed_pieces
from storage.formats.tables.reader import BulkRows

# The digest of a piece that has no row of the wanted system.
_NOTHING = Batch(None, None, np.empty(0), None), None, None


def read_in_bulk(source: BulkRows, rules: RunRows) -> None:
    def digest(columns: Columns) -> tuple[Batch, Groups | None, Any] | None:
        if rules.only is not None:
            places = places_of(columns["system"], rules.only)
            if not len(places):
                return _NOTHING
            columns = {
                role: one[places] if isinstance(one, np.ndarray) else one.take(to_arrow(places))
                for role, one in columns.items()
            }
        batch = _batch(columns, rules)
        return batch and (batch, grouped(batch, rules.best.capacity), columns.get("query_text"))

    shuffled = Shuffled(rules.best)
    for piece, parsed in parsed_pieces(source, rules.roles, digest):
        if parsed is _NOTHING:
            continue
        if parsed is None or not _take_query_texts(parsed[0].query_ids, parsed[2], rules):
            shuffled.sift()
            rules.read(piece.rows())
            continue
        batch, groups, _ = parsed
        rules.count += len(batch.keys)
        # Parsing every row's tag would slow every TREC run. Systems that take turns show in the file's start.
        for row in piece.last_row():
            rules.admits(row)
        if groups is None:
            shuffled.add(batch)
        else:
            shuffled.sift()
            groups.add_to(rules.best)
    shuffled.flush()


def _batch(columns: Columns, rules: RunRows) -> Batch | None:
    ranks = columns.get("rank")
    if (
        rules.whole_ranks
        and not (np.isfinite(columns["rank"]) & (np.abs(np.floor(columns["rank"])) == ranks)).all()
    ):
        return None
    keys = columns["score"] if rules.ordered_by == "score" else -columns["rank"]
    return Batch(columns["query_id"], columns["doc_id"], keys, ranks if rules.checks_ranks else None)


def _take_query_texts(query_ids: Any, query_texts: Any, rules: RunRows) -> bool:
    """False, with nothing taken, if a query has two texts: the row reader then names the line."""
    if query_texts is None:
        return True
    distinct = pc.unique(query_ids)
    texts = query_texts.take(pc.index_in(distinct, query_ids))
    found = dict(zip(distinct.to_pylist(), texts.to_pylist(), strict=True))
    agrees = texts.take(pc.index_in(query_ids, distinct)).equals(query_texts)
    if not agrees or any(rules.query_texts.get(query_id, text) != text for query_id, text in found.items()):
        return False
    rules.query_texts.update(found)
    return True
