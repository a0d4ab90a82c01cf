import pytest

from fastlbp.parts import layers


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(layers, "BLOCK_BYTES", 3000)
