"""One engine for all distances: a metric, a tile layout and a reduction make a kernel.

A table is rows of *words*: floats, or bytes and bits packed into integers (`encodings`). The engine
(`sweep`) takes two tables. The *items* of one lie side by side in the lanes of a vector, and the
*rows* of the other pass by. A `Metric` (`metrics`, `integers`) adds one word of each pair to its
sum, `tiles` keeps those sums in registers and turns them into *scores*, and a reduction
(`reductions`) stores them, compares them with radii, or keeps the k smallest. A score is a distance
before its root or division, which most pairs never need.

Every metric is symmetric and the order of a pair's sum depends on the number of columns alone. So
X and Y may swap roles, and be cut into any blocks, without changing one bit of a distance.
"""
