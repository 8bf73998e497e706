"""Write docs/api.md from the package's own signatures and docstrings."""

import inspect
from importlib import import_module
from pathlib import Path

import fastetalon as fe

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
INTRODUCTION = """# API reference

Import a plain name from `fastetalon`, and a dotted one from its module:
`from fastetalon.plot import plot_model`. `help(NAME)` gives its parameters, array shapes and
errors. Estimators also have scikit-learn's `get_params` and `set_params`, and
`fastetalon.reference` has a numpy twin of each kernel. `python -m tools.api_page` writes this page.
"""
TOPICS = {
    "[Recognising](recognizer.md)": "Recognizer Match load NotFittedError",
    "[Images](images.md)": "read_image load_folder",
    "[Distances](distances.md)": "pairwise_distances nearest in_spheres",
    "[Moments](moments.md)": "zernike_moments pseudo_zernike_moments zernike_indices "
    "pseudo_zernike_indices zernike_radial pseudo_zernike_radial reconstruct measure",
    "[The circular grid](circular-grid.md)": "circular_grid grid.refined_subdivisions normalize",
    "[Features](features.md)": "EdgeFeatures PixelFeatures ZernikeFeatures PseudoZernikeFeatures "
    "PlateFeatures choose_order",
    "[Classifiers](classifiers.md)": "NearestEtalon SplittingEtalons KNearestNeighbors LVQ MLP "
    "plot.plot_model",
    "[Evaluating and drawing](command-line.md#evaluate)": "evaluation.evaluate "
    "evaluation.cross_validate evaluation.time_stages drawing.annotate drawing.confusion_picture",
    "[Sample shapes](datasets.md)": "datasets.aircraft datasets.views datasets.render "
    "datasets.noise_share scenes.parts scenes.gear scenes.belt",
    "[Embedding](embedding.md)": "set_threads get_threads warmup",
}


def row(name: str) -> str:
    """Return a table row with the name's signature, its summary and any methods."""
    module, _, attribute = f"fastetalon.{name}".rpartition(".")
    target = getattr(import_module(module), attribute)
    summary = inspect.getdoc(target).splitlines()[0]
    if isinstance(target, type) and issubclass(target, Exception | tuple):
        return f"| `{name}` | {summary} |"
    parameters = inspect.signature(target).parameters.values()
    call = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    if isinstance(target, type):
        methods = [method for method, _ in inspect.getmembers(target, inspect.isfunction)]
        own = [f"`{m}`" for m in methods if not m.startswith("_") and not m.endswith("_params")]
        summary += f" Methods: {', '.join(own)}."
    return f"| `{name}{call}` | {summary} |"


def page() -> str:
    """Return the page, or raise KeyError if a public name belongs to no topic."""
    if missing := set(fe.__all__) - set(" ".join(TOPICS.values()).split()):
        raise KeyError(f"give {missing} a topic")
    lines = [INTRODUCTION]
    for topic, names in TOPICS.items():
        lines += [f"## {topic}\n", "| Name | Purpose |", "|---|---|", *map(row, names.split()), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
