"""Find the objects of a picture that is not a clean silhouette.

The method has four steps, the same for a camera frame and for a small noisy shape:

1. On a reduced picture, join the cells without an edge into patches. The patch that holds the
   border is background, and so is every patch that continues it. Light is smooth and objects
   have edges, so this holds for objects of any size.
2. Interpolate the background under the objects, and take each pixel's contrast with it.
3. Whatever stands out from the background's own clutter is a candidate. Each candidate gets its
   own scale from contrast to coverage, which puts its edge at half its contrast.
4. The connected pieces of that coverage are the objects.
"""

from fastetalon.segmentation.foreground import unframed
from fastetalon.segmentation.holes import plate_holes
from fastetalon.segmentation.objects import Regions, from_labels, isolate, separate

__all__ = ["Regions", "from_labels", "isolate", "plate_holes", "separate", "unframed"]
