"""Whether a comparison's parts fit together. It serves for a bundle and for the workspace's own."""

from collections.abc import Iterator, Sequence

from judging.evaluation.grades import Event
from judging.evaluation.settings import Settings
from judging.state.contents import Contents
from judging.state.log_check import faults_in_grades, faults_in_log
from storage.formats.records import Document
from storage.workspace.bulk import BulkStore
from storage.workspace.repositories import inputs, pictures
from storage.workspace.repositories.comparisons import ComparisonRecord


def faults(store: BulkStore, record: ComparisonRecord, events: Sequence[Event]) -> Iterator[str]:
    contents = Contents(store, record)
    if not contents.queries:
        yield "it has no queries"
    if in_log := list(faults_in_log(events, contents.queries)):
        yield from in_log
    else:
        scale = Settings.from_json(record.settings).scale.grades
        yield from faults_in_grades(events, contents.text_hashes, scale, contents.is_fixed)
    for place, name in enumerate(contents.run_names):
        for query_id, doc_ids in contents.rankings(place).items():
            if len(set(doc_ids)) < len(doc_ids) or "" in doc_ids:
                yield f"{name}'s list for query {query_id!r:.60} has a repeated or empty id"
    missing = set(contents.text_hashes.values())
    for text_hash, title, text, _ in store.rows("texts", record.texts_hash):
        missing.discard(text_hash)
        if Document(text, title).text_hash != text_hash:
            yield f"the text that starts {text[:40]!r} does not match its hash"
    for kind, content_hash in dict.fromkeys(record.files):
        try:
            for row in store.rows(kind, content_hash) if kind in ("display", "passages") else ():
                inputs.decode_fields(row[-1])
        except ValueError:
            yield f"its {kind} data holds malformed fields"
    for file in record.provenance.picture_files.values():
        if not all(map(pictures.is_sound, store.rows("pictures", file))):
            yield "one of its pictures is no thumbnail, or does not match its hash"
    if missing:
        yield f"it lacks {len(missing):,} of its pairs' texts"
