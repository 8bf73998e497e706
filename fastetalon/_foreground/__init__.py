"""The foreground stage: images of any kind in, silhouettes out.

A drawing, clean or with inverted pixels, takes one kernel. What that kernel finds to be a
photograph goes through `segmentation` first.
"""

from fastetalon._foreground.batches import all_silhouettes, map_regions, map_silhouettes
from fastetalon._foreground.extraction import of_coverages, silhouette
from fastetalon._foreground.pictures import as_bytes, check_polarity

__all__ = [
    "all_silhouettes",
    "as_bytes",
    "check_polarity",
    "map_regions",
    "map_silhouettes",
    "of_coverages",
    "silhouette",
]
