import pytest

HEAVY = {"numpy", "scipy", "sklearn", "gensim", "numba", "celery", "alembic", "fastapi"}
WATCHED = """import atexit, sys
atexit.register(lambda: print(*sys.modules))
from kbq.cli.main import main
main()"""


@pytest.mark.parametrize("classified", [False, True])
def test_a_look_up_imports_no_heavy_library_unless_it_names_evidence(embedded, classified):
    embedded.fill(12, 3).train("--method", "tfidf-svm")
    commands = ["papers show test-00000"]
    if classified:
        embedded.run("classify")
        commands = ["status", "papers list", "papers show test-00000 --no-evidence"]
    for command in commands:
        process = embedded.spawn(*command.split(), program=("-c", WATCHED))
        assert process.wait() == 0
        imported = set(process.log.read_text().split())
        assert "sqlalchemy" in imported
        assert imported & HEAVY == set(), command
