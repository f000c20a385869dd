"""The seeded generator of the synthetic corpus in data/demo."""
