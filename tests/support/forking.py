"""Runs a Python module in a process that has the large libraries imported already.

Each worker would spend seconds on them. It still imports kbq itself, and `make try-wheel` starts
one from nothing.
"""

import gc
import multiprocessing
import os
import runpy
import sys

_LIBRARIES = [
    "celery.apps.worker",
    "gensim.models",
    "kombu.transport.redis",
    "numba",
    "psycopg",
    "sklearn.linear_model",
    "sqlalchemy.dialects.postgresql",
]
_FORKING = multiprocessing.get_context("forkserver")
_FORKING.set_forkserver_preload(_LIBRARIES)


class ForkedProcess:
    """Like `Popen` of `python -m`, in a process group of its own, with its output in `log`."""

    def __init__(self, module, arguments, environment, folder, log):
        self.log, self.returncode = log, None
        log.touch()
        self._process = _FORKING.Process(
            target=_run, args=[module, arguments, environment, folder, log]
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        self.returncode = self._process.exitcode
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        assert self.poll() is not None, "timed out"
        return self.returncode

    def terminate(self):
        self._process.terminate()


def _run(module, arguments, environment, folder, log):
    os.setsid()
    gc.freeze()  # a collection would copy all the memory that it shares
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with log.open("w") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)
