from ceta_nb.compat.paths import forwarding

__getattr__ = forwarding(__name__)  # this was a module in release 0.1
