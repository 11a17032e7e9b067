"""What a format gives to DuckDB."""

from dataclasses import dataclass, field
from pathlib import Path

from langchain_reach.connectors.files.columns import Column
from langchain_reach.connectors.files.quoting import exact_path

#: How many rows are looked at for a first choice of types.
SAMPLE_ROWS = 1000
_MOST_LOADED_COLUMNS = 400  # DuckDB gives each column a block of memory, however few its rows


@dataclass
class Source:
    """The rows of a file, before their types are chosen.

    Attributes:
        path: The one file that DuckDB may open.
        rows: What follows FROM.
        columns: Empty if the file gives every type itself.
        sampled: Whether the columns have seen only some of their values.
        usual_mark: The decimal mark of `1.234`, if the format settles it.
        sifted: `rows` without empty rows and repeated headers, for a delimited file that is read where it lies.
        first_total: A query for the first line in `sifted` that is labelled as a total, until it has been run.
    """

    path: Path
    rows: str
    columns: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sampled: bool = False
    usual_mark: str | None = "."
    sifted: str | None = None
    first_total: str | None = None
    packed: bool = False

    def is_small(self) -> bool:
        """Whether all the rows may be held in memory. A compressed file holds far more than its size."""
        if self.sifted or len(self.columns) > _MOST_LOADED_COLUMNS:
            return False
        return self.path.stat().st_size < (50_000 if self.packed else 500_000)


def parquet_source(path: Path) -> Source:
    return Source(path, f"read_parquet({exact_path(path)}, hive_partitioning=false)", packed=True)
