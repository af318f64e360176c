"""What holds for the whole source: its declared dependencies, and the documentation of its public names."""

import ast
import doctest
import importlib.metadata
import inspect
import re
import sys
import tomllib
from pathlib import Path

import pytest

import analytic
import compare
from compare import plots, teaching

ROOT = Path(__file__).parents[1]
PACKAGES = "analytic", "mcmc", "compare"
LOADED_BY_NAME = {"h5netcdf", "h5py"}  # xarray's engine for draws.nc.
ENTRY_POINTS = (
    "run",
    "check_posterior",
    "check_conditionals",
    "check_draws",
    "check_step",
    "check_calibration",
    "derive",
)


def normalised(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def imported_modules():
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_the_declared_dependencies_are_the_imported_ones():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {normalised(re.match(r"[\w.-]+", line)[0]) for line in project["dependencies"]}
    providers = importlib.metadata.packages_distributions()
    outside = (
        set(imported_modules())
        - set(sys.stdlib_module_names)
        - {*PACKAGES, "_typeshed", *project["optional-dependencies"]}
    )
    assert {normalised(providers[module][0]) for module in outside} | LOADED_BY_NAME == declared


def public_names():
    for module in (
        analytic,
        analytic.bases,
        analytic.kernels,
        analytic.pairs,
        analytic.priors,
        compare,
        plots,
        teaching,
    ):
        for name in module.__all__ if hasattr(module, "__all__") else vars(module):
            found = getattr(module, name)
            if name.startswith("_") or not callable(found) or not found.__module__.startswith(PACKAGES):
                continue
            if hasattr(module, "__all__") or found.__module__ == module.__name__:
                yield pytest.param(found, id=f"{module.__name__}.{name}")


def undocumented(found):
    """The arguments that the docstring does not list."""
    listed = re.findall(r"^([\w, *]+)(?: :.*)?\n    \S", inspect.getdoc(found) or "", re.MULTILINE)
    names = {name.strip(" *") for line in listed for name in line.split(",")}
    return [name for name in inspect.signature(found).parameters if name not in names | {"self", "cls"}]


@pytest.mark.parametrize("found", list(public_names()))
def test_a_public_name_documents_its_parameters(found):
    assert inspect.getdoc(found)
    if inspect.isfunction(found):
        assert not undocumented(found)
        assert "Returns\n" in found.__doc__ or inspect.signature(found).return_annotation is None
    elif inspect.isfunction(vars(found).get("__init__")) and not inspect.isabstract(found):
        assert found is compare.Check or not undocumented(found)


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_an_entry_point_has_an_example(name):
    assert doctest.DocTestParser().get_examples(getattr(compare, name).__doc__)
