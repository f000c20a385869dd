"""Speed and memory, against OpenNRE and at scale. `python -m benchmarks.speed` runs it all."""
