"""The problem that a `[problem]` table names, with whatever its kind knows about the truth."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from waylore.arrays import Floats, Ints
from waylore.checks import indices, unknown_name
from waylore.errors import InputError
from waylore.experiments.faults import SpecError, at, check_keywords, checked_call, of_kind
from waylore.experiments.graphs import social_graph
from waylore.experiments.inputs import Inputs
from waylore.experiments.instances import GENERATORS
from waylore.experiments.spec import GraphProblem, ProblemSpec, checked
from waylore.experiments.standard_cases import STANDARD_CASES, Case
from waylore.experiments.user_code import is_reference
from waylore.problems.base import Problem
from waylore.problems.binary_program import BinaryProgram
from waylore.problems.bottleneck_path import BottleneckPath
from waylore.problems.expected_bottleneck_path import ExpectedBottleneckPath
from waylore.problems.knapsack import Knapsack
from waylore.problems.matching import BipartiteMatching
from waylore.problems.matroids import SpanningTree, TopK
from waylore.problems.read import read_problem
from waylore.problems.set_cover import SetCover
from waylore.problems.shortest_path import ShortestPath
from waylore.problems.steiner import SteinerTree
from waylore.search.graph import adjacency, reachable

_PROBLEM = ("problem",)
_ON_GRAPHS = ("shortest-path", "bottleneck-path", "widest-path", "expected-bottleneck-path", "spanning-tree")
_FROM_FILES = ("steiner", "knapsack", "set-cover")
_WRITTEN_OUT: dict[str, tuple[Callable[..., Problem], str | None]] = {
    # The class, and the key that tells a problem written out from a generated one.
    "steiner": (SteinerTree, "terminals"),
    "knapsack": (Knapsack, "weights"),
    "set-cover": (SetCover, "sets"),
    "matching": (BipartiteMatching, "left"),
    "top-k": (TopK, None),
    "binary-program": (BinaryProgram, None),
}


KINDS = tuple(dict.fromkeys(["roads", *STANDARD_CASES, *GENERATORS, *_ON_GRAPHS, *_WRITTEN_OUT]))


def build_case(spec: ProblemSpec, inputs: Inputs, seed: int) -> Case:
    kind, keywords = spec.kind, spec.keywords
    if is_reference(kind):
        return _users(kind, keywords, inputs, seed)
    if kind not in KINDS:
        reason = f"{unknown_name('kind of problem', kind, KINDS)} Name your own as module:name."
        raise SpecError(("problem", "kind"), reason)
    if kind in _ON_GRAPHS:
        return _on_graph(checked(GraphProblem, spec.model_dump(), "problem"), inputs, seed)
    if kind in _FROM_FILES and "file" in keywords:
        check_keywords(partial(_from_file, kind, inputs), keywords, _PROBLEM)
        with at("problem", "file"):
            return _from_file(kind, inputs, **keywords)
    if kind in _WRITTEN_OUT and _WRITTEN_OUT[kind][1] in (None, *keywords):
        return Case(checked_call(_WRITTEN_OUT[kind][0], keywords, _PROBLEM))
    made, is_random = _generated(STANDARD_CASES.get(kind) or GENERATORS[kind], keywords, seed)
    if isinstance(made, Case):
        return replace(made, is_random=is_random)
    return Case(
        made.problem, made.means, made.noise, lower=made.lower, classes=made.classes, is_random=is_random
    )


def _generated(generate: Callable[..., Any], keywords: dict[str, Any], seed: int) -> tuple[Any, bool]:
    """What it makes, and whether that depends on the run's seed."""
    is_random = "seed" in inspect.signature(generate).parameters and "seed" not in keywords
    return checked_call(generate, keywords, _PROBLEM, {"seed": seed}), is_random


def _users(reference: str, keywords: dict[str, Any], inputs: Inputs, seed: int) -> Case:
    """From a class or function that gives a problem, or a problem and its true means."""
    with at("problem", "kind"):
        made, is_random = _generated(inputs.code.resolve(reference), keywords, seed)
        made, means = made if isinstance(made, tuple) and len(made) == 2 else (made, None)
        problem = of_kind(made, Problem, reference, ("problem", "kind"))  # type: ignore[type-abstract]
        means = None if means is None else problem.checked_costs(means, "means")
    return Case(problem, means, is_random=is_random)


def _from_file(kind: str, inputs: Inputs, file: str) -> Case:
    problem, costs = inputs.load([file], kind, lambda path: read_problem(path, kind))
    if kind == "knapsack":
        return Case(problem, costs, "uniform", lower=2 * costs.min())
    return Case(problem, costs, "exponential")


def _on_graph(spec: GraphProblem, inputs: Inputs, run_seed: int) -> Case:
    seed = run_seed if spec.seed is None else spec.seed
    tail, head, weights, names = _graph(spec, inputs, seed)
    is_drawn = spec.nodes is not None
    with at("problem"):
        if spec.kind == "spanning-tree":
            _refuse(spec, "source", "target", "directed", "work_limit")
            return Case(SpanningTree(tail, head), weights, is_random=is_drawn and spec.seed is None)
        if spec.kind != "expected-bottleneck-path":
            _refuse(spec, "work_limit")
        directed = not is_drawn if spec.directed is None else spec.directed
        if spec.kind == "shortest-path" and not directed:
            if spec.tail is not None:
                raise SpecError(("problem", "directed"), "A shortest path is directed; list both directions.")
            tail, head = np.concatenate([tail, head]), np.concatenate([head, tail])
            weights = None if weights is None else np.tile(weights, 2)
        ends = _ends(spec, tail, head, names, directed, seed)
        is_random = (is_drawn or spec.source is None) and spec.seed is None
        if spec.kind == "shortest-path":
            return Case(ShortestPath(tail, head, *ends), weights, is_random=is_random)
        exact = None
        if spec.kind == "expected-bottleneck-path":
            limit = {} if spec.work_limit is None else {"work_limit": spec.work_limit}
            exact = partial(ExpectedBottleneckPath, tail, head, *ends, directed=directed, **limit)
        problem = BottleneckPath(tail, head, *ends, directed=directed)
        return Case(problem, weights, is_random=is_random, rewards=spec.kind == "widest-path", exact=exact)


def _refuse(spec: GraphProblem, *keys: str) -> None:
    for key in keys:
        if getattr(spec, key) is not None:
            raise SpecError(
                ("problem", key), f"This key does not apply to the kind {spec.kind!r}; remove it."
            )


def _graph(
    spec: GraphProblem, inputs: Inputs, seed: int
) -> tuple[Ints, Ints, Floats | None, list[str] | None]:
    """Tails, heads, weights, and the file's name for each node."""
    if [spec.file, spec.nodes, spec.tail].count(None) != 2 or (spec.tail is None) != (spec.head is None):
        raise SpecError(
            _PROBLEM, "Give the graph in one way: as a file, as tail and head, or as a number of nodes."
        )
    if spec.nodes is not None:
        with at("problem", "nodes"):
            tail, head = social_graph(spec.nodes, spec.links or 3, seed)
        return tail, head, np.random.default_rng(seed).uniform(1, 10, len(tail)), None
    _refuse(spec, "links")
    if spec.file is not None:
        with at("problem", "file"):
            network = inputs.network(spec.file)
        weights = network.weight if len(network.weight) else network.length_m
        return network.tail, network.head, weights, network.node_id.astype(str).tolist()
    if len(spec.tail or ()) != len(spec.head or ()):
        raise SpecError(("problem", "head"), "Give as many heads as tails.")
    with at("problem"):
        return indices(spec.tail or [], "tail", 10**7), indices(spec.head or [], "head", 10**7), None, None


def _ends(
    spec: GraphProblem, tail: Ints, head: Ints, names: list[str] | None, directed: bool, seed: int
) -> tuple[int, int]:
    """The given ends, or a random pair that a path joins, from the largest connected part if there is one."""
    if spec.source is not None and spec.target is not None:
        return _node(spec.source, names, "source"), _node(spec.target, names, "target")
    if spec.source is not None or spec.target is not None:
        raise InputError("Give both source and target, or neither for a random pair.")
    if not (tail != head).any():
        raise InputError("No edge of this graph joins two nodes.")
    n_nodes, rng = int(max(tail.max(), head.max())) + 1, np.random.default_rng([seed, 1])
    part = connected_components(adjacency(n_nodes, tail, head), directed, "strong")[1]
    members = np.flatnonzero(part == np.bincount(part).argmax())
    if len(members) > 1:
        source, target = rng.choice(members, 2, replace=False)
    else:
        source = rng.choice(tail[tail != head])
        target = rng.choice(np.setdiff1d(np.flatnonzero(reachable(n_nodes, tail, head, source)), source))
    return int(source), int(target)


def _node(node: int | str, names: list[str] | None, key: str) -> int:
    if names is None and isinstance(node, int):
        return node
    if names is None or str(node) not in names:
        raise SpecError(("problem", key), f"The graph has no node {node!r}; name one as the graph does.")
    return names.index(str(node))
