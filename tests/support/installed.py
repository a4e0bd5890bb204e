"""Installs kbq into a clean venv outside the checkout, and runs the demo and a worker there."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from uv import find_uv_bin

from tests.support import CHECKOUT
from tests.support.library import kill_group
from tests.support.servers import Postgres, Redis

LISTING = "import importlib.metadata as m; print(*m.files('kbq'))"


def check(folder, python, from_git, stack):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("KBQ_", "PYTHONPATH"))}

    def run(*command):
        options = {"cwd": folder, "env": environment, "stdout": subprocess.PIPE, "text": True}
        return subprocess.run(command, check=True, **options).stdout

    source = f"git+{CHECKOUT.as_uri()}"
    if not from_git:
        run(find_uv_bin(), "build", "--quiet", "--out-dir", folder, CHECKOUT)  # by way of the sdist
        (source,) = folder.glob("*.whl")
    run(python, "-m", "venv", "--without-pip", "venv")
    run(find_uv_bin(), "pip", "install", "--quiet", "--python", "venv/bin/python", source)
    files = run("venv/bin/python", "-c", LISTING).split()
    assert {name.split("/")[0] for name in files if "dist-info" not in name} == {"..", "kbq"}
    assert "kbq/py.typed" in files
    assert "The scratch database is gone" in run("venv/bin/kbq", "demo")

    postgres = Postgres()
    stack.callback(postgres.close)
    redis = Redis()
    stack.callback(redis.stop)
    environment.update(KBQ_DATABASE_URL=postgres.new_database(), KBQ_BROKER_URL=redis.url)
    run("venv/bin/kbq", "db", "upgrade")
    worker = subprocess.Popen(
        ["venv/bin/kbq", "worker"], cwd=folder, env=environment, start_new_session=True
    )
    stack.callback(kill_group, worker)
    job = run("venv/bin/kbq", "ingest", CHECKOUT / "kbq/example/labelled.jsonl", "--json")
    waiting = ("jobs", "wait", str(json.loads(job)["job"]), "--timeout", "120", "--json")
    assert json.loads(run("venv/bin/kbq", *waiting))["added"] == 40
    print(f"kbq works as installed on {run('venv/bin/python', '--version').strip()}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--git", action="store_true", help="the last commit, instead of a wheel")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        check(Path(scratch), options.python, options.git, stack)
