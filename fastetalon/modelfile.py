"""Saving and loading models: one .npz with a JSON header, and never pickle.

In the header, whatever JSON cannot hold is an object with one key that names its kind, such as
``{"tuple": [1, 2]}`` or ``{"array": "state.codes"}``. docs/model-files.md describes the format.
"""

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fastetalon
from fastetalon._archive import Archive, write_arrays
from fastetalon._estimator import Estimator
from fastetalon._state import State

FORMAT = 1
MAX_HEADER_BYTES = 4 * 2**20


def save(model: Estimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to `path`, exactly as named; see `Estimator.save`."""
    path = os.fsdecode(path)
    model._check_fitted()
    arrays: dict[str, NDArray[Any]] = {}
    try:
        header = json.dumps({"format": FORMAT, **_encode_model(model, "", arrays)}).encode()
        _check_header_size(len(header))
        write_arrays(path, {"header": np.frombuffer(header, np.uint8), **arrays})
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"cannot save the model to {path}: {error}") from None


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that its ``save`` method wrote. No code in the file is ever run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Recognizer or classifier
        The fitted model.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is not a model, is damaged, is too large or comes from a newer release.
    """
    path = os.fsdecode(path)
    with open(path, "rb") as file:
        try:
            archive = Archive(file)
            model = _decode_model(_read_header(archive), archive)
            model._check_fitted()
        except Exception as error:  # zipfile, zlib, json and numpy each fail in several ways
            reason = error if type(error) is ValueError else f"it is damaged ({error!r:.200})"
            raise ValueError(f"cannot load the model {path}: {reason}") from error
    return model


def _check_header_size(size: int) -> None:
    if size > MAX_HEADER_BYTES:
        raise ValueError(
            f"its header takes {size:,} bytes, and the limit is {MAX_HEADER_BYTES:,}; "
            "labels that are all strings or all integers take no room there"
        )


def _read_header(archive: Archive) -> dict[str, Any]:
    if "header" not in archive:
        raise ValueError("it is not a fastetalon model")
    text = archive.take("header")
    _check_header_size(text.nbytes)
    header: dict[str, Any] = json.loads(text.tobytes())
    version = header["format"]
    if type(version) is not int or version < 1:
        raise ValueError(f"its format, {version!r:.40}, is no version number")
    if version > FORMAT:
        raise ValueError(
            f"it has format {version}, newer than the {FORMAT} that this release reads; "
            "upgrade fastetalon"
        )
    return header


def _public_class(name: str) -> type[Estimator] | None:
    found = None if name.startswith("_") else getattr(fastetalon, name, None)
    return found if isinstance(found, type) and issubclass(found, Estimator) else None


def _encode_model(model: Estimator, prefix: str, arrays: dict[str, NDArray[Any]]) -> dict[str, Any]:
    name = type(model).__name__
    if _public_class(name) is not type(model):
        raise TypeError(f"{name} is not one of fastetalon's own classes; pickle it instead")
    parts = {"parameters": model.get_params(deep=False)}
    if model.__sklearn_is_fitted__():
        parts["state"] = model._state()
    encoded = {part: _encode_each(parts[part], prefix + part, arrays) for part in parts}
    return {"class": name, **encoded}


def _encode_each(
    entries: dict[str, Any], where: str, arrays: dict[str, NDArray[Any]]
) -> dict[str, Any]:
    return {key: _encode(value, f"{where}.{key}", arrays) for key, value in entries.items()}


def _encode(value: Any, where: str, arrays: dict[str, NDArray[Any]]) -> Any:
    """Return `value` as JSON, moving its arrays into `arrays` under names made from `where`."""
    kind = type(value)
    if value is None or kind in (bool, int, str):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"float": repr(value)}
    if kind is bytes:
        return {"bytes": value.hex()}
    if isinstance(value, Path):
        return {"path": value.as_posix()}
    if isinstance(value, Estimator):
        return {"estimator": _encode_model(value, f"{where}.", arrays)}
    if kind is dict and all(type(key) is str for key in value):
        return {"dict": _encode_each(value, where, arrays)}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcUS":
        arrays[where] = np.asarray(value)
        return {"array" if isinstance(value, np.ndarray) else "scalar": where}
    if kind in (list, tuple) or (kind is np.ndarray and value.dtype == object and value.ndim == 1):
        items = [_encode(item, f"{where}.{index}", arrays) for index, item in enumerate(value)]
        return items if kind is list else {"tuple" if kind is tuple else "objects": items}
    raise TypeError(
        f"{where} is of type {kind.__name__}, which a model file cannot hold; "
        "use plain strings and numbers, or pickle the model"
    )


def _decode_model(entry: dict[str, Any], archive: Archive) -> Estimator:
    kind = _public_class(entry["class"])
    if kind is None:
        raise ValueError(f"this release has no model class {entry['class']!r:.60}")
    model = kind(**_decode_each(entry["parameters"], archive))
    if "state" in entry:
        model._restore(State(_decode_each(entry["state"], archive)))
    return model


def _decode_each(entries: dict[str, Any], archive: Archive) -> dict[str, Any]:
    return {key: _decode(value, archive) for key, value in entries.items()}


def _decode(value: Any, archive: Archive) -> Any:
    match value:
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_decode(item, archive) for item in value]
        case {"float": str(text)}:
            return float(text)
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"path": str(text)}:
            return Path(text)
        case {"estimator": dict(entry)}:
            return _decode_model(entry, archive)
        case {"dict": dict(entries)}:
            return _decode_each(entries, archive)
        case {"array": str(name)}:
            return archive.take(name)
        case {"scalar": str(name)}:
            return archive.take(name).reshape(())[()]
        case {"tuple": list(items)}:
            return tuple(_decode(items, archive))
        case {"objects": list(items)}:
            return np.fromiter(_decode(items, archive), object, len(items))
    raise ValueError(f"its header holds an unknown kind of value, {value!r:.60}")
