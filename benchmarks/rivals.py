"""scikit-learn's rivals on the GP benchmark. They are heavy, so install GPy and tinygp by hand to run this."""

import GPy
import jax
import numpy as np
import tinygp
from speed_exact import curve, our_gp, their_gp
from timing import side_by_side

jax.config.update("jax_enable_x64", True)


def by_gpy(x, y, at):
    mean, variance = GPy.models.GPRegression(x, y[:, None], GPy.kern.Matern52(3), noise_var=0.04).predict_noiseless(at)
    return mean[:, 0], np.sqrt(variance[:, 0])


@jax.jit
def by_tinygp(x, y, at):
    kernel = tinygp.kernels.Matern52(distance=tinygp.kernels.distance.L2Distance())
    mean, variance = tinygp.GaussianProcess(kernel, x, diag=0.04).predict(y, at, return_var=True)
    return mean, variance**0.5


if __name__ == "__main__":
    print("| n | Ours | scikit-learn | GPy | tinygp, compiled | Ratio to the fastest |\n|--:|--:|--:|--:|--:|--:|")
    for count in (100, 1000, 4000):
        data = curve(count)
        works = [lambda side=side, data=data: np.array(side(*data)) for side in (our_gp, their_gp, by_gpy, by_tinygp)]
        times, answers = side_by_side(*works)
        np.testing.assert_allclose(answers[1:], [answers[0]] * 3, atol=1e-5)
        print(f"| {count:,} | {' | '.join(f'{time:.3g} s' for time in times)} | {min(times[1:]) / times[0]:.2g}× |")
