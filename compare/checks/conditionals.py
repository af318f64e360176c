"""The check of a full conditional: the identity in its own variables, at many settings of the others."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from analytic.inputs import EPSILON, Array, InputError
from compare.checks.blocks import Block, InvalidParameters, Update
from compare.checks.gaps import Probe
from compare.checks.identity import check_identity, probe
from compare.checks.outcome import Culprit, Outcome, Status
from compare.checks.settings import Setting
from compare.claims.claim import Values
from compare.densities.log_density import LogDensity, View
from compare.densities.values import count_points, described

_METHOD = (
    "A full conditional is the distribution of some variables given all the others. It is right if the model's log "
    "density less its own does not change with those variables, whatever the others are. It needs no sampling."
)
_TRIALS = 48  # Shared among a block's separate draws, but each gets two at least.
_THOROUGH = 8  # How many of a block's separate draws also get their bounds and far tails probed.


@dataclass(frozen=True)
class Failure:
    """Where a conditional failed."""

    probed: Probe
    view: View
    point: Values
    position: tuple[int, ...]


def check_block(
    density: LogDensity, block: Block, settings: Sequence[Setting], rng: np.random.Generator
) -> tuple[Outcome, Failure | None]:
    """Test one conditional, up to its first failure.

    Raises
    ------
    InputError
        If at a likely setting its function raises, or returns something that is no claim about its variables.
    """
    passes: dict[tuple[int, ...], list[Outcome]] = {}
    doubts: dict[tuple[int, ...], Outcome] = {}
    for position, setting, is_quick in _trials(density, block, settings):
        passes.setdefault(position, [])
        try:
            update = _update(density, block, setting, position)
        except InvalidParameters:
            summary = f"{_given(block, setting.point)} its parameters are invalid, such as a negative scale or NaN."
            return _outcome(block, Status.FAILED, summary, culprit=Culprit(labels=(block.label,))), None
        if update is None:
            continue
        probed = probe(update.density, update.claim, rng, quick=is_quick)
        (outcome,) = check_identity(probed)
        if outcome.status is Status.FAILED:
            which = f"For {probed.claim.labels(block.names[0])[0]}: " if position else ""
            failed = replace(outcome, name=_name(block), summary=which + outcome.summary, method=_METHOD)
            return failed, Failure(probed, update.density, setting.point, position)
        if outcome.status is Status.PASSED:
            passes[position].append(outcome)
        elif setting.is_likely:
            doubts[position] = outcome
    if doubts:
        return _outcome(block, Status.INCONCLUSIVE, next(iter(doubts.values())).summary), None
    return _passed(block, list(passes.values())), None


def _trials(
    density: LogDensity, block: Block, settings: Sequence[Setting]
) -> Iterator[tuple[tuple[int, ...], Setting, bool]]:
    """Each separate draw at some settings, of which the first is a typical one."""
    with _blamed(block, settings[0].point):
        positions = block.positions(density, settings[0].point)
    each = min(len(settings), max(2, _TRIALS // len(positions)))
    likely = [setting for setting in settings if setting.is_likely]
    stride = -(-len(positions) // _THOROUGH)
    for number, position in enumerate(positions):
        yield position, likely[number % len(likely)], number % stride > 0
        for step in range(1, each):
            yield position, settings[(number + step * len(settings) // each) % len(settings)], True


def _update(density: LogDensity, block: Block, setting: Setting, position: tuple[int, ...]) -> Update | None:
    """``None`` if the conditional breaks down at a setting where no sampler would come, as by overflow."""
    try:
        with _blamed(block, setting.point):
            return block.update(density, setting.point, position)
    except InputError:
        if setting.is_likely:
            raise
        return None


@contextmanager
def _blamed(block: Block, point: Values) -> Iterator[None]:
    try:
        yield
    except InvalidParameters:
        raise
    except InputError as error:
        raise InputError(f'The conditional of "{block.label}": {error}') from None
    except Exception as error:  # It is the user's function.
        raise InputError(
            f'{_given(block, point)} the conditional of "{block.label}" raised {type(error).__name__}: {error}'
        ) from error


def _passed(block: Block, passes: Sequence[Sequence[Outcome]]) -> Outcome:
    outcomes = [outcome for each in passes for outcome in each]
    measures = {
        "settings": min(map(len, passes)),
        "points": sum(outcome.measures["points"] for outcome in outcomes),
        "gap_sd": max(outcome.measures["gap_sd"] for outcome in outcomes),
        "resolution": max(min(outcome.measures["resolution"] for outcome in each) for each in passes),
    }
    draws = f" for each of its {len(passes):,} draws" if len(passes) > 1 else ""
    summary = (
        f"The log densities differ by a constant, to {max(measures['gap_sd'], EPSILON):.0e}, "
        f"at {measures['settings']} settings of the other variables{draws}."
    )
    return replace(_outcome(block, Status.PASSED, summary), measures=measures)


def omitted_variables(density: LogDensity, block: Block, failure: Failure, settings: Sequence[Setting]) -> list[str]:
    """The variables that change the model's conditional, and that the claimed one does not take."""
    probed, omitted = failure.probed, []
    points, own = failure.view.expanded(probed.points), block.entries(density, failure.position)

    def depends_on(name: str, other: Array) -> bool:
        changed = np.repeat(other, count_points(points), axis=0)
        if name in own:
            changed[:, own[name]] = points[name][:, own[name]]
        joint = density.log_joint(points | {name: changed})
        return bool(np.isfinite(probed.gaps(joint, probed.terms.joint)[0])) and not probed.fits(joint)

    for name in density.variables:
        if name not in block.arguments and any(depends_on(name, setting.point[name]) for setting in settings):
            omitted.append(f"the rest of {name}" if name in own else name)
    return omitted


def _given(block: Block, point: Values) -> str:
    return f"Given {described({name: point[name] for name in block.arguments})}," if block.arguments else "As given,"


def _name(block: Block) -> str:
    return f"Conditional of {block.label}"


def _outcome(block: Block, status: Status, summary: str, culprit: Culprit | None = None) -> Outcome:
    return Outcome(name=_name(block), status=status, summary=summary, method=_METHOD, culprit=culprit)
