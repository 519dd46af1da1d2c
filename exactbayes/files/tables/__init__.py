"""Tables as spreadsheets save them: CSV, TSV and xlsx."""

from exactbayes.files.tables.columns import Column, column
from exactbayes.files.tables.reading import readings

__all__ = ["Column", "column", "readings"]
