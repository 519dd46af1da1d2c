"""Tables as spreadsheets save them: CSV, TSV and xlsx."""

from exactbayes.files.tables.columns import DataColumn, column
from exactbayes.files.tables.reading import readings

__all__ = ["DataColumn", "column", "readings"]
