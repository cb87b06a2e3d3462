"""BlackJAX's NUTS, after its window adaptation."""

import blackjax
from blackjax.util import run_inference_algorithm
from in_jax import key_from, log_density_of


def sampler(target, rng, draws):
    density = log_density_of(target)
    (state, tuned), _ = blackjax.window_adaptation(blackjax.nuts, density).run(key_from(rng), target.start(rng), 500)
    _, (states, facts) = run_inference_algorithm(
        key_from(rng), blackjax.nuts(density, **tuned), draws, initial_state=state
    )
    return {"x": states.position, "diverging": facts.is_divergent}
