"""The `kbq` command, halting where a test wants to strike. All else is the real thing.

A file `halt` in TRIPWIRE's folder names a stage and one of its writes. There the process makes a
file `halted` with its id, and stands still, inside the transaction or before it, until `halt` goes.
"""

import json
import os
import signal
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

from kbq.cli.main import main
from kbq.settings import use_one_thread


def _trip(plan, folder):
    if plan["fatal"]:
        os.kill(os.getpid(), signal.SIGKILL)
    with suppress(FileExistsError):
        (folder / "halted").symlink_to(str(os.getpid()))
        while (folder / "halt").exists():
            time.sleep(0.02)


def _install(folder):
    from kbq.jobs import ingest
    from kbq.jobs.contract import Context
    from workers import worker

    writing, create_app, writes = Context.writing, worker.create_app, Counter()

    @contextmanager
    def tripping(context):
        plan = {}
        with suppress(FileNotFoundError):
            plan = json.loads((folder / "halt").read_text())
        writes[context.job.id, context.step.name] += 1
        number = writes[context.job.id, context.step.name]
        due = plan.get("stage") == context.step.name and number == plan["write"]
        if due and not plan["inside"]:
            _trip(plan, folder)
        with writing(context) as tx:
            yield tx
            if due and plan["inside"]:
                _trip(plan, folder)

    def impatient_app(settings):
        app = create_app(settings)
        app.conf.broker_transport_options["visibility_timeout"] = 1
        return app

    Context.writing, worker.create_app, ingest._BATCH_RECORDS = tripping, impatient_app, 20


if __name__ == "__main__":
    use_one_thread()
    _install(Path(os.environ["TRIPWIRE"]))
    main()
