"""Making a query set: from a search log, or by having a model write it from the documents."""

from judging.workflows.queries.api import Queries
from judging.workflows.queries.generated import GeneratedQueries
from judging.workflows.queries.samples import QuerySample

__all__ = ["GeneratedQueries", "Queries", "QuerySample"]
