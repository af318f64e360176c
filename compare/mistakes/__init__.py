"""A catalogue of planted mistakes. Each comes with its mended twin, which must pass."""

from compare.mistakes import errata, pairs, regression, samplers
from compare.mistakes.case import Mistake

MISTAKES: dict[str, Mistake] = {
    mistake.name: mistake
    for module in (regression, pairs, errata, samplers)
    for mistake in vars(module).values()
    if isinstance(mistake, Mistake)
}
