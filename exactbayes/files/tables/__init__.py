"""Tables as spreadsheets save them: CSV, TSV and xlsx."""

from exactbayes.files.tables.columns import DataColumn, column, numeric_rows
from exactbayes.files.tables.reading import readings

__all__ = ["DataColumn", "column", "numeric_rows", "readings"]
