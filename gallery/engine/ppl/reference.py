"""The PyMC side: compile a model, and sample it with nutpie."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import nutpie
import pymc as pm

from bayes_gallery.data.errors import InputError
from bayes_gallery.engine.ppl.compiling import for_nutpie
from bayes_gallery.engine.ppl.evaluation import quietly
from bayes_gallery.engine.ppl.graphs import Graphs
from bayes_gallery.inference.sampling import Estimate, Sampling

STATISTICS = ("diverging", "n_steps", "step_size", "energy", "logp")


class Reference(Graphs):
    """A PyMC model that can be sampled."""

    @cached_property
    def compiled(self) -> Any:
        return for_nutpie(self)

    def sample(self, sampling: Sampling, **options: Any) -> Estimate:
        """NUTS by nutpie; or, for a model with discrete variables, the steps that PyMC chooses."""
        seed, thin, chains = int(sampling.rng.integers(2**63)), sampling.thin or 1, len(sampling.rngs)
        settings = {"draws": sampling.draws * thin, "tune": sampling.tune_or(600), "chains": chains}
        if self.model.discrete_value_vars:
            with quietly():
                trace = pm.sample(
                    **settings,
                    model=self.model,
                    cores=1,
                    random_seed=seed,
                    progressbar=False,
                    compute_convergence_checks=False,
                )
            if (trace.posterior.sizes["chain"], trace.posterior.sizes["draw"]) != (chains, settings["draws"]):
                raise KeyboardInterrupt  # which PyMC caught
        else:
            settings["tune"] = max(settings["tune"], 1)
            trace = self._nutpie(sampling, seed=seed, **settings, **options)
        values = {variable.name: trace.posterior[variable.name].values[:, ::thin] for variable in self.variables}
        statistics = trace.sample_stats
        stats = {
            name: statistics[name].values[:, ::thin]
            for name in STATISTICS
            if name in statistics and statistics[name].ndim == 2
        }
        if "diverging" in statistics:
            stats["diverging"] = statistics["diverging"].values.reshape(chains, sampling.draws, -1).any(axis=2)
        return Estimate(values, stats)

    def _nutpie(self, sampling: Sampling, starts: Any = None, **settings: Any) -> Any:
        """If `starts` holds positions, each chain begins at one of them, chosen by its seed."""
        done, compiled = [0.0], self.compiled
        if starts is not None:
            compiled = replace(compiled, initial_point_func=lambda seed: starts[seed % len(starts)].copy())

        def progress(chains: Sequence[Any]) -> None:
            done[0] = sum(chain.finished_draws for chain in chains) / sum(chain.total_draws for chain in chains)

        running = quietly()(nutpie.sample)(
            compiled,
            **settings,
            cores=sampling.threads,
            target_accept=sampling.target_acceptance,
            save_warmup=False,
            progress_bar=False,
            progress_callback=progress,
            blocking=False,  # when it blocks, Ctrl-C returns a partial trace as if it were whole
        )
        try:
            while True:
                try:
                    running._sampler.wait(0.2)  # out of turn; the public `wait` also builds the trace, which needs one
                    return quietly()(running.wait)()
                except TimeoutError:
                    sampling.report(done[0])
        except RuntimeError as error:
            raise InputError(f"PyMC could not sample this model: {' '.join(str(error).split())[:300]}") from None
        except BaseException as error:
            if type(error).__name__ == "PanicException":  # from Rust: it is no Exception, and cannot be imported
                raise RuntimeError(f"nutpie crashed: {error}") from error
            running.cancel()
            raise
