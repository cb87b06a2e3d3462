"""A target's log density as a function that JAX can compile, map and differentiate. It calls back into Python."""

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

jax.config.update("jax_enable_x64", True)


def log_density_of(target):
    def call(function, shape, x):
        def write(context, out, position):
            np.asarray(out)[...] = function(np.asarray(position))

        return buffer_callback(write, jax.ShapeDtypeStruct(shape, x.dtype), vmap_method="broadcast_all")(x)

    density = jax.custom_jvp(lambda x: call(target.log_density, (), x))
    density.defjvp(lambda x, dx: (density(x[0]), call(target.gradient, x[0].shape, x[0]) @ dx[0]))
    return density


def key_from(rng):
    return jax.random.PRNGKey(rng.integers(2**31))
