import base64
import html
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

import waylore as wl
from tests.experiments.files import CHAIN, ROADS, write
from waylore.experiments.report.wording import number
from waylore.experiments.statistics import gaps_to_winner


def report(folder, text):
    results = wl.run_experiment(write(folder, text), folder / "out")
    return results, (folder / "out" / "report.html").read_text(encoding="utf-8")


def figure_texts(page):
    """The words in each embedded figure."""
    images = re.findall(r'<figure id="([\w-]+)">\s*<img [^>]*base64,([^"]+)"', page)
    return {
        name: "".join(ElementTree.fromstring(base64.b64decode(image)).itertext()) for name, image in images
    }


def test_a_road_report_holds_its_figures_and_loads_nothing(tmp_path):
    _, page = report(tmp_path, ROADS)
    assert list(figure_texts(page)) == ["regret", "spread", "error", "learned", "explored"]
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)"', page))
    assert "OpenStreetMap" in page
    assert "simulated" in page
    for link in re.findall(r'<a href="([^"]*)"', page):
        assert (tmp_path / "out" / link).stat().st_size > 100
    assert (tmp_path / "out" / "regret.pdf").read_bytes().startswith(b"%PDF")


def test_users_text_stays_text(tmp_path):
    label, title = r"=1+1 <b>$\x$ & 東京", "</title><script>alert(1)</script>"
    text = f"title = '{title}'\ndescription = '<img src=x>'\n{CHAIN}label = '{label}'"
    _, page = report(tmp_path, text.replace('name = "greedy"', 'name = "greedy"\nlabel = "_hidden"'))
    assert "<script" not in page
    assert "<img src=x" not in page
    assert html.escape(label) in page
    assert label in figure_texts(page)["regret"]
    assert "_hidden" in figure_texts(page)["regret"]
    assert f"\n'{label},1,1," in (tmp_path / "out" / "regret.csv").read_text(encoding="utf-8")


def test_the_lower_bound_and_the_tries_of_each_class(tmp_path):
    problem = '"top-k"\nn_items = 2\nk = 1\n[environment]\nmeans = [1, 2]\nnoise_sd = 1\nlower = -9'
    text = CHAIN.replace('"chain"\nnodes = 8', problem) + "[report]\nlower_bound = true\nlog_rounds = true"
    results, page = report(tmp_path, text)
    # Lai and Robbins: the gap over the divergence, 1 / (1 / 2).
    assert results.bounds == [pytest.approx(2, rel=1e-3)]
    assert "Lower bound" in figure_texts(page)["regret"]
    assert all(sum(outcome.tries.values()) == pytest.approx(60) for outcome in results)
    assert ">optimal</th>" in page


def test_a_bound_that_cannot_be_had_is_explained(tmp_path):
    text = CHAIN.replace('"chain"', '"bottleneck-path"') + "[report]\nlower_bound = true"
    assert "No lower bound is drawn" in report(tmp_path, text)[1]


@pytest.mark.parametrize(
    "text",
    [
        CHAIN.replace("horizon = 60\nruns = 3", "horizon = 1\nruns = 1"),
        CHAIN.replace("nodes = 8", "nodes = 2") + "[report]\nlog_rounds = true\nlog_regret = true",
        CHAIN
        + '[sweep]\n"environment.kind" = ["given", "prior"]\nruns = [1, 2]\n[report]\nlog_regret = true',
        CHAIN + "[sweep]\nruns = [1, 2]",
        CHAIN.split('[[policy]]\nname = "thompson"')[0] + "[sweep]\nhorizon = [10, 100]",
    ],
    ids=["one round", "no regret", "named values", "unequal runs", "lone policy"],
)
def test_awkward_results_are_drawn(tmp_path, text):
    _, page = report(tmp_path, text)
    assert ("sweep" in figure_texts(page)) == ("sweep" in text)
    assert not re.search(r"\b(nan|inf)\b", re.sub(r'src="[^"]*"', "", page))


def test_numbers_have_three_digits():
    values = 12345.6, 12.345, 0.012345, 0, -1e-12, float("nan")
    assert [number(value) for value in values] == ["12,346", "12.3", "0.0123", "0", "0", "n/a"]


def test_the_summary_has_quantiles_a_paired_test_and_a_unit(tmp_path):
    results, page = report(tmp_path, CHAIN.replace("runs = 3", "runs = 12").replace("= 60", "= 600"))
    (greedy, thompson), (row, winner) = (each.regret[:, -1] for each in results), results.summary()
    paired = stats.ttest_rel(greedy, thompson)
    assert row["p_value"] == pytest.approx(paired.pvalue)
    assert (row["gap_low"], row["gap_high"]) == pytest.approx(paired.confidence_interval())
    assert (row["regret_median"], row["regret_q90"]) == pytest.approx(np.quantile(greedy, [0.5, 0.9]))
    assert (winner["gap"], winner["p_value"]) == (0, None)
    assert ("lead is beyond chance" in page) == (paired.pvalue < 0.05)
    header, first, *_ = (tmp_path / "out" / "regret.csv").read_text().splitlines()
    assert (header, first.endswith(",cost")) == ("policy,run,round,decisions,regret,unit", True)


def test_a_mean_that_a_few_runs_make_is_called_out(tmp_path):
    text = """
    horizon = 20_000
    runs = 20
    problem = { kind = "top-k", n_items = 2, k = 1 }
    environment = { means = [0, 1], noise_sd = 1 }
    policy = [{ name = "greedy", belief = "normal-gamma" }, { name = "thompson" }, { name = "clucb" }]
    """
    results, page = report(tmp_path, text.replace(', { name = "clucb" }', ""))
    assert results.summary()[0]["regret"] > 100 * results.summary()[0]["regret_median"]
    assert "A few runs make the mean of “greedy" in page
    assert "has the least median" in page
    results, page = report(tmp_path, text.replace("20_000", "1000").replace("runs = 20", "runs = 3"))
    assert [(row["runs_stopped"], row["runs_right"]) for row in results.summary()] == [(0, 0), (0, 0), (3, 3)]
    assert "Median stop" in page


@pytest.mark.parametrize("ahead", range(5))
def test_the_sign_test_sees_past_one_huge_run(ahead):
    differences = np.array([1e6, *[-1.0] * ahead, *[1.0] * (11 - ahead), 0.0])
    _, gap = gaps_to_winner([np.full(13, 5.0), 5 + differences])
    assert not gap.is_beyond_chance
    assert gap.is_usually_behind == (stats.binomtest(ahead, 12).pvalue < 0.05)
