"""Making a query set: from a search log, or by having a model write it from the documents."""

from judging.queries.api import Queries
from judging.queries.generated import GeneratedQueries
from judging.queries.samples import QuerySample

__all__ = ["GeneratedQueries", "Queries", "QuerySample"]
