"""The on-disk cache of compiled kernels. It uses numba's private parts.

numba's own cache numbers its data files from an index that it rewrites without a lock, so two processes
can give one number to different code, and it fails on a damaged file or a full disk. Here each
compilation is one file, named after what it is for, put in place whole, and checked before it is loaded.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

_KERNEL_IMPORT = re.compile(rb"^from mapbench\.kernels\.([\w.]+) import", re.MULTILINE)
_SEAL_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        module = function.__module__.removeprefix("mapbench.kernels.")
        self._name = f"{module}.{function.__qualname__}"
        # Read on import, since a file that is replaced later no longer holds the code that is compiled.
        self._source = source_digest(module)

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context.codegen())
        for folder in cache_folders():
            try:
                stored = (folder / name).read_bytes()
            except OSError:
                continue
            seal, code = stored[:_SEAL_BYTES], stored[_SEAL_BYTES:]
            if seal == self._seal(name, code):
                # numba would first import all that compiling could need, which takes half a second.
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            return  # The code holds addresses in this process.
        name, code = self._file_name(signature, compiled.codegen), serialize.dumps(compiled._reduce())
        if not any(_stored(folder / name, self._seal(name, code) + code) for folder in cache_folders()):
            _warn_of_no_cache()

    def _file_name(self, signature: Any, codegen: Any) -> str:
        compiler = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        purpose = tuple(map(str, signature)), codegen.magic_tuple(), compiler, config.OPT, config.BOUNDSCHECK
        return f"{self._name}.{hashlib.sha256(repr(purpose).encode()).hexdigest()[:24]}.kernel"

    def _seal(self, name: str, code: bytes) -> bytes:
        """Differs for a file that is damaged, misnamed or compiled from other sources."""
        return hashlib.sha256(f"{name} {self._source} ".encode() + code).digest()


def cache_folders() -> Iterator[Path]:
    """Kernels are read from any of these, and saved in the first that takes them."""
    if config.CACHE_DIR:
        yield Path(config.CACHE_DIR) / "mapbench"
        return
    package = Path(__file__).parents[1]
    yield package / "__pycache__"
    import platformdirs

    # With no home the path is relative, or there is none.
    with contextlib.suppress(RuntimeError):
        if (folder := platformdirs.user_cache_path("mapbench")).is_absolute():
            # One for each installation, or two versions would keep replacing each other's files.
            yield folder / "kernels" / hashlib.sha256(os.fsencode(package)).hexdigest()[:16]


def _stored(path: Path, content: bytes) -> bool:
    draft = path.with_name(f"{os.urandom(8).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError:
        return False
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    return True


@functools.cache
def _warn_of_no_cache() -> None:
    logging.getLogger("mapbench").warning(
        "Kernels cannot be saved, so each process compiles them. Set NUMBA_CACHE_DIR to a writable folder."
    )


@functools.cache
def source_digest(module: str) -> str:
    """A hash of a kernel module's source and of every kernel module that it imports."""
    source = (Path(__file__).parents[1] / f"{module.replace('.', '/')}.py").read_bytes()
    imported = [source_digest(name.decode()) for name in _KERNEL_IMPORT.findall(source)]
    return hashlib.sha256(source + "".join(imported).encode()).hexdigest()
