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
"""These share compiled models. Each of the others compiles its own, which takes some seconds."""


def path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.toml")


def names() -> list[str]:
    return [*DEFAULT, *sorted({file.stem for file in Path(__file__).parent.glob("*.toml")} - set(DEFAULT))]


def title(name: str) -> str:
    return str(tomllib.loads(path(name).read_text(encoding="utf-8"))["title"])
