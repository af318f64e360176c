"""Explaining a disagreement. A cause is named only if undoing it makes the failed check pass."""
