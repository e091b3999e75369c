"""Write the tables and figures of README.md and results/ from the CSV files in results/."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import result_figures
import result_tables as tables

from embodied_il.files import write_text

PAGES = (tables.RESULTS.parent / "README.md", tables.RESULTS / "README.md")

TABLES: dict[str, Callable[[], str]] = {
    "headline": partial(tables.bench_table, ".", routines=tables.FEATURED, budget="100%"),
    "every routine": partial(tables.bench_table, ".", paper=True),
    "claims": tables.claims,
    "gridworlds": tables.gridworlds,
    "lighthouse": tables.lighthouse,
    "real scenes": partial(tables.bench_table, "real-scenes"),
    "escort": tables.escort_targets,
    "ablation": tables.ablation,
}
# The authors' runs are not part of this repository. Without them, that table is left as it is.
if data := os.environ.get("EMBODIED_IL_TEST_DATA"):
    TABLES["spread"] = partial(tables.outside_the_spread, Path(data, "advisor", "runs.csv"))


def rendered(page: Path) -> str:
    text = page.read_text("utf-8")
    for name, table in TABLES.items():
        if found := re.search(rf"<!-- table: {name} -->(.*?)<!-- end -->", text, re.DOTALL):
            text = f"{text[: found.start(1)]}\n{table().strip()}\n{text[found.end(1) :]}"
    return text


if __name__ == "__main__":
    for page in PAGES:
        write_text(page, rendered(page))
    result_figures.save(tables.RESULTS / "figures")
