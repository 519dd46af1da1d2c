"""Tables as spreadsheets save them: CSV, TSV and xlsx."""

from exactbayes.language.tables.columns import Column, column
from exactbayes.language.tables.reading import readings

__all__ = ["Column", "column", "readings"]
