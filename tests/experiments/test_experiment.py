from pathlib import Path

import pytest

import waylore as wl
from tests.experiments.files import CHAIN, ROADS, write
from waylore.experiments.beliefs import BELIEFS
from waylore.experiments.experiment import build_scenario, plan_experiment, read_experiment
from waylore.experiments.runner import gather
from waylore.files.toml_files import parse_toml
from waylore.policies.registry import POLICIES

STUDIES = sorted((Path(__file__).parents[2] / "experiments").glob("*.toml"))


def run(folder, problem, environment="", policy='name = "thompson"', horizon=30):
    tables = f"[problem]\n{problem}\n[environment]\n{environment}\n[[policy]]\n{policy}"
    text = f"horizon = {horizon}\nruns = 2\n{tables}"
    return next(iter(gather(read_experiment(write(folder, text)), None)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CHAIN.replace("horizon", "horizn"), "line 1: horizn: Unknown key 'horizn'. Did you mean 'horizon'?"),
        (CHAIN.replace("horizon = 60", ""), "The key 'horizon' is missing"),
        (CHAIN.replace("runs = 3", "runs = 0"), "line 2: runs: Input should be greater than or equal to 1"),
        (CHAIN.replace("runs = 3", 'runs = "3"'), "line 2: runs: Input should be a valid integer, not '3'"),
        (CHAIN.replace("runs = 3", "runs = true"), "line 2: runs"),
        (
            CHAIN.replace('"chain"', '"chian"'),
            "line 5: problem.kind: Unknown kind of problem 'chian'. Did you",
        ),
        (
            CHAIN.replace("nodes = 8", "node = 8"),
            "line 6: problem.node: Unknown key 'node'. Did you mean 'nodes'",
        ),
        (CHAIN.replace("nodes = 8", "nodes = 8.5"), "line 6: problem.nodes: Input should be a valid integer"),
        (CHAIN.replace("nodes = 8", "nodes = 100000"), "line 4: problem: This graph would have"),
        (
            CHAIN.replace("thompson", "tompson"),
            "line 12: policy.2.name: Unknown policy 'tompson'. Did you mean",
        ),
        (CHAIN.replace("thompson", "greedy"), "line 11: policy.2: Two policies are called 'greedy'"),
        (CHAIN + "options = { spred = 1 }", "line 13: policy.2.options.spred: Unknown key"),
        (CHAIN + "options = { spread = -1 }", "line 13: policy.2.options: spread is -1"),
        (CHAIN + 'model = "rectified"', "line 13: policy.2.model: This key does not apply here"),
        (CHAIN + 'belief = "beta-bernoulli"', "line 13: policy.2.belief"),
        (CHAIN + 'belief = "empiric"', "Did you mean 'empirical'"),
        (CHAIN + 'belief = "beta-bernoulli"\nbelief_options = { alfa = 1 }', "Did you mean 'alpha'"),
        (CHAIN + "[feedback]\ndelay = 1.5", "line 14: feedback.delay: delay is 1.5"),
        (CHAIN + "[feedback]\ndelay = nan", "line 14: feedback.delay"),
        (
            CHAIN + "[environment]\nnoise_sd = [\n1,\n2]",
            "line 14: environment.noise_sd: noise_sd has 2 values",
        ),
        (
            CHAIN + '[sweep]\n"feedback.batch" = [1, 0]',
            "line 14: sweep.feedback.batch: With 0, feedback.batch",
        ),
        (CHAIN + '[sweep]\n"feedback.bach" = [1]', "line 14: sweep.feedback.bach"),
        (CHAIN + '[sweep]\n"policy.3.name" = ["greedy"]', "from 1 to 2"),
        (CHAIN + "[sweep]\nhorizon = 5", "line 14: sweep.horizon: Give a list"),
        (CHAIN + "[sweep]\nhorizon = [5, 5]", "appears twice"),
        (CHAIN + f"[sweep]\nhorizon = {[*range(1, 99)]}\nseed = {[*range(99)]}", "the limit is 1,000"),
        (CHAIN + "[problem]", "not valid TOML"),
        (
            ROADS.replace('"roads"', '"roads"\nmap = "nowhere.osm"'),
            "line 6: problem.map: Cannot read the map",
        ),
        (ROADS.replace('"roads"', '"roads"\nmap = "${NO_SUCH_VARIABLE}/x"'), "variable NO_SUCH_VARIABLE"),
        (ROADS.replace('"roads"', '"roads"\norigin = 3'), "both an origin and a destination"),
        (ROADS.replace('"roads"', '"roads"\norigin = [1, 1]\ndestination = 0'), "line 4: problem:"),
        (ROADS.replace('"thompson"', '"ucb1"'), "line 12: policy.2.name"),
        (ROADS + '[environment]\nkind = "table"', "needs file"),
    ],
)
def test_a_fault_is_refused_with_its_place_before_any_work(tmp_path, text, message):
    with pytest.raises(wl.InputError) as caught:
        wl.run_experiment(write(tmp_path, text), tmp_path / "out")
    assert message in str(caught.value)
    assert not (tmp_path / "out").exists()


def test_a_sweep_runs_every_combination(tmp_path):
    sweep = '[sweep]\nproblem.nodes = [5, 6]\n"policy.2.options.spread" = [0.0, 1.0]'
    results = gather(read_experiment(write(tmp_path, CHAIN + sweep)), None)
    choices = [tuple(outcomes[0].setting.choice.values()) for outcomes in results.outcomes]
    assert choices == [("5", "0.0"), ("5", "1.0"), ("6", "0.0"), ("6", "1.0")]
    # Thompson sampling without spread is greedy, on the same instances and noise.
    equal = [(greedy.regret == thompson.regret).all() for greedy, thompson in results.outcomes]
    assert equal == [True, False, True, False]


@pytest.mark.parametrize(
    ("problem", "environment", "gap"),
    [
        ('kind = "top-k"\nn_items = 3\nk = 1', "means = [1, 5, 9]\nprior_mean = [9, 9, 0]", 8),
        ('kind = "knapsack"\nweights = [2, 2]\ncapacity = 3', "means = [-5, -2]\nprior_mean = [-1, -2]", 3),
        ('kind = "set-cover"\nsets = [[0, 1], [0], [1]]', "means = [9, 1, 2]\nprior_mean = 1", 6),
        ('kind = "binary-program"\nmatrix = [[1, 1]]\nlower = 1', "means = [1, 3]\nprior_mean = [2, 1]", 2),
        ('kind = "steiner"\nTRIANGLE\nterminals = [0, 2]', "means = [1, 2, 7]\nprior_mean = 1", 4),
        ('kind = "spanning-tree"\nTRIANGLE', "means = [1, 2, 7]\nprior_mean = [1, 2, 1]", 5),
        ('kind = "shortest-path"\nTRIANGLE\nENDS', "means = [1, 2, 7]\nprior_mean = 1", 4),
        ('kind = "bottleneck-path"\nTRIANGLE\nENDS', "means = [1, 2, 7]\nprior_mean = [2, 2, 1]", 5),
        ('kind = "widest-path"\nTRIANGLE\nENDS', "means = [1, 2, 7]\nprior_mean = [2, 2, 1]", 6),
        ('kind = "shortest-path"\nfile = "graph.csv"\nsource = "a"\ntarget = "c"', "prior_mean = 1", 4),
    ],
)
def test_problems_written_out_have_the_regret_worked_by_hand(tmp_path, problem, environment, gap):
    write(tmp_path, "source,target,weight\na,b,1\nb,c,2\na,c,7\n", "graph.csv")
    problem = problem.replace("TRIANGLE", "tail = [0, 1, 0]\nhead = [1, 2, 2]")
    problem = problem.replace("ENDS", "source = 0\ntarget = 2")
    outcome = run(tmp_path, problem, environment, 'name = "greedy"\nlearn = false')
    assert outcome.regret[:, -1].tolist() == [30 * gap] * 2
    assert outcome.growth == pytest.approx(1)


def test_an_instance_file_gives_the_means(tmp_path):
    write(tmp_path, "2 3\n5 2\n2 2\n", "items.txt")
    outcome = run(tmp_path, 'kind = "knapsack"\nfile = "items.txt"', horizon=200)
    assert outcome.runs[0].best_cost[-1] == 5 * 200
    assert outcome.tries["optimal"] > 3 * outcome.tries["other"]


@pytest.mark.parametrize("name", POLICIES)
def test_every_policy_can_be_named(tmp_path, name):
    outcome = run(tmp_path, 'kind = "example-1"\nk = 2', policy=f'name = "{name}"')
    assert outcome.regret.min() >= 0
    assert sum(outcome.tries.values()) > 0


@pytest.mark.parametrize("name", BELIEFS)
def test_every_belief_learns(tmp_path, name):
    environment = 'means = [0.9, 0.2]\nnoise = "bernoulli"'
    policy = f'name = "bayes-ucb"\nbelief = "{name}"\nqueued = true'
    outcome = run(tmp_path, 'kind = "top-k"\nn_items = 2\nk = 1', environment, policy, horizon=300)
    assert outcome.tries["optimal"] > 2 * outcome.tries["other"]


def test_each_run_draws_an_instance_unless_its_seed_is_given(tmp_path):
    def truths(extra):
        experiment = read_experiment(
            write(tmp_path, CHAIN.replace('"chain"\nnodes = 8', f'"layers"\n{extra}'))
        )
        scenarios = (build_scenario(experiment.settings[0].spec, experiment.inputs, run) for run in (0, 0, 1))
        return [scenario.environment.means.tolist() for scenario in scenarios]

    first, again, second = truths("")
    assert first == again != second
    assert len({tuple(means) for means in truths("seed = 4")}) == 1


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.stem)
def test_each_study_in_the_repository_runs(path):
    document = parse_toml(path) | {"horizon": 5, "runs": 1, "report": {}}
    document["sweep"] = {
        key: values[:1] for key, values in document.get("sweep", {}).items() if key != "horizon"
    }
    results = gather(plan_experiment(document, path.parent, "", path.stem), None)
    assert [outcome.regret.min() > -1e-9 for outcome in results] == [True] * len(document["policy"])
