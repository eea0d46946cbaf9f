"""Which layouts each kind of input may have. They are tried in this order."""

from storage.formats.retrieval.layouts import (
    elasticsearch,
    folders,
    grouped_runs,
    opensearch,
    per_query,
    quepid,
    ranklib,
    rre,
    sgml,
    smart,
)
from storage.formats.tables.columns import Layouts

# Columns that a layout adds, in case the runs know the documents by them.
SPARE_IDS = (*folders.OTHER_IDS, elasticsearch.WITH_INDEX, "_source.id", "_source.doc_id")

RUNS = Layouts(
    objects=(elasticsearch.rank_eval_hits, elasticsearch.replies, grouped_runs.runs),
    records=(per_query.results,),
)
QRELS = Layouts(
    objects=(opensearch.judgments, elasticsearch.rank_eval_ratings, quepid.book, rre.ratings),
    records=(per_query.grades,),
    files=(ranklib.judgments,),
)
QUERIES = Layouts(
    objects=(opensearch.query_set,), records=(per_query.queries,), files=(sgml.topics, smart.queries)
)
DOCUMENTS = Layouts(
    objects=(elasticsearch.replied_documents,),
    records=(elasticsearch.dumped_documents, per_query.documents),
    files=(folders.documents, sgml.feed, sgml.documents, smart.documents),
)
SEARCH_LOGS = Layouts(objects=(elasticsearch.replied_events,), records=(elasticsearch.dumped_events,))
