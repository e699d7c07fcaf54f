"""A query that is built once, for `Transaction.fetch`. Any other goes to `Transaction.exec`."""

from typing import Generic, TypeVar

from sqlalchemy import bindparam
from sqlmodel.sql.expression import SelectOfScalar

from sayso.store.engine.statements import Statement
from sayso.store.tables.rows import Row

T = TypeVar("T")


class Query(Statement, Generic[T]):
    """Of one table's rows, or of one value in each, where the columns in `by` have given values.

    Those columns and its `bindparam`s are its parameters.
    """

    def __init__(self, clause: SelectOfScalar[T], *by: str) -> None:
        (selected,) = clause.column_descriptions
        self.table: type[Row] = selected["entity"]
        self.gives_rows = selected["expr"] is self.table
        self.by = by
        super().__init__(clause.where(*(getattr(self.table, n) == bindparam(n) for n in by)))
