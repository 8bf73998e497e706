"""Neural plates on a circular grid as features."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastetalon._kernels import plates as kernels
from fastetalon._kernels.network import LANES, Floats
from fastetalon._options import flag, generator, whole_number
from fastetalon._runtime.arrays import padded
from fastetalon._silhouettes import Silhouettes
from fastetalon._state import State
from fastetalon.features._base import REACH, Features, Vectors, in_chunks, stacked
from fastetalon.grid import circular_grid, refined_subdivisions

MAX_RINGS, MAX_SECTORS, MAX_PLATES = 64, 360, 1024

_DISC_PIXELS = 32  # no cell is narrower than a pixel of a disc with this radius
_DRIVE = 1.0  # the neurons' mean input: where the sigmoid bends, so its sum is more than a mass
# Floors on the spreads, for examples that hardly differ.
_LEAST_SUM_SPREAD, _LEAST_OUTPUT_SPREAD = 1e-3, 1e-3


class Plates:
    """A grid, and the weights (cells, plates) of each plate's first neuron, ring after ring."""

    def __init__(self, sectors: int, subdivisions: tuple[int, ...], weights: Floats) -> None:
        self.sectors, self.subdivisions, self.weights = sectors, subdivisions, weights
        sector_of = np.concatenate([np.arange(sectors).repeat(parts) for parts in subdivisions])
        self._order = np.argsort(sector_of, kind="stable")
        self._by_sector = padded(weights[self._order], LANES)

    def cells(self, silhouettes: Silhouettes) -> NDArray[np.float64]:
        """Return the share of each shape that lies in each cell, shape (n, cells)."""
        images, centers, gyration = stacked(silhouettes)
        cells = circular_grid(
            images,
            len(self.subdivisions),
            self.sectors,
            subdivisions=self.subdivisions,
            center=centers,
            radius=REACH * gyration,
        )
        cells /= cells.sum(axis=1, keepdims=True)
        return cells

    def sums(self, cells: NDArray[np.float64]) -> Floats:
        """Return each neuron's weighted sum, shape (n, sectors, padded plates)."""
        out = np.empty((len(cells), self.sectors, self._by_sector.shape[1]), np.float32)
        twice = np.empty(2 * len(self._order), np.float32)
        kernels.neuron_sums(cells, self._order, self._by_sector, twice, out)
        return out

    def outputs(self, sums: Floats, gains: Floats, biases: Floats) -> NDArray[np.float64]:
        """Return each plate's output, shape (n, plates). The arguments are padded."""
        out = np.empty((len(sums), sums.shape[2]))
        kernels.plate_outputs(sums, gains, biases, out)
        return out[:, : self.weights.shape[1]]


class Calibration(NamedTuple):
    """For each plate: its neurons' gain and bias, and its output's mean and spread."""

    gains: Floats
    biases: Floats
    means: Floats
    spreads: Floats


class PlateFeatures(Features):
    """The outputs of neural plates, which a turn by a whole number of sectors does not change.

    A plate has a sigmoid neuron for each sector, all with the same random weights on the cells of
    a circular grid, but each turned one sector further. Its output is the sum of theirs. `fit`
    sets each plate's gain and bias so that it does not saturate, and standardises its output.

    Parameters
    ----------
    rings, sectors : int
        Up to 64 and 360.
    plates : int
        The number of features, up to 1024.
    refined : bool
        Whether to split the cells of the outer rings, so that all have about the same area.
    random_state : int, Generator or None
        Draws the weights.
    foreground : {"auto", "bright", "dark"}
        Which level is the shape.

    Attributes
    ----------
    subdivisions_ : tuple of int
        Into how many cells each ring's sectors are split.
    weights_ : ndarray, shape (cells, plates)
        Those of each plate's first neuron, in the order of `circular_grid`.
    gains_, biases_, means_, spreads_ : ndarray, shape (plates,)
        A neuron gives ``sigmoid(gain * sum + bias)``; a feature is ``(output - mean) / spread``.
    """

    _sees_mirror: ClassVar[bool] = True
    _item_ns: ClassVar[float] = 6000

    def __init__(
        self,
        *,
        rings: int = 8,
        sectors: int = 12,
        plates: int = 64,
        refined: bool = True,
        random_state: int | np.random.Generator | None = 0,
        foreground: str = "auto",
    ) -> None:
        self.rings = rings
        self.sectors = sectors
        self.plates = plates
        self.refined = refined
        self.random_state = random_state
        self.foreground = foreground

    def _period(self) -> float:
        return 360 / whole_number(self.sectors, "sectors", 1, MAX_SECTORS)

    def _learn(self, examples: Silhouettes) -> None:
        rings = whole_number(self.rings, "rings", 1, MAX_RINGS)
        sectors = whole_number(self.sectors, "sectors", 1, MAX_SECTORS)
        count = whole_number(self.plates, "plates", 1, MAX_PLATES)
        subdivisions = (1,) * rings
        if flag(self.refined, "refined"):
            subdivisions = refined_subdivisions(rings, sectors, _DISC_PIXELS)
        weights = generator(self.random_state).random((count, sectors * sum(subdivisions)))
        plates = Plates(sectors, subdivisions, np.ascontiguousarray(weights.T, np.float32))

        sums = in_chunks(lambda chunk: plates.sums(plates.cells(chunk)), examples, self._item_ns)
        gains = 1 / np.maximum(sums.std(axis=(0, 1), dtype=float), _LEAST_SUM_SPREAD)
        biases = _DRIVE - gains * sums.mean(axis=(0, 1), dtype=float)
        outputs = plates.outputs(sums, gains.astype(np.float32), biases.astype(np.float32))
        spreads = np.maximum(outputs.std(axis=0), _LEAST_OUTPUT_SPREAD * sectors)
        fitted = [gains[:count], biases[:count], outputs.mean(axis=0), spreads]
        self._adopt(plates, Calibration(*np.array(fitted, np.float32)))

    def _vectors(self, silhouettes: Silhouettes) -> Vectors:
        return self._of_cells(self._plates.cells(silhouettes))

    def _of_cells(self, cells: NDArray[np.float64]) -> Vectors:
        outputs = self._plates.outputs(self._plates.sums(cells), *self._drive)
        return np.divide(outputs - self.means_, self.spreads_, dtype=np.float32)

    def _adopt(self, plates: Plates, calibration: Calibration) -> None:
        self._plates, self._calibration = plates, calibration
        self._drive = padded(calibration.gains, LANES), padded(calibration.biases, LANES)
        self.subdivisions_, self.weights_ = plates.subdivisions, plates.weights
        self.gains_, self.biases_, self.means_, self.spreads_ = calibration
        self.n_features_out_ = len(self.gains_)

    def _state(self) -> dict[str, Any]:
        grid = {"sectors": self._plates.sectors, "subdivisions": np.array(self.subdivisions_)}
        return {**grid, "weights": self.weights_, **self._calibration._asdict()}

    def _restore(self, state: State) -> None:
        sectors = whole_number(state.value("sectors", int), "sectors", 1, MAX_SECTORS)
        parts = state.array("subdivisions", np.int64, ("rings",), low=1, high=2 * MAX_RINGS)
        whole_number(len(parts), "rings", 1, MAX_RINGS)
        shape = sectors * int(parts.sum()), "plates"
        weights = state.array("weights", np.float32, shape, low=0, high=1)
        lows = {"spreads": _LEAST_OUTPUT_SPREAD / 2}
        calibration = Calibration._make(
            state.array(name, np.float32, ("plates",), low=lows.get(name))
            for name in Calibration._fields
        )
        self._adopt(Plates(sectors, tuple(parts.tolist()), weights), calibration)
