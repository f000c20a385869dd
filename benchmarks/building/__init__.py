"""How well `build` does from raw text."""
