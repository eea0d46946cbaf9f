"""Making a query set from a search log."""

from judging.workflows.queries.api import Queries
from judging.workflows.queries.samples import QuerySample

__all__ = ["Queries", "QuerySample"]
