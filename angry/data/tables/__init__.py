"""Tables as people save them: one reader and one writer for every format."""

from angry.data.tables.reading import SUFFIXES, open_table
from angry.data.tables.table import Table, chunks
from angry.data.tables.writing import WRITABLE, check_writable, write_delimited, write_table

__all__ = ["SUFFIXES", "WRITABLE", "Table", "check_writable", "chunks", "open_table", "write_delimited", "write_table"]
