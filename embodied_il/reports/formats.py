"""Writes a table as text, Markdown, LaTeX or CSV. Names stay text in each."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rich.cells import cell_len

from ..csv_text import sheet_text
from .grouping import Column
from .tables import TIDY_COLUMNS, Line, Table

MISSING = "–"
_SHARES = {"spl": "SPL", "success": "success"}
"""Metrics that papers print in percent."""
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}", "±": r"$\pm$", "–": r"\textendash{}", "λ": r"$\lambda$",
    "\u03bf": "o", "ς": r"$\varsigma$", "→": r"$\rightarrow$",
}  # fmt: skip


@dataclass(frozen=True)
class Entry:
    """A cell as it is printed."""

    value: str
    spread: str = ""
    best: bool = False

    def joined(self, escape: Callable[[str], str], bold: str) -> str:
        value = bold % escape(self.value) if self.best else escape(self.value)
        return f"{value} {escape(self.spread)}".strip()


@dataclass(frozen=True)
class Layout:
    spans: list[tuple[str, list[str]]]
    """Each task's heading, with those of its columns."""
    sections: list[list[tuple[str, list[Entry]]]]
    """Trained routines, references, then published rows."""
    notes: list[str]

    @property
    def rows(self) -> list[tuple[str, list[Entry]]]:
        return [row for section in self.sections for row in section]


def lay_out(table: Table, mark: str) -> Layout:
    """`mark` is what the notes call the sign on the best cells."""
    spans = []
    scales: dict[Column, tuple[int, int]] = {}
    for title, group in itertools.groupby(table.columns, lambda column: column.title):
        metric, factor, decimals = _unit(table, columns := list(group))
        spans.append((printable(f"{title} {metric}"), [column.moment for column in columns]))
        scales |= dict.fromkeys(columns, (factor, decimals))
    sections = [
        [
            (printable(line.title), [_entry(table, line, c, *scales[c]) for c in table.columns])
            for line in lines
        ]
        for _, lines in itertools.groupby(table.lines, lambda line: line.kind)
    ]
    notes = [printable(note) for note in table.notes]
    if any(line.best_in for line in table.lines):
        notes.insert(1, f"{mark}: the top mean, and those whose intervals overlap its own.")
    return Layout(spans, sections, notes)


def printable(text: str) -> str:
    """Line breaks and terminal codes are spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def as_text(table: Table) -> str:
    layout = lay_out(table, "*")
    tasks = [heading if i == 0 else "" for heading, own in layout.spans for i in range(len(own))]
    header = [["", *tasks], ["routine", *(moment for _, own in layout.spans for moment in own)]]
    sections = [
        [[title, *(entry.joined(str, "%s*") for entry in entries)] for title, entries in section]
        for section in layout.sections
    ]
    widths = [
        max(map(cell_len, cells)) for cells in zip(*itertools.chain(header, *sections), strict=True)
    ]

    def block(rows: list[list[str]]) -> str:
        padded = (
            [c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)] for row in rows
        )
        return _lines("  ".join(cells).rstrip() for cells in padded)

    rule = block([["-" * width for width in widths]])
    return rule.join(map(block, [header, *sections])) + _lines(["", *layout.notes])


def as_markdown(table: Table) -> str:
    layout = lay_out(table, "Bold")
    header = [_markdown(f"{heading} {moment}") for heading, own in layout.spans for moment in own]
    rows = [["Routine", *header], [":--", *["--:"] * len(header)]]
    rows += [
        [_markdown(title), *(entry.joined(str, "**%s**") for entry in entries)]
        for title, entries in layout.rows
    ]
    notes = " ".join(map(_markdown, layout.notes))
    return _lines([*(f"| {' | '.join(cells)} |" for cells in rows), "", notes])


def as_latex(table: Table) -> str:
    layout = lay_out(table, "Bold")
    headings, rules, moments = [""], "", ["Routine"]
    for heading, own in layout.spans:
        headings.append(rf"\multicolumn{{{len(own)}}}{{c}}{{{_latex(heading)}}}")
        rules += rf"\cmidrule(lr){{{len(moments) + 1}-{len(moments) + len(own)}}}"
        moments += map(_latex, own)
    lines = [r"% Needs \usepackage{booktabs}.", *(f"% {note}" for note in layout.notes)]
    lines += [rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}", r"\toprule"]
    lines += [_latex_row(headings), rules, _latex_row(moments)]
    for section in layout.sections:
        lines.append(r"\midrule")
        lines += [
            _latex_row([_latex(title), *(e.joined(_latex_number, r"\textbf{%s}") for e in entries)])
            for title, entries in section
        ]
    return _lines([*lines, r"\bottomrule", r"\end{tabular}"])


def as_csv(table: Table) -> str:
    return sheet_text(TIDY_COLUMNS, table.tidy())


FORMATS = {"text": as_text, "markdown": as_markdown, "latex": as_latex, "csv": as_csv}


def _unit(table: Table, columns: list[Column]) -> tuple[str, int, int]:
    """The metric's name, its factor and its decimals, for one task's columns."""
    cells = (line.cells.get(column) for line in table.lines for column in columns)
    largest = max((abs(cell.estimate.value or 0) for cell in cells if cell), default=0)
    metric = columns[0].metric
    if metric in _SHARES and largest <= 1:
        return f"{_SHARES[metric]} (%)", 100, 1
    return metric, 1, 1 if largest >= 30 else 2


def _entry(table: Table, line: Line, column: Column, factor: int, decimals: int) -> Entry:
    def shown(number: float) -> str:
        return f"{number * factor:z.{decimals}f}"

    if column not in line.cells:
        return Entry(MISSING)
    estimate = line.cells[column].estimate
    count = f"({estimate.n})" if estimate.n else ""
    if estimate.value is None:
        return Entry(MISSING, count)
    if estimate.low is None or estimate.high is None:
        band = ""
    elif table.best_of and line.kind == "trained":
        band = f"[{shown(estimate.low)}, {shown(estimate.high)}] "
    else:
        band = f"± {shown(estimate.high - estimate.value)} "
    return Entry(shown(estimate.value), band + count, column in line.best_in)


def _lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#!]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)


def _latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(map(_latex_character, text)))


def _latex_character(character: str) -> str:
    if character not in _LATEX and "α" <= character <= "ω":
        return f"$\\{unicodedata.name(character).split()[-1].lower()}$"
    return _LATEX.get(character, character)


def _latex_number(text: str) -> str:
    return _latex(text).replace("-", "$-$")


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
