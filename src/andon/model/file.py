"""The model file: a zip of one JSON manifest and .npy arrays. docs/model-file.md describes it.

The manifest mirrors the fields of `Model` and of the dataclasses within it. To rename, add or
remove one is to change the format: raise FORMAT, and add a step to `migrations`.
"""

import io
import json
import math
import tokenize
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Protocol, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from andon._arrays import Array, Floats, Ints, Mask
from andon._files import atomic_output
from andon.errors import ModelFileError
from andon.estimators.predictor import Predictor, require
from andon.messages import say
from andon.model.kinds import KINDS, kind_of
from andon.model.levelled import Levelled
from andon.model.migrations import MIGRATIONS

FORMAT = 2
MAX_BYTES = 512 * 2**20  # Unpacked
_MAX_MANIFEST_BYTES = 32 * 2**20
_MANIFEST = "manifest.json"
_PRODUCT = "andon-model"
_LEVELLED = "levelled"  # The one predictor that no kind learns
_WHICH_FILE = say("Give the model.andon file that {job:analyze} wrote.")
Saved = TypeVar("Saved", bound="_Checkable")
_DAMAGE = (
    ValueError, TypeError, LookupError, ArithmeticError, EOFError, RuntimeError, OSError,
    SyntaxError, tokenize.TokenError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip
_types = cache(get_type_hints)


class _Checkable(Protocol):
    def check(self) -> None: ...


def write(model: object, path: Path) -> None:
    arrays: dict[str, Array] = {}
    manifest = {"product": _PRODUCT, "format": FORMAT, "model": _flatten(model, "model", arrays)}
    members = {_MANIFEST: json.dumps(manifest, indent=1, allow_nan=False).encode()}
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, np.ascontiguousarray(array), allow_pickle=False)
        members[name] = buffer.getvalue()
    with atomic_output(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def read(path: str | Path, expected: type[Saved]) -> Saved:
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        problem = f"Cannot open the model '{path}': {error.strerror}. "
        raise ModelFileError(problem + _WHICH_FILE) from None
    with file:
        if file.read(2) != b"PK":
            raise _foreign(path)
        try:
            return _read(zipfile.ZipFile(file), path, expected)
        except ModelFileError:
            raise
        except _DAMAGE as error:
            remedy = say("Copy it again, or run {job:analyze}.")
            raise ModelFileError(f"The model '{path}' is damaged ({error}). " + remedy) from None


def _foreign(path: str | Path) -> ModelFileError:
    return ModelFileError(f"'{path}' is not an Andon model. " + _WHICH_FILE)


def _read(archive: zipfile.ZipFile, path: str | Path, expected: type[Saved]) -> Saved:
    if _MANIFEST not in archive.namelist():
        raise _foreign(path)
    members = archive.infolist()
    too_large = archive.getinfo(_MANIFEST).file_size > _MAX_MANIFEST_BYTES
    if too_large or sum(member.file_size for member in members) > MAX_BYTES:
        raise ModelFileError(f"'{path}' unpacks to more than a model may: {MAX_BYTES >> 20} MB.")
    stored = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    require(all(member.compress_type in stored for member in members), "compression")
    manifest = json.loads(_content(archive, _MANIFEST))
    if not isinstance(manifest, dict) or manifest.get("product") != _PRODUCT:
        raise _foreign(path)
    require(type(manifest["format"]) is int and manifest["format"] >= 1, "format number")
    if manifest["format"] > FORMAT:
        raise ModelFileError(
            f"The model '{path}' was saved by a newer Andon (format {manifest['format']}; this one "
            f"reads up to {FORMAT}). Upgrade Andon to open it."
        )
    content = manifest["model"]
    for number in range(manifest["format"], FORMAT):
        content = MIGRATIONS[number](content)
    unread = set(archive.namelist()) - {_MANIFEST}

    def array(name: str) -> Array:
        unread.remove(name)  # So that no array is unpacked twice.
        return _array(_content(archive, name))

    model: Saved = _restore(content, expected, "model", array)
    model.check()
    return model


def _content(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:  # Stops at the stated size, whatever the data unpacks to.
        return member.read(archive.getinfo(name).file_size + 1)


def _flatten(value: Any, place: str, arrays: dict[str, Array]) -> Any:
    """Return `value` as JSON. Each array goes into `arrays`, under the name of its place."""
    if isinstance(value, np.ndarray):
        arrays[f"{place}.npy"] = value
        return f"{place}.npy"
    if isinstance(value, float) and math.isinf(value):
        return str(value)  # JSON has no infinity.
    if isinstance(value, tuple):
        return [_flatten(item, f"{place}.{n}", arrays) for n, item in enumerate(value)]
    if is_dataclass(value):
        kind = kind_of(value)
        name = kind.stored_as if kind else _LEVELLED if isinstance(value, Levelled) else None
        return ({"kind": name} if name else {}) | {
            field.name: _flatten(getattr(value, field.name), f"{place}.{field.name}", arrays)
            for field in fields(value)
        }
    return value


def _restore(value: Any, expected: Any, place: str, array: Callable[[str], Array]) -> Any:
    """Build the type that the code expects here. The file chooses only among KINDS."""
    if isinstance(expected, UnionType):  # `X | None`, or dataclasses that differ in their fields
        first, second = get_args(expected)
        if second is NoneType:
            return None if value is None else _restore(value, first, place, array)
        expected = second if set(value) == {field.name for field in fields(second)} else first
    if expected is float and value in ("inf", "-inf"):
        return float(value)
    if expected is Predictor and value["kind"] == _LEVELLED:
        expected = Levelled
    elif expected is Predictor:
        expected = {kind.stored_as: kind for kind in KINDS.values()}[value["kind"]].predictor
    if expected in (Floats, Ints, Mask):  # Not by origin, which differs between NumPy versions.
        return array(value)
    if get_origin(expected) is tuple:
        require(isinstance(value, list), place)
        item_type = get_args(expected)[0]
        return tuple(_restore(v, item_type, f"{place}.{n}", array) for n, v in enumerate(value))
    if isinstance(expected, type) and is_dataclass(expected):
        # A field with a factory was added later, so an older file may lack it.
        added = {field.name for field in fields(expected) if field.default_factory is not MISSING}
        types = [(n, t) for n, t in _types(expected).items() if n in value or n not in added]
        return expected(**{n: _restore(value[n], t, f"{place}.{n}", array) for n, t in types})
    require(type(value) is expected or (expected is float and type(value) is int), place)
    if expected is str:
        value.encode()  # JSON can spell half a character, which no table can hold.
    return expected(value)


def _array(content: bytes) -> Array:
    """Read a .npy without `np.load`, which reserves whatever size the header claims."""
    stream = io.BytesIO(content)
    require(np.lib.format.read_magic(stream) == (1, 0), "array header")
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    require(dtype in (np.float64, np.int64, np.bool_) and not fortran_order, "array type")
    require(shape and math.prod(shape) * dtype.itemsize == len(content) - stream.tell(), "size")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape).copy()
