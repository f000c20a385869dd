"""Relation extraction from noisy, distantly supervised labels."""

import lazy_loader

__version__ = "0.1.0"

# The public names are those of __init__.pyi. Each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
