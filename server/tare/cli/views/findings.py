"""What `tare doctor` found."""

from rich.console import RenderableType
from rich.table import Column, Table

from tare.cli.views.screen import plain
from tare.service.doctor import Report

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "broken": ("✗", "red")}


def findings(report: Report) -> RenderableType:
    table = Table.grid(Column(), Column(), Column(overflow="fold"), padding=(0, 1))
    for each in report.findings:
        table.add_row(plain(*_MARKS[each.state]), plain(each.subject, "bold"), plain(each.text))
    return table
