"""Lets threadpoolctl see and limit the library's threads, as it does OpenMP's."""

import threading

import threadpoolctl

from ._library import ffi, lib, text


class Limit(threading.local):
    """Like OpenMP's, a limit holds for the calls of the thread that set it."""

    threads: int | None = None


limit = Limit()


def default_threads() -> int:
    made = ffi.new("mercer_context **")
    if lib.mercer_context_create(ffi.NULL, made):
        raise MemoryError
    return int(lib.mercer_context_threads(ffi.gc(made[0], lib.mercer_context_destroy)))


class Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = "openmp"
    internal_api = "mercer"
    filename_prefixes = ("libmercer",)

    def get_num_threads(self) -> int:
        return limit.threads or default_threads()

    def set_num_threads(self, num_threads: int) -> None:
        limit.threads = max(num_threads, 1)

    def get_version(self) -> str:
        return text(lib.mercer_version())


threadpoolctl.register(Controller)
