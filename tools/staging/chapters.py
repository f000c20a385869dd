"""Where each module is in "How it works"."""

# The chapters, lowest layer first, with the modules and packages in each.
# An unlisted package gets a chapter of its own, and an unlisted module joins "models".
CHAPTERS = {
    "foundations": ("Errors and the system", "errors system"),
    "config": ("Settings and registries", "config"),
    "data": ("Data", "doc data"),
    "formats": ("Data formats", "data.formats"),
    "readers": ("Reading documents", "data.formats.readers"),
    "knowledge": ("Reading facts", "data.formats.knowledge"),
    "annotated": ("Reading annotated files", "data.formats.annotated"),
    "datasets": ("Data sets", "data.datasets"),
    "entities": ("Entities", "entities"),
    "evaluation": ("Evaluation and theory", "evaluation theory"),
    "networks": ("Networks", "networks"),
    "encoders": ("Encoders", "networks.encoders"),
    "scorers": ("Scorers", "scorers"),
    "language": ("Language models", "scorers.language"),
    "training": ("Training", "training"),
    "annotators": ("Annotators", "annotators"),
    "methods/index": (
        "Methods",
        "methods.job methods.rows methods.base methods.recipes methods.running "
        "methods.preparing methods.adapting",
    ),  # then one page a method
    "methods/joint": ("Entities and relations together", "methods.joint"),
    "methods/teaching": ("The teacher", "methods.teaching"),
    "graph": ("Graphs", "graph"),
    "store": ("The graph's store", "graph.store"),
    "models": ("Models", ""),
    "workflows": ("Workflows", "workflows"),
    "building": ("Building a graph", "workflows.build workflows.building"),
    "comparisons": ("Comparisons", "workflows.comparisons"),
    "scaling": ("Large collections", "workflows.scaling"),
    "plots": ("Plots", "plots"),
    "widgets": ("Widgets", "widgets"),
    "cli": ("Command line", "cli"),
}


def chapter_of(module: str) -> str:
    homes = {name: chapter for chapter, (_, names) in CHAPTERS.items() for name in names.split()}
    parts = module.split(".")
    for size in range(len(parts), 0, -1):
        if home := homes.get(".".join(parts[:size])):
            return home
    if parts[0] == "methods":
        return "methods/" + "-".join(parts[1:])
    return parts[0] if len(parts) > 1 else "models"


def anchor(*names: str) -> str:
    return "-".join(["ceta_nb", *names]).replace(".", "-")
