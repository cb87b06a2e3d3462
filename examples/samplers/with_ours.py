"""Our own samplers, called as anyone would call them."""

import warnings

import bayes_gallery as bg


def sampler(target, rng, draws, method="nuts"):
    def both(x):
        return target.log_density(x), target.gradient(x)

    density = target.log_density if method in ("slice", "metropolis") else both
    with warnings.catch_warnings(action="ignore", category=bg.ConvergenceWarning):
        fit = bg.sample(
            density, [target.start(rng) for _ in range(4)], method, draws=draws, seed=int(rng.integers(2**32))
        )
    return {"x": fit.posterior["x"], "diverging": fit.sample_stats["diverging"]}
