"""CSV files as spreadsheets save and open them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import UserError

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    path: Path
    columns: list[str]
    rows: dict[int, dict[str, str]]
    """By line number."""
    decimal_comma: bool

    def parse_number(self, text: str) -> float | None:
        return parse_number(text.replace(",", ".") if self.decimal_comma else text)

    def number(self, line: int, column: str) -> float:
        text = self.rows[line][column]
        if (value := self.parse_number(text)) is None:
            raise self.error(line, f"{column} is {text!r}; write a plain number such as 0.75")
        return value

    def error(self, line: int, message: str) -> UserError:
        return UserError(f"{self.path}:{line}: {message}")


class NoHeaderError(UserError):
    """A CSV file that is about something else."""


def parse_number(text: str) -> float | None:
    text = text.replace("−", "-")
    return float(text) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def read_sheet(path: Path, required: Sequence[str]) -> Sheet:
    """Read the rows below the first line that names the `required` columns."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        for delimiter in ",;\t":
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            for cells in reader:
                columns = [cell.strip().lower() for cell in cells]
                if set(required) <= set(columns):
                    lines = {reader.line_num: cells for cells in reader}  # noqa: B035
                    return _sheet(path, columns, lines, decimal_comma=delimiter == ";")
    except (UnicodeDecodeError, csv.Error) as error:
        raise UserError(f"{path}: cannot be read ({error}); save it as UTF-8 CSV") from error
    raise NoHeaderError(
        f"{path}: has no header with {' and '.join(required)}; name the columns, and save it as"
        " UTF-8 CSV"
    )


def sheet_text(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_defuse(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _sheet(
    path: Path, columns: list[str], lines: dict[int, list[str]], decimal_comma: bool
) -> Sheet:
    named = [column for column in columns if column]
    if repeated := [column for column in named if named.count(column) > 1]:
        raise UserError(f"{path}: has two columns named {repeated[0]!r}; rename one")
    sheet = Sheet(path, named, {}, decimal_comma)
    width = columns.index(named[-1]) + 1
    for line, raw in lines.items():
        cells = [cell.strip() for cell in raw]
        if not any(cells):
            continue
        if len(cells) < width or any(cells[width:]):
            raise sheet.error(line, f"has {len(cells)} cells, not {width}; mend or remove the line")
        sheet.rows[line] = {
            column: _restore(cell) for column, cell in zip(columns, cells, strict=False) if column
        }
    return sheet


def _defuse(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _restore(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
