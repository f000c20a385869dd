"""Figures in one style. Each `plot_` function takes an `ax`, and gives back the one it drew on."""

import lazy_loader

# The public names are those of __init__.pyi. Each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
