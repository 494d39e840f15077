"""A data source for Spark 4, whose executors parse the traces.

profimport.spark.register(spark)
spark.read.format("profimport").load("runs/**/*.pb.gz")
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema

import profimport
from profimport import rows

__all__ = ["ProfimportDataSource", "register"]

PARTITION_BYTES = 64 << 20
PARTITION_FILES = 256
# Fewer files than would fill so many partitions are still spread over them.
LEAST_PARTITIONS = 16
EXTENSION_OPTIONS = ["symbols", "kallsyms", "jit", "demangle", "format", "memory", "threads"]


def register(spark: Any) -> None:
    """Makes the format "profimport" known to a SparkSession."""
    spark.dataSource.register(ProfimportDataSource)


@dataclass
class _Files(InputPartition):  # type: ignore[misc]
    paths: list[str]


class _Reader(DataSourceReader):  # type: ignore[misc]
    def __init__(self, options: Any) -> None:
        if "path" not in options and "paths" not in options:
            raise ValueError("give load() a trace, a pattern, a folder or an archive")
        paths = json.loads(options["paths"]) if "paths" in options else [options["path"]]
        self.paths = [os.path.abspath(path) for path in paths]
        self.options = {name: options[name] for name in EXTENSION_OPTIONS if name in options}
        self.ignores_errors = options.get("ignoreCorruptFiles", "false").lower() == "true"

    def partitions(self) -> list[_Files]:
        with closing(sqlite3.connect(":memory:")) as conn:
            profimport.attach(conn, self.paths, **self.options)
            files = rows.list_files(conn)
        most_files = min(PARTITION_FILES, -(-len(files) // LEAST_PARTITIONS))
        groups, size = [_Files([])], 0
        for file in files:
            if size >= PARTITION_BYTES or len(groups[-1].paths) >= most_files:
                groups.append(_Files([]))
                size = 0
            groups[-1].paths.append(file.path)
            size += file.size or 0
        return groups

    def read(self, partition: _Files) -> Iterator[Any]:
        with closing(sqlite3.connect(":memory:")) as conn:
            # The whole set is listed again, for the binaries and JIT files in it. Only the
            # partition's traces are parsed.
            profimport.attach(conn, self.paths, **{"threads": 1, **self.options})
            files = {file.path: file for file in rows.list_files(conn)}
            for path in partition.paths:
                if path not in files:
                    raise FileNotFoundError(f"this executor does not find {path}")
                if not (error := rows.error_of(conn, files[path])):
                    yield from rows.batches(conn, files[path])
                elif not self.ignores_errors:
                    raise ValueError(f"{error}. The option ignoreCorruptFiles leaves it out.")


class ProfimportDataSource(DataSource):  # type: ignore[misc]
    """The rows of to_parquet. Every executor needs this package, and the files at the same path."""

    @classmethod
    def name(cls) -> str:
        return "profimport"

    def schema(self) -> Any:
        return from_arrow_schema(rows.SCHEMA)

    def reader(self, schema: Any) -> _Reader:
        return _Reader(self.options)
