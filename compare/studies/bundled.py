"""The bundled studies: ordinary study files."""

import tomllib
from pathlib import Path

DEFAULT = (
    "line",
    "gaussian-basis",
    "gp-rbf",
    "polynomial-9",
    "linear-as-gp",
    "co2",
    "unknown-noise",
    "inducing-points",
    "hilbert",
)
"""What ``conjugacy report`` runs unless told otherwise: the regressions with fixed hyperparameters."""


def path(name: str) -> Path:
    """The file of the study with this name."""
    return Path(__file__).with_name(f"{name}.toml")


def names() -> list[str]:
    """Every study's name, the default ones first."""
    return [*DEFAULT, *sorted({file.stem for file in Path(__file__).parent.glob("*.toml")} - set(DEFAULT))]


def title(name: str) -> str:
    """A study's title, read without loading its model."""
    return str(tomllib.loads(path(name).read_text(encoding="utf-8"))["title"])
