"""`check_step` and `check_sampler`, on right samplers and on the bugs that public ones have had."""

import json
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import bayes_gallery as bg

EXAMPLE = Path(__file__).parents[1] / "examples/samplers/metropolis.py"


def metropolis(target, x, rng, size=2.4):
    """On one position, or on rows of them."""
    proposal = x + size / target.dimension**0.5 * rng.standard_normal(x.shape)
    is_taken = -rng.standard_exponential(x.shape[:-1]) < target.log_density(proposal) - target.log_density(x)
    return np.where(is_taken[..., None], proposal, x)


def independent(target, rng, draws, shift=0.0, scale=1.0):
    return scale * rng.standard_normal((draws, target.dimension)) + shift * np.eye(target.dimension)[3]


def test_a_right_step_passes_and_is_called_slow_where_it_is():
    report = bg.check_step(metropolis, ["banana", "two-modes", "funnel", "box"], walkers=50)
    assert report
    assert list(report.table["finding"]) == ["right", "right, but slow", "right, but slow", "right"]
    assert (report.table["densities a step"] == 2).all()


@pytest.mark.parametrize(
    "step",
    [
        lambda target, x, rng: x,
        lambda target, x, rng: x + 1e-6 * rng.standard_normal(x.shape),
        lambda target, x, rng: np.column_stack([x[:, 0], rng.normal(x[:, 0] ** 2 / 2, 0.5)]),
    ],
    ids=["never", "hardly", "one coordinate"],
)
def test_a_step_that_does_not_move_does_not_pass(step):
    report = bg.check_step(step, "banana", walkers=50)
    assert (report.status, report.table["finding"].item()) == ("inconclusive", "hardly moves")


def slice_step(target, x, rng, is_wrong):
    """PyMC's put the right end of its first interval a whole width away, and stepped out from stale ends."""
    left, right = x.copy(), x.copy()
    for i in range(x.size):
        level, old = target.log_density(x) - rng.standard_exponential(), x[i]
        if not is_wrong:
            left, right = x.copy(), x.copy()
        left[i] = old - 2 * rng.random()
        right[i] = (old if is_wrong else left[i]) + 2
        while target.log_density(left) > level:
            left[i] -= 2
        while target.log_density(right) > level:
            right[i] += 2
        x[i] = rng.uniform(left[i], right[i])
        while not target.log_density(x) > level:
            (left if x[i] < old else right)[i] = x[i]
            x[i] = rng.uniform(left[i], right[i])
    return x


def leapfrog(target, x, v, size):
    x = x + size * (v := v + size / 2 * target.gradient(x))
    return x, v + size / 2 * target.gradient(x)


def nuts_step(target, x, rng, is_wrong):
    """Stan's tested a subtree for a U-turn against an end that was not its own."""
    path = [(x, rng.standard_normal(x.size))]

    def turned(first, last):
        return min((last[0] - first[0]) @ first[1], (last[0] - first[0]) @ last[1]) < 0

    def any_turn(part):
        half = len(part) // 2
        return half and (turned(part[0], part[-1]) or any_turn(part[:half]) or any_turn(part[half:]))

    while len(path) < 64:
        sign, new = rng.choice([-1, 1]), []
        for _ in path:
            new.append(leapfrog(target, *(new[-1] if new else path[-1 if sign > 0 else 0]), 0.5 * sign))
        whole = path + new if sign > 0 else new[::-1] + path
        if turned(whole[0], whole[-1]) if is_wrong and len(new) > 1 else any_turn(new[::sign]):
            break
        if turned((path := whole)[0], path[-1]):
            break
    log_weight = np.array([target.log_density(x) - v @ v / 2 for x, v in path])
    return path[np.argmax(log_weight + rng.gumbel(size=len(path)))][0]


def hmc_step(target, x, rng, is_wrong):
    """mici's rejected only where a comparison was true, and none is true of NaN."""
    y, w = leapfrog(target, x, v := rng.standard_normal(x.size), 0.7)
    loss = target.log_density(x) - v @ v / 2 - target.log_density(y) + w @ w / 2
    limit = rng.standard_exponential()
    return x if (loss > limit if is_wrong else not loss < limit) else y


def independence_step(target, x, rng, is_wrong):
    """JuliaBUGS's left the proposal's density out of the ratio."""
    y = 3 * rng.standard_normal(x.size)
    log_ratio = target.log_density(y) - target.log_density(x) + (0 if is_wrong else (y @ y - x @ x) / 18)
    return y if -rng.standard_exponential() < log_ratio else x


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "target"),
    [
        (slice_step, "correlated"),
        (nuts_step, "correlated"),
        (hmc_step, "half-normal"),
        (independence_step, "two-humps"),
    ],
)
def test_a_public_samplers_bug_is_caught_and_its_mend_passes(step, target):
    right, wrong = (bg.check_step(partial(step, is_wrong=is_wrong), target) for is_wrong in (False, True))
    assert right, right
    assert wrong.table["finding"].item() == "wrong", wrong


def test_a_step_that_leaves_the_support_is_wrong():
    verdict = bg.check_step(lambda target, x, rng: x + 0.01 * rng.standard_normal(x.shape), "box", walkers=50).verdicts[
        "box"
    ]
    assert verdict.status == "disagree"
    assert "−inf or NaN" in verdict.reason


@pytest.mark.slow
@pytest.mark.parametrize(("shift", "scale", "status"), [(0, 1, "agree"), (0.05, 1, "disagree"), (0, 0.95, "disagree")])
def test_small_faults_show_on_the_normal(shift, scale, status):
    def step(target, x, rng):
        centre = shift * np.eye(10)[3]
        return centre + 0.93 * (x - centre) + scale * (1 - 0.93**2) ** 0.5 * rng.standard_normal(x.shape)

    assert bg.check_step(step, "normal", walkers=50).status == status
    assert bg.check_sampler(partial(independent, shift=shift, scale=scale), "normal").status == status


@pytest.mark.slow
def test_chains_ensembles_and_weighted_draws():
    def ensemble(target, rng, draws):
        chain = [np.array([target.start(rng) for _ in range(16)])]
        chain += [chain[0]] * (500 + draws)
        for at in range(1, len(chain)):
            chain[at] = metropolis(target, chain[at - 1], rng)
        return np.stack(chain[-draws:], axis=1)

    def weighted(target, rng, draws, is_wrong=False):
        x = 2 * rng.standard_normal((draws, target.dimension))
        return {"x": x, "log_weight": target.log_density(x) + (0 if is_wrong else (x * x).sum(axis=1) / 8)}

    reports = [bg.check_sampler(each, "quartic") for each in (ensemble, weighted, partial(weighted, is_wrong=True))]
    assert [report.status for report in reports] == ["agree", "agree", "disagree"]
    row = reports[0].table.iloc[0]
    assert 0.02 < row["per density"] < 0.1
    assert np.isnan(row["per gradient"])
    assert 0.01 < row["our NUTS per gradient"] < 1


@pytest.mark.slow
def test_a_failure_on_one_target_is_reported_there_and_the_rest_go_on(tmp_path):
    def sampler(target, rng, draws):
        if target.name == "banana":
            raise KeyError("<b>")
        if target.name == "funnel":
            time.sleep(60)
        return independent(target, rng, draws) if target.name == "normal" else np.full((draws, 2), np.nan)

    report = bg.check_sampler(sampler, ["banana", "funnel", "ring", "normal"], seconds=2)
    assert list(report.table["finding"]) == ["failed", "out of time", "failed", "right"]
    line = sampler.__code__.co_firstlineno + 2
    assert report.verdicts["banana"].reason.startswith(f"test_checks.py, line {line}: KeyError")
    assert report.status == "inconclusive"
    assert "<b>" not in report.save(tmp_path).read_text(encoding="utf-8")
    assert json.loads((tmp_path / "result.json").read_text())["targets"]["ring"]["finding"] == "failed"


@pytest.mark.parametrize(
    ("check", "function", "clue"),
    [
        ("check_sampler", lambda target, rng, draws: None, "not None"),
        ("check_sampler", lambda target, rng, draws: np.zeros((2, draws)), "must return the shape"),
        ("check_sampler", lambda target, rng, draws: {"draws": 1}, "has 'x'"),
        ("check_sampler", lambda target, rng, draws: target.log_density([1, 2, 3]), "has the shape (2,)"),
        ("check_step", lambda target, x, rng: (x, True), "not tuple"),
        ("check_sampler", lambda target, rng, draws: np.full((draws, 2), np.nan), "NaN"),
    ],
)
def test_a_mistake_gets_one_line_with_its_place(check, function, clue):
    reason = getattr(bg, check)(function, "banana").verdicts["banana"].reason
    assert reason.startswith(f"test_checks.py, line {function.__code__.co_firstlineno}: ")
    assert clue in reason


@pytest.mark.parametrize(
    ("function", "options", "clue"),
    [
        (metropolis, {"targets": "banan"}, "no target 'banan'"),
        (metropolis, {"targets": []}, "empty"),
        (metropolis, {"seconds": 0}, "positive"),
        (lambda x: x, {}, "must take"),
        ("step", {}, "must be a function"),
    ],
)
def test_bad_input_is_refused(function, options, clue):
    with pytest.raises(bg.InputError, match=clue):
        bg.check_step(function, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rate", "slope", "clue"), [(1, -1, ""), (1.3, -1, "not from its density"), (1, 1, "finite differences")]
)
def test_a_users_target_is_checked_before_it_judges(rate, slope, clue):
    target = bg.ExactTarget(
        "exponential",
        1,
        lambda x: -x[0] if x[0] > 0 else -np.inf,
        lambda rng, count: rng.exponential(1 / rate, (count, 1)),
        lambda x: np.full(1, slope),
    )
    if clue:
        with pytest.raises(bg.InputError, match=clue):
            bg.check_step(metropolis, target, walkers=50)
    else:
        assert bg.check_step(metropolis, [target, "quartic"], walkers=50)


@pytest.mark.slow
def test_the_command_says_which_of_wrong_and_slow(command):
    done = command("check", EXAMPLE, "--targets", "quartic,scales")
    assert done.status == 3
    assert "The step is right on scales. So there the sampler is slow" in done.out
    assert "checks/metropolis-step/index.html" in Path("reports/index.html").read_text(encoding="utf-8")
    Path("empty.py").write_text("x = 1")
    assert command("check", "empty.py").status == 2


@pytest.mark.slow
def test_processes_and_a_cluster_give_the_local_result():
    from distributed import LocalCluster

    targets, step = (
        ["banana", "ring", "quartic", "laplace", "box"],
        partial(lambda target, x, rng: x * rng.choice([-1, 1])),
    )
    local = bg.check_step(step, targets, walkers=50, threads=1).to_dict()
    assert bg.check_step(step, targets, walkers=50, threads=2).to_dict() == local
    with LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None) as cluster:
        assert bg.check_step(step, targets, walkers=50, scheduler=cluster.scheduler_address).to_dict() == local


def target_draws(rng, count):
    return rng.choice([-1, 1], count) * rng.gamma(0.25, size=count) ** 0.25


def shares_its_randomness(target, x, rng):
    proposal = x + rng.standard_normal(x.shape[1])
    return np.where(
        (-rng.standard_exponential() < target.log_density(proposal) - target.log_density(x))[:, None], proposal, x
    )


@pytest.mark.parametrize(
    ("step", "finding"),
    [
        (lambda target, x, rng: np.tile(x[0], (len(x), 1)), "wrong"),
        (lambda target, x, rng: metropolis(target, rng.choice(x, len(x)), rng), "wrong"),
        (shares_its_randomness, "wrong"),
        (lambda target, x, rng: rng.permutation(x), "hardly moves"),
        (lambda target, x, rng: -x, "hardly moves"),
        (lambda target, x, rng: np.float32(np.column_stack([target_draws(rng, len(x)), x[:, 1]])), "hardly moves"),
    ],
)
@pytest.mark.slow
def test_an_ensemble_must_stay_independent_and_really_move(step, finding):
    assert bg.check_step(step, "quartic", walkers=40).table["finding"].item() == finding


@pytest.mark.slow
def test_resampled_draws_are_counted_for_what_they_are_worth():
    def resampler(target, rng, draws):
        x = 4 * rng.standard_normal((draws, 2))
        weight = np.exp(target.log_density(x) + (x * x).sum(axis=1) / 32)
        return rng.choice(x, draws, p=weight / weight.sum())

    assert bg.check_sampler(resampler, "quartic").table["per density"].item() < 0.1


@pytest.mark.slow
def test_a_step_is_not_blamed_for_a_target_that_cannot_be_verified():
    def step(target, x, rng):
        y = x + rng.choice([-1, 1], x.shape)
        return np.where(
            (-rng.standard_exponential(len(x)) < target.log_density(y) - target.log_density(x))[:, None], y, x
        )

    target = bg.ExactTarget(
        "geometric",
        1,
        lambda x: -x[0] if x[0] >= 1 and x[0] % 1 == 0 else -np.inf,
        lambda rng, n: rng.geometric(0.3, (n, 1)),
    )
    assert bg.check_step(step, target, walkers=50).table["finding"].item() == "target in doubt"
