import pytest

from objnav.analysis.leaderboard.entry import Benchmark, Entry, Figures, Row, Standing
from objnav.analysis.leaderboard.tables import as_ranges, sections_of
from objnav.analysis.reports.scoring import Estimate


def entry(name, wins, spl=0.1, data="furnished val", **deviations):
    """`wins` are the successes among each scene's ten episodes."""
    count = 10 * len(wins)
    means = {"success": sum(wins) / count, "spl": spl}
    overall = Row("all", count, {key: Estimate(mean, None, count, len(wins)) for key, mean in means.items()})
    figures = Figures(overall, {}, [], [], {}, {f"house {number}": won for number, won in enumerate(wins)})
    benchmark = Benchmark("objectnav", data, None, None, "", deviations)
    return Entry(name, Standing.VERIFIED, "0" * 64, benchmark=benchmark, figures=figures)


def test_only_entries_that_a_paired_test_cannot_separate_are_marked():
    entries = [
        entry("weak", [1, 1, 1, 1, 1, 1, 1, 1]),
        entry("steady", [2, 9, 2, 9, 2, 9, 2, 9]),
        entry("one better everywhere", [3, 10, 3, 10, 3, 10, 3, 10]),
        entry("uneven", [9, 2, 9, 2, 9, 2, 9, 6]),
    ]
    ((board,),) = (section.boards for section in sections_of(entries, []))
    assert [(placed.rank, placed.entry.name, placed.rivals) for placed in board.ranked] == [
        (1, "one better everywhere", [2]),
        (2, "uneven", [1, 3]),
        (3, "steady", [2]),
        (4, "weak", []),
    ]


def test_spl_breaks_a_tie_and_equal_scores_share_a_rank():
    entries = [entry("b", [5, 5]), entry("a", [5, 5]), entry("c", [5, 5], spl=0.2), entry("d", [1, 1])]
    ranked = sections_of(entries, [])[0].boards[0].ranked
    assert [(placed.rank, placed.entry.name) for placed in ranked] == [(1, "c"), (2, "a"), (2, "b"), (4, "d")]


def test_each_split_and_set_of_settings_has_its_own_table():
    entries = [entry("wide", [1], hfov=90), entry("a", [1]), entry("mini", [1], data="furnished val_mini")]
    assert [
        (section.title, [[placed.entry.name for placed in board.ranked] for board in section.boards])
        for section in sections_of(entries, [])
    ] == [("furnished val", [["a"], ["wide"]]), ("furnished val_mini", [["mini"]])]


@pytest.mark.parametrize(("numbers", "text"), [([2], "2"), ([1, 3, 4, 5, 7, 8], "1, 3–5, 7–8")])
def test_ranges(numbers, text):
    assert as_ranges(numbers) == text
