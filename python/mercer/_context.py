"""Calls the library, and turns its statuses and messages into exceptions and warnings."""

import inspect
import re
import sys
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from ._library import Pointer, Struct, ffi, lib, text
from ._spelling import Caller, spell_option
from ._threads import limit

CONTEXT_PARAMETERS = ("verbose", "random_state", "threads", "memory")
ERRORS = {lib.MERCER_ERROR_MEMORY: MemoryError, lib.MERCER_ERROR_FILE: OSError}
CATEGORIES = {lib.MERCER_WARNING_CONVERGENCE: ConvergenceWarning}
REPORT_SECONDS = 1.0
WAKE_SECONDS = 0.1  # a signal that lands on another thread does not end a wait


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Attributes the warning to the first caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def message_of(pointer: Pointer) -> str:
    """It may quote the user's names, whose control characters must not act on a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text(pointer))


def seed_of(random_state: Any) -> int:
    if random_state is None:
        return 0
    generator = check_random_state(random_state)
    return int(random_state if isinstance(random_state, Integral) else generator.randint(2**31))


class Listener:
    """Receives the callbacks of one context."""

    def __init__(self, callers: Sequence[Caller], verbose: bool) -> None:
        self.callers = callers
        self.verbose = verbose
        self.cancelled = False
        self.warnings: list[tuple[int, str]] = []  # each with its code
        self.stage, self.reported = "", 0.0

    def note(self, message: str) -> None:
        if self.verbose:
            print(f"mercer: {message}", file=sys.stderr)

    def progress(self, stage: str, fraction: float) -> bool:
        now = time.monotonic()
        due = stage != self.stage or now - self.reported >= REPORT_SECONDS
        if self.verbose and due and not self.cancelled:
            self.stage, self.reported = stage, now
            print(f"mercer: {stage} {fraction:.0%}", file=sys.stderr)
        return not self.cancelled


class Raised(threading.local):
    """What a callback on this thread raised, as it does when Ctrl-C lands in it."""

    error: BaseException | None = None

    def keep(self, _kind: object, error: BaseException, _traceback: object) -> None:
        self.error = self.error or error

    def release(self) -> None:
        error, self.error = self.error, None
        if error:
            raise error


raised = Raised()


def callback(signature: str) -> Callable[[Callable[..., Any]], Pointer]:
    return lambda function: ffi.callback(signature, function, onerror=raised.keep)


@callback("void(void *, mercer_log_level, const char *)")
def on_log(user: Pointer, _level: int, message: Pointer) -> None:
    ffi.from_handle(user).note(message_of(message))


@callback("void(void *, mercer_warning, const char *)")
def on_warn(user: Pointer, code: int, message: Pointer) -> None:
    ffi.from_handle(user).warnings.append((code, message_of(message)))


@callback("void(void *, char *, char *, char *, size_t)")
def on_spell(user: Pointer, option: Pointer, value: Pointer, result: Pointer, room: int) -> None:
    """The library's workers call this too, so it changes nothing that is shared."""
    callers = ffi.from_handle(user).callers
    spelled = spell_option(callers, text(option), text(value) if value else None)
    ended = spelled.encode()[: room - 1] + b"\0"
    ffi.memmove(result, ended, len(ended))


@callback("bool(void *, const char *, double)")
def on_progress(user: Pointer, stage: Pointer, fraction: float) -> bool:
    return bool(ffi.from_handle(user).progress(text(stage), fraction)) and not raised.error


class Context:
    """Serves one fit, prediction or study, so it follows the thread limit in force at the time.

    Its messages name the parameters of `callers`, as spell_option describes."""

    def __init__(
        self,
        *callers: Caller,
        verbose: bool = False,
        random_state: Any = None,
        threads: int | None = None,
        memory: float | None = None,
    ) -> None:
        if isinstance(memory, str):
            raise TypeError(f"memory is a number of bytes, such as 2e9, not {memory!r}")
        self.listener = Listener(callers, bool(verbose))
        self.reword: Callable[[str], str] = str  # each warning passes through it
        self.options = Struct(
            "context_options",
            threads=threads or limit.threads,
            memory=None if memory is None else int(memory),
            seed=seed_of(random_state),
            user=ffi.new_handle(self.listener),
            log=on_log,
            warn=on_warn,
            spell_option=on_spell,
            progress=on_progress,
        )
        made = ffi.new("mercer_context **")
        if status := lib.mercer_context_create(self.options.pointer, made):
            raise ERRORS.get(status, ValueError)(f"cannot use {threads=} and {memory=}")
        self.pointer = ffi.gc(made[0], lib.mercer_context_destroy)

    def call(self, function: Any, *arguments: object) -> None:
        """Calls a function that takes the context and returns a status."""
        self.check(function(self.pointer, *arguments))

    def check(self, status: int) -> None:
        raised.release()
        if status:
            raise ERRORS.get(status, ValueError)(message_of(lib.mercer_context_error(self.pointer)))

    def make(self, kind: str, destroy: Any, function: Any, *arguments: object) -> Pointer:
        """Calls a function whose last argument receives a new handle."""
        made = ffi.new(f"mercer_{kind} **")
        self.call(function, *arguments, made)
        return ffi.gc(made[0], destroy)

    def run(self, work: Callable[[], Any], here: bool = False) -> Any:
        """Returns work(), which must refer to all that the library will read or write.

        If it runs `here`, signal handlers run only at its progress calls, and one that raises
        cancels it. That spares the time that starting a thread takes."""
        try:
            return work() if here else self.run_apart(work)
        finally:
            while self.listener.warnings and not self.listener.cancelled:
                code, message = self.listener.warnings.pop(0)
                warn(self.reword(message), CATEGORIES.get(code, UserWarning))

    def run_apart(self, work: Callable[[], Any]) -> Any:
        """Runs it on a thread of its own, so that signal handlers still run on this one, even
        during a step that cannot be cancelled. If one raises, as Ctrl-C does, the work is
        abandoned, and stops at its next progress call."""
        outcome: dict[str, Any] = {}
        done = threading.Event()

        def finish() -> None:
            try:
                outcome["value"] = work()
            except BaseException as error:
                outcome["error"] = error
            done.set()

        try:
            threading.Thread(target=finish, name="mercer").start()
            while not done.wait(WAKE_SECONDS):
                pass
        except BaseException:
            self.listener.cancelled = True
            raise
        if "error" in outcome:
            raise outcome.pop("error")
        return outcome["value"]
