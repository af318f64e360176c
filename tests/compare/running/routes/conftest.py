import pytest

from compare.running.routes import nuts, pairs


@pytest.fixture(autouse=True)
def without_nuts(monkeypatch):
    """Compiling is most of a run's time, and these tests are of the algebra, which must find faults unaided."""
    for module in (nuts, pairs):
        monkeypatch.setattr(module, "add_sampled", lambda *arguments, **keywords: None)
