"""scikit-learn's estimator protocol, without importing scikit-learn."""

import copy
import inspect
import os
import sys
import zlib
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from fastetalon._state import State

T = TypeVar("T")
_Pickled = tuple[dict[str, Any], dict[str, Any], dict[str, Any] | None]


class NotFittedError(ValueError, AttributeError):
    """A model was used before ``fit``.

    In a program that has imported scikit-learn, that library's ``NotFittedError`` catches it too.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _not_fitted, self.args


def _not_fitted(*args: object) -> NotFittedError:
    return with_sklearn_base(NotFittedError)(*args)


def with_sklearn_base(kind: type[T]) -> type[T]:
    """Return `kind`, joined with its namesake in ``sklearn.exceptions`` if that is loaded."""
    namesake = getattr(sys.modules.get("sklearn.exceptions"), kind.__name__, None)
    bases: tuple[Any, ...] = (kind, namesake)
    return kind if namesake is None else _joined(*bases)


@cache
def _joined(kind: type, namesake: type) -> type:
    return type(kind.__name__, (kind, namesake), {"__module__": kind.__module__})


def _is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def clone(estimator: T) -> T:
    """Return an unfitted estimator with copies of the same options."""
    source: Any = estimator
    if hasattr(source, "__sklearn_clone__"):
        return source.__sklearn_clone__()  # type: ignore[no-any-return]
    if not _is_estimator(source):
        return copy.deepcopy(estimator)
    options = source.get_params(deep=False)
    return type(estimator)(**{name: clone(value) for name, value in options.items()})


class _Deflated(NamedTuple):
    """An array of bytes in a pickle. Silhouettes and other pictures shrink several times."""

    data: bytes
    shape: tuple[int, ...]


def _deflated(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == np.uint8:
        return _Deflated(zlib.compress(value.tobytes(), 1), value.shape)
    return value


def _inflated(value: Any) -> Any:
    if isinstance(value, _Deflated):
        return np.frombuffer(zlib.decompress(value.data), np.uint8).reshape(value.shape)
    return value


class Estimator:
    """The base of every recogniser, feature stage and classifier.

    A subclass stores each option of ``__init__`` unchanged under its own name, and names its
    public fitted attributes with a trailing underscore. To be saved and pickled, it gives what it
    has learnt in `_state`, and checks it and derives the rest in `_restore`.
    """

    _estimator_type: ClassVar[str | None] = None  # or "classifier"
    _takes_images: ClassVar[bool] = False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the options; with `deep`, also those of inner stages, as ``stage__option``."""
        params = {name: getattr(self, name) for name in self._defaults()}
        for name, value in list(params.items()):
            if deep and _is_estimator(value):
                params |= {f"{name}__{key}": item for key, item in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set options for the next ``fit``; ``stage__option`` reaches into an inner stage."""
        known = self._defaults()
        inner: dict[str, dict[str, Any]] = {}
        for key, value in params.items():
            name, _, rest = key.partition("__")
            if name not in known:
                raise ValueError(
                    f"Invalid parameter {name!r} for {type(self).__name__}; "
                    f"its options are {', '.join(known)}"
                )
            if rest:
                inner.setdefault(name, {})[rest] = value
            else:
                setattr(self, name, value)
        for name, options in inner.items():
            stage = getattr(self, name)
            if not _is_estimator(stage):
                raise ValueError(
                    f"cannot set {name}__{next(iter(options))}, because {name} is {stage!r}; "
                    f"give {name} an estimator first"
                )
            stage.set_params(**options)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to `path`, for `fastetalon.load`.

        A file already there is replaced in one step, so a failed save leaves it whole.
        """
        from fastetalon.modelfile import save  # zipfile and json are slow to import

        save(self, path)

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        return {name: option.default for name, option in inspect.signature(cls).parameters.items()}

    def _state(self) -> dict[str, Any]:
        """Return what ``fit`` learnt, as arrays, plain values and estimators."""
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        """Become fitted from the output of `_state`. Neither it nor the options are trusted."""
        raise NotImplementedError

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise _not_fitted(f"this {type(self).__name__} is not fitted yet; call fit first")

    def __repr__(self) -> str:
        changed = (
            f"{name}={getattr(self, name)!r}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __getstate__(self) -> _Pickled:
        # Derived tables are large and laid out for this CPU, so the receiver rebuilds them. What a
        # user's subclass has learnt is unknown to `_state`, and travels with the options.
        ours = type(self).__module__.startswith("fastetalon.")
        public = {
            name: value
            for name, value in vars(self).items()
            if not name.startswith("_") and not (ours and name.endswith("_"))
        }
        state = None
        if self.__sklearn_is_fitted__():
            state = {name: _deflated(value) for name, value in self._state().items()}
        return self.get_params(deep=False), public, state

    def __setstate__(self, pickled: _Pickled) -> None:
        params, public, state = pickled
        type(self).__init__(self, **params)
        vars(self).update(public)
        if state is not None:
            self._restore(State({name: _inflated(value) for name, value in state.items()}))

    def __sklearn_is_fitted__(self) -> bool:
        for name in self.__dict__:  # noqa: SIM110 (any() is slower, and this precedes each answer)
            if name[-1] == "_" and name[0] != "_":
                return True
        return False

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags, TransformerTags

        classifies = self._estimator_type == "classifier"
        return Tags(
            estimator_type=self._estimator_type,
            target_tags=TargetTags(required=classifies),
            classifier_tags=ClassifierTags() if classifies else None,
            transformer_tags=TransformerTags() if hasattr(self, "transform") else None,
            input_tags=InputTags(
                two_d_array=not self._takes_images, three_d_array=self._takes_images
            ),
        )
