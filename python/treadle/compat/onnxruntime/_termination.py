"""Ending runs from another thread, as `RunOptions.terminate` does."""

import threading
import time
from typing import Any

from treadle import Execution, Session
from treadle._arrays import Inputs
from treadle.compat.onnxruntime._errors import Fail

_RETRY_SECONDS = 0.01


class Termination:
    """A flag. While it is set, the runs that watch it end, and no more of them begin."""

    def __init__(self) -> None:
        self.is_set = False
        self._running: set[Execution] = set()
        self._lock = threading.RLock()  # A signal's handler may set the flag.

    def __reduce__(self) -> tuple[Any, ...]:
        return Termination, (), {"is_set": self.is_set}

    def set(self, is_set: bool) -> None:
        with self._lock:
            self.is_set = is_set
            if is_set and self._cancel():
                threading.Thread(target=self._keep_cancelling, daemon=True).start()

    def run(self, execution: Execution, inputs: Inputs) -> dict[str, Any]:
        with self._lock:
            if self.is_set:
                error = Fail("the run was ended, since the terminate flag of its options is set")
                error.code = "cancelled"
                raise error
            self._running.add(execution)
        try:
            return execution.run(inputs)
        finally:
            with self._lock:
                self._running.remove(execution)

    def _cancel(self) -> bool:
        """Returns whether there was a run to end."""
        with self._lock:
            ending = list(self._running) if self.is_set else []
            for execution in ending:
                execution.cancel()
        return bool(ending)

    def _keep_cancelling(self) -> None:
        """A run that had passed the check but not yet begun has missed the first call."""
        while self._cancel():
            time.sleep(_RETRY_SECONDS)


class EndableRuns:
    """Only an Execution can be cancelled. This keeps as many as have been in use at one time."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._idle: list[Execution] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return EndableRuns, (self._session,)

    def run(self, inputs: Inputs, termination: Termination) -> dict[str, Any]:
        try:
            execution = self._idle.pop()
        except IndexError:
            execution = self._session.execution()
        try:
            return termination.run(execution, inputs)
        finally:
            self._idle.append(execution)
