"""Relation extraction from noisy, distantly supervised labels."""

import sys

import lazy_loader

from .compat.paths import OldPaths, forwarding

__version__ = "0.1.0"

# The public names are those of __init__.pyi. Each loads on first use.
_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = forwarding(__name__, _public)
sys.meta_path.append(OldPaths())
