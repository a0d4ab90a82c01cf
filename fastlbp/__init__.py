"""Fast texture features on ordinary CPUs. Each name is imported when it is first used."""

import lazy_loader

__version__ = "0.3.0"
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    # Kept, because a second look-up would cost as much as coding a small image.
    globals()[name] = value = _load(name)
    return value
