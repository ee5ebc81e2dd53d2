"""Writes the same rows into a folder, as one row group, in each way that pages get statistics."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

folder = Path(sys.argv[1])
n = np.arange(150_000)
wave = np.round(50 + 50 * np.sin(n / 7000))
wave[n % 9973 == 0] = np.nan
rows = pa.table({
    "n": n,
    "t": pa.array(1_783_900_800_000 + 60_000 * n, pa.timestamp("ms", "UTC")),
    "wave": wave,
    "rare": pa.array(n, mask=n // 2500 % 20 != 3),
    "batch": [f"b{i // 1000:03}" for i in range(len(n))],
    "big": n.astype(np.uint64) + np.uint64(2**63 - 70_000),
    "open": n // 11_000 % 2 == 0,
})


def write(name: str, **options: object) -> None:
    path = folder / f"{name}.parquet"
    path.parent.mkdir(exist_ok=True)
    pq.write_table(rows, path, data_page_size=8000, compression="none", use_dictionary=["wave", "batch"], write_page_checksum=True, **options)


write("plain", write_statistics=False)
write("headers")
write("index", write_page_index=True)
write("version2", data_page_version="2.0")
write("site=north/folder")
pl.DataFrame(rows).write_parquet(folder / "polars.parquet", row_group_size=len(n), data_page_size=8000)
