"""Effective draws per CPU second: the default samplers, and our general NUTS, against nutpie and NumPyro."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from measuring import Row, against, blobs, cpu_time, regression

import bayes_gallery as bg
from bayes_gallery.agreement import gates
from bayes_gallery.agreement.quantities import flatten
from bayes_gallery.catalogue import find
from bayes_gallery.data.problem import Problem, Values
from bayes_gallery.data.wording import rough
from bayes_gallery.engine.ppl.evaluation import quietly
from bayes_gallery.engine.ppl.reference import Reference
from bayes_gallery.inference.sampling import Sampling
from bayes_gallery.topic import Topic

CHAINS = 2


def smallest_ess(values: Values) -> float:
    """If the chains found different modes, each is given credit for its own."""
    run = flatten(values)
    run = run.select(np.ptp(run.draws, axis=(1, 2)) > 0)
    health = gates.check(run)
    if health.rhat.max() < 1.1:
        return health.ess
    return float(sum(gates.diagnostics(run.draws[:, [chain]])[1:].min() for chain in range(CHAINS)))


def peer_ess(topic: Topic, problem: Problem, values: Values) -> float:
    return smallest_ess(
        topic.reported(problem, topic.labels.align([values], problem.dims)[0] if topic.labels else values)
    )


def numpyro_run(reference: Reference, starts: np.ndarray, draws: int, tune: int) -> tuple[float, Values]:
    """NumPyro's NUTS on PyMC's graph in JAX, compiled ahead of the clock, and started in the posterior."""
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    import jax
    import numpyro
    from pymc.sampling.jax import get_jaxified_graph

    numpyro.enable_x64()
    with quietly():
        vector, graphs = reference.of_position([reference.model.logp()])
        log_density = get_jaxified_graph([vector], graphs)
    kernel = numpyro.infer.NUTS(potential_fn=lambda position: -log_density(position)[0])

    def chain(key: Any, start: Any) -> Any:
        def step(state: Any, _: None) -> tuple[Any, Any]:
            return (state := kernel.sample(state, (), {})), state.z

        return jax.lax.scan(step, kernel.init(key, tune, start, (), {}), length=tune + draws)[1][tune:]

    keys = jax.random.split(jax.random.PRNGKey(0), CHAINS)
    compiled = jax.jit(chain).lower(keys[0], starts[0]).compile()
    seconds, positions = cpu_time(lambda: np.array([compiled(*pair) for pair in zip(keys, starts, strict=True)]))
    return seconds, reference.values(positions)


def peers(topic: Topic, problem: Problem, draws: int) -> dict[str, float]:
    reference, speeds, tune = Reference(topic.model(problem)), {}, min(400, draws // 2)
    _ = reference.compiled
    for name, adaptation in (("nutpie", "diag"), ("nutpie, low rank", "low_rank")):
        sampling = Sampling.seeded(1, CHAINS, draws=draws, tune=tune)
        seconds, estimate = cpu_time(lambda s=sampling, a=adaptation: reference.sample(s, adaptation=a))
        speeds[name] = peer_ess(topic, problem, estimate.values) / seconds
    starts = reference.positions({name: array[:, -1] for name, array in estimate.values.items()})
    seconds, values = numpyro_run(reference, starts, draws, tune)
    return speeds | {"NumPyro": peer_ess(topic, problem, values) / seconds}


def ours(topic: str, options: dict[str, Any], draws: int, method: str | None = None) -> tuple[float, float]:
    """Through `bg.fit` as a whole, and in the sampler alone. An earlier call has compiled it."""
    options = options | {"method": method, "chains": CHAINS, "threads": 1, "seed": 1, "draws": draws}
    first, _ = cpu_time(lambda: bg.fit(topic, **options))
    seconds, fit = cpu_time(lambda: bg.fit(topic, **options), repeats=3 if first < 1 else 1)
    ess = smallest_ess({name: array.values for name, array in fit.posterior.items()})
    return ess / seconds, ess / fit.attrs["cpu_seconds"]


def measure(name: str, label: str, options: dict[str, Any], draws: int, target: float | None) -> Row:
    topic = find(name)
    speeds = peers(topic, topic.load(**options), draws)
    best, (whole, alone) = max(speeds, key=speeds.__getitem__), ours(name, options, draws)
    nutpie = max(speeds["nutpie"], speeds["nutpie, low rank"])
    return {
        "problem": f"{name}, {label}",
        "draws": f"{CHAINS * draws:,}",
        "ours": rough(whole),
        "best peer": f"{rough(speeds[best])} ({best})",
        **against(whole / speeds[best], target),
        "sampler alone ÷ nutpie": rough(alone / nutpie),
        "our NUTS ÷ nutpie": f"{ours(name, options, draws, 'nuts')[0] / nutpie:.1f}" if "nuts" in topic.methods else "",
    }


def core() -> Iterator[Row]:
    yield measure("linear", "Olympic 100 m", {}, 50_000, None)
    yield measure("logistic", "wells", {}, 8_000, 50)
    yield measure("poisson", "doctors", {}, 50_000, None)
    yield measure("mixture", "Old Faithful", {}, 8_000, 25)
    yield measure("lda", "30 documents × 60 words", {}, 5_120, 25)


def regressions() -> Iterator[Row]:
    for name in ("linear", "logistic", "poisson"):
        for rows, predictors, draws, target in [
            (500, 3, 20_000, 50),
            (5_000, 10, 2_000, 50),
            (100_000, 25, 250, 50),
            (40, 3, 20_000, None),
            (1_000, 100, 1_000, None),
        ]:
            yield measure(name, f"{rows:,} × {predictors}", regression(name, rows, predictors), draws, target)


def mixtures() -> Iterator[Row]:
    for rows, features, components, draws in [(500, 1, 2, 4_000), (600, 4, 4, 1_000), (1_000, 10, 8, 200)]:
        yield measure(
            "mixture", f"{rows} × {features}, {components} components", blobs(rows, features, components), draws, 25
        )
