import gc
import json
import os
import pickle
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

# Tests run side by side, and their matrices are small.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# As the product does for its own graphs: a stack trace for each variable is slow.
os.environ["PYTENSOR_FLAGS"] = "traceback__limit=0," + os.environ.get("PYTENSOR_FLAGS", "")

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from analytic import GaussianProcess, LinearModel, bases
from compare.claims.families.table import FAMILIES
from compare.cli import main
from compare.studies.plain_data import from_data

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=15, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(200_000)  # As the command does.

TESTS = Path(__file__).parent


@pytest.fixture(autouse=True)
def _own_families():
    """A family that one test adds is gone for the next."""
    before = list(FAMILIES)
    yield
    FAMILIES[:] = before


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def outside_cases():
    folder = TESTS.parent.parent / "shared" / "cases"
    if not folder.is_dir():
        pytest.skip("needs the NIST and posteriordb reference data in ../shared/cases")
    return folder


@pytest.fixture(params=sorted((TESTS / "cases" / "hard-inputs").glob("*.json")), ids=lambda path: path.stem)
def hard_input(request):
    """A model, the keywords that condition it, and the case with its 100-digit answers."""
    case = json.loads(request.param.read_text())
    form = case.get("pass_as", {})
    x, y = (np.array(case[name], dtype=form.get("dtype", float)) for name in "xy")
    per_row = isinstance(case["noise_sd"], list)
    noise_sd = 1.0 if per_row else case["noise_sd"]
    if case["model"] == "gp":
        kernel = from_data({"type": case["kernel"].pop("name"), **case["kernel"]})
        model = GaussianProcess(kernel=kernel, noise_sd=noise_sd)
    else:
        model = LinearModel(basis=bases.Identity(intercept=False), prior_sd=case["prior_sd"], noise_sd=noise_sd)
    data = {"x": x, "y": y[:, None] if "y_shape" in form else y, "noise_sd": case["noise_sd"] if per_row else None}
    return model, data, case


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs the command in this process, and returns its status, output and errors."""
    # A second process takes seconds to start, and test_publishing.py covers it. What it is sent must still pickle.
    here = SimpleNamespace(run=lambda task: pickle.loads(pickle.dumps(task))())
    monkeypatch.setattr("compare.cli.publishing.SecondProcess", lambda: nullcontext(here))

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    return run


@pytest.fixture
def fit(command):
    """The record of `conjugacy fit`."""

    def record(*arguments):
        result = command("fit", *arguments, "--json")
        assert result.status == 0, result.err
        return json.loads(result.out)

    return record


@pytest.fixture
def curve(rng):
    x = rng.uniform(0, 1, 15)
    return x, np.sin(6 * x) + rng.normal(0, 0.2, 15)


@pytest.fixture
def dask_client():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client
