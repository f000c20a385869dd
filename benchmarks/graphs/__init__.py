"""How well a graph resolves names, and what it costs to add to one."""
