"""Speed and accuracy runs. Start each from the root, as `python -m benchmarks.NAME`."""
