"""The parts of tools/stage_docs.py."""
