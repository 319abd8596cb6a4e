"""`report.html`: one self-contained page over an output folder."""

from dialogrank.report.page import render_report, write_report

__all__ = ["render_report", "write_report"]
