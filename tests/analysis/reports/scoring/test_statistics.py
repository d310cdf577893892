import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from objnav.analysis.reports.scoring.statistics import Sample, student_quantile

VALUES = np.array([1, 2, 1.5, 6, 7, 5, 8, 6.5, 3, 4, 12, 10, 11, 9])
SCENES = np.repeat(list("abcd"), [3, 5, 2, 4])

SPLITS = {
    "R2R's val_unseen": [18, 39, 102, 132, 141, 159, 177, 252, 255, 264, 300],
    "11 very unequal": [600, 300, 200, 100, 60, 40, 30, 20, 15, 10, 5],
    "20 equal": [100] * 20,
    "57 unequal": np.geomspace(4, 200, 57).astype(int),
}


LOW_RATES = [("R2R's val_unseen", 0.15), ("R2R's val_unseen", 0.05), ("20 equal", 0.05), ("20 equal", 0.02)]


def test_equal_scenes_give_students_interval_over_their_means():
    values = np.random.default_rng(0).normal(size=(8, 5)) + np.arange(8)[:, None]
    estimate = Sample(values.ravel(), np.repeat(range(8), 5)).mean()
    assert estimate.interval == pytest.approx(stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval())
    assert (estimate.episodes, estimate.scenes, estimate.is_rough) == (40, 8, True)


def test_unequal_scenes_match_the_definitions_in_matrices():
    size = len(VALUES)
    left_out = np.array([VALUES[name != SCENES].mean() for name in "abcd"])
    error = np.sqrt(3 / 4 * np.sum((left_out - VALUES.mean()) ** 2))
    assert error == pytest.approx(1.91199226)  # statsmodels 0.15: OLS on a constant, "cluster-crv3"
    residual_maker = np.eye(size) - 1 / size
    columns = []
    for name in "abcd":
        own = name == SCENES
        roots, axes = np.linalg.eigh(residual_maker[np.ix_(own, own)])
        columns.append(residual_maker[:, own] @ axes @ np.diag(roots**-0.5) @ axes.T @ np.ones(own.sum()))
    spectrum = np.linalg.eigvalsh(np.array(columns) @ np.array(columns).T)
    freedom = spectrum.sum() ** 2 / np.sum(spectrum**2)
    assert freedom < 3
    assert Sample(VALUES, SCENES).mean(-100, 100).interval == pytest.approx(
        stats.t.interval(0.95, freedom, VALUES.mean(), error)
    )


@pytest.mark.parametrize("successes", [0, 3, 20, 40])
def test_a_share_of_scenes_with_one_episode_is_wilsons_interval(successes):
    estimate = Sample([1] * successes + [0] * (40 - successes), range(40)).share()
    # SciPy takes the normal quantile and n, so find the level that gives ours: t, with n - 1.
    quantile = stats.t.ppf(0.975, 39) * (np.sqrt(40 / 39) if 0 < successes < 40 else 1)
    level = optimize.brentq(lambda level: stats.norm.interval(level)[1] - quantile, 0.5, 0.999)
    assert estimate.interval == pytest.approx(stats.binomtest(successes, 40).proportion_ci(level, "wilson"))


@pytest.mark.parametrize(("scenes", "tolerance"), [(3, 1e-12), (11, 1e-12), (16, 0.01)])
def test_the_paired_test_matches_scipys_permutation_test(scenes, tolerance):
    chance = np.random.default_rng(scenes)
    owners = np.repeat(range(scenes), chance.integers(1, 9, scenes))
    gaps = chance.normal(0.2, 1, len(owners))
    expected = stats.permutation_test(
        [np.bincount(owners, gaps)], np.sum, permutation_type="samples", n_resamples=np.inf, vectorized=True
    )
    p = Sample(gaps, owners).sign_flip_p()
    assert p == pytest.approx(expected.pvalue, abs=tolerance)
    assert p == Sample(gaps, owners).sign_flip_p()


def correlated_successes(chance, sizes, rate, correlation):
    concentration = 1 / correlation - 1
    rates = chance.beta(rate * concentration, (1 - rate) * concentration, len(sizes))
    return (chance.random(sum(sizes)) < np.repeat(rates, sizes)).astype(float)


def covers(estimate, truth):
    """NaN where there is no interval, which claims nothing."""
    return estimate.interval[0] <= truth <= estimate.interval[1] if estimate.interval else np.nan


@pytest.mark.slow
@pytest.mark.parametrize(("split", "rate"), [*((split, 0.5) for split in SPLITS), *LOW_RATES])
def test_intervals_cover_close_to_95_percent_with_correlated_scenes(split, rate):
    chance, sizes = np.random.default_rng(1), SPLITS[split]
    scenes = np.repeat(range(len(sizes)), sizes)
    hits = []
    for _ in range(1000):
        first, second = (correlated_successes(chance, sizes, rate, 0.1) for _ in range(2))
        lengths = chance.gamma(2, np.repeat(chance.gamma(16, 1 / 8, len(sizes)), sizes))
        hits.append(
            {
                "success": covers(Sample(first, scenes).share(), rate),
                "spl": covers(
                    Sample(first * chance.uniform(0.2, 1, len(scenes)), scenes).share(), 0.6 * rate
                ),
                "length": covers(Sample(lengths, scenes).mean(), 4),
                "difference": covers(Sample(first - second, scenes).mean(-1, 1), 0),
                "unclustered": abs(first.mean() - rate) <= 1.96 * first.std() / np.sqrt(len(first)),
            }
        )
    coverage = {name: float(np.nanmean([hit[name] for hit in hits])) for name in hits[0]}
    print(split, rate, coverage)
    assert coverage.pop("unclustered") < 0.6
    assert all(0.935 <= share <= (0.98 if rate == 0.5 else 0.995) for share in coverage.values()), coverage


def test_three_small_scenes_err_on_the_wide_side():
    chance, scenes = np.random.default_rng(2), np.repeat(range(3), 10)
    estimates = [
        Sample(correlated_successes(chance, [10] * 3, 0.8, 0.2), scenes).share() for _ in range(1000)
    ]
    assert np.nanmean([covers(estimate, 0.8) for estimate in estimates]) >= 0.95
    assert all(estimate.is_rough for estimate in estimates if estimate.interval)


def test_a_length_has_no_interval_that_is_impossible_or_says_nothing():
    assert Sample([2, 3, 4, 18, 20, 22], list("aaabbb")).mean().interval is None  # Student's is [-96, 120]
    steps = Sample([500] * 99 + [100], np.repeat(range(10), 10)).mean()
    assert steps.interval[0] < steps.mean < steps.interval[1] == 500
    assert Sample([0, 0, 1, 1], list("aabb")).share().interval is None


def test_one_scene_gives_no_interval():
    sample = Sample([0, 1, 1], ["a", "a", "a"])
    assert sample.share().interval is None
    assert sample.mean().interval is None
    assert sample.sign_flip_p() == 1


def test_scenes_that_happen_to_agree_do_not_give_certainty():
    low, high = Sample([0, 1] * 15, np.repeat(range(3), 10)).share().interval
    assert high - low > 0.5
    assert Sample([1.0] * 30, np.repeat(range(3), 10)).mean().interval is None


@given(st.lists(st.tuples(st.floats(0, 1, width=32), st.sampled_from("abcde")), min_size=1, max_size=30))
def test_an_interval_holds_its_mean_and_stays_in_range(episodes):
    sample = Sample(*zip(*episodes))
    for estimate in (sample.share(), sample.mean(0, 1)):
        low, high = estimate.interval or (0, 1)
        assert 0 <= low <= estimate.mean <= high <= 1


@pytest.mark.parametrize("freedom", [1, 1.01, 1.5, 2, 2.7, 9, 19.3, 35, 200, 1e4, 1e6])
def test_students_quantile_is_scipys(freedom):
    assert student_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-8)
