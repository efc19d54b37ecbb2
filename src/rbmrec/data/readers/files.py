"""Loading a file as UTF-8 text or as a Parquet table, within the size limits."""

import gzip
import io
import os
import zlib
from typing import cast

import pandas as pd

from rbmrec.errors import InputError

MAX_TEXT_BYTES = 4 * 2**30
MAX_PARQUET_ROWS = 200_000_000
_MEMORY_PER_BYTE = 6
_MEMORY_PER_ROW = 100


def load_file(path: str) -> bytes | pd.DataFrame:
    """Return UTF-8 text with LF line endings, or a Parquet table. The magic number determines the format."""
    from bs4 import UnicodeDammit

    try:
        with open(path, "rb") as file:
            magic_number = file.peek(4)[:4]
            if magic_number == b"PAR1":
                return _load_parquet(path)
            _check_text_size(path, os.fstat(file.fileno()).st_size)
            stream = gzip.GzipFile(fileobj=file) if magic_number.startswith(b"\x1f\x8b") else file
            buffer = io.BytesIO()
            while buffer.write(stream.read(2**24)):
                _check_text_size(path, buffer.tell())
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    text = UnicodeDammit(buffer.getvalue(), user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    return cast(str, text).encode().replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _load_parquet(path: str) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path)
        if (count := file.metadata.num_rows) > MAX_PARQUET_ROWS:
            raise _build_size_error(path, f"{count:,} rows", f"{MAX_PARQUET_ROWS:,}", count * _MEMORY_PER_ROW)
        return file.read().to_pandas(ignore_metadata=True, integer_object_nulls=True)
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is a damaged Parquet file: {error}") from None


def _check_text_size(path: str, byte_count: int) -> None:
    if byte_count > MAX_TEXT_BYTES:
        size = f"at least {byte_count / 2**30:.1f} GB of text"
        raise _build_size_error(path, size, f"{MAX_TEXT_BYTES / 2**30:g} GB", byte_count * _MEMORY_PER_BYTE)


def _build_size_error(path: str, size: str, limit: str, memory_bytes: int) -> InputError:
    return InputError(
        f"{path} holds {size}, and the limit is {limit}. "
        f"Reading it would need about {memory_bytes / 2**30:,.0f} GB of memory. Use a sample of the users."
    )
