"""A table as LaTeX that compiles by itself, and also inside a paper that loads no package for it."""

from __future__ import annotations

import re

from objnav.analysis.reports.scoring import ROUGH_MARK
from objnav.analysis.reports.tables.table import Table

ROWS_ON_A_PAGE = 36
MAX_CELL_CHARACTERS = 160

# Only a document class defines \section.
_OPENING = r"""% Compile this file, or \input it. It looks best with \usepackage{booktabs,graphicx}.
\ifdefined\section\else
\documentclass{article}\usepackage{booktabs,graphicx}\pagestyle{empty}
\def\objnavend{\end{document}}\begin{document}
\fi"""
_WITHOUT_PACKAGES = r"""\ifdefined\toprule\else
\let\toprule\hline\let\midrule\hline\let\bottomrule\hline\def\cmidrule(#1){\cline}
\fi\providecommand{\resizebox}[3]{#3}"""
_CLOSING = r"\csname objnavend\endcsname"

_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\`{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
        ROUGH_MARK: r"$\dagger$",
    }
)
# pdfLaTeX stops at a character that its default fonts lack.
_UNTYPESETTABLE = re.compile(f"[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿĆćČčŁłŃńŘřŚśŠšŹ-ž–—‘’“”…±{ROUGH_MARK}]")


def as_latex(table: Table) -> str:
    head, *body = (" & ".join(row) + r" \\" for row in table.grid(_cell, r"\textsuperscript{{{}}}"))
    number = "c" if table.groups() else "r"
    alignment = "".join(number if flush else "l" for flush in table.numeric())
    notes = ""
    for note in table.footnotes(_escaped, r"\textsuperscript{{{}}}"):
        notes += f"{note.text}\\par\n"
        notes += "".join(f"\\quad -- {point}\\par\n" for point in note.points)
    pages = ["\n".join(body[at : at + ROWS_ON_A_PAGE]) for at in range(0, len(body) or 1, ROWS_ON_A_PAGE)]
    floats = (
        rf"""\begin{{table}}
\centering
{_WITHOUT_PACKAGES}
\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{\begin{{tabular}}{{{alignment}}}
\toprule
{_group_headings(table)}{head}
\midrule
{rows}
\bottomrule
\end{{tabular}}}}
\par\smallskip\footnotesize\raggedright
{notes}\end{{table}}"""
        for rows in pages
    )
    return "\n".join([_OPENING, "\n\\clearpage\n".join(floats), _CLOSING])


def _group_headings(table: Table) -> str:
    headings, rules, column = [], "", 1
    for name, span in table.groups():
        headings.append(rf"\multicolumn{{{span}}}{{c}}{{{_cell(name)}}}")
        if name:
            rules += rf"\cmidrule(lr){{{column}-{column + span - 1}}}"
        column += span
    return f"{' & '.join(headings)} \\\\\n{rules}\n" if headings else ""


def _cell(text: str) -> str:
    return _escaped(text if len(text) <= MAX_CELL_CHARACTERS else f"{text[:MAX_CELL_CHARACTERS]}…")


def _escaped(text: str) -> str:
    """Escape text for LaTeX.

    Empty braces keep dashes apart, and stop a leading [ or * from becoming an option of the line break.
    """
    typesettable = _UNTYPESETTABLE.sub(lambda found: f"[U+{ord(found[0]):04X}]", text)
    return re.sub(r"(?<=-)(?=-)|^(?=[\[*])", "{}", typesettable.translate(_ESCAPES))
