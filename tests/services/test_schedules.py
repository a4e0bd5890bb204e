from datetime import UTC, datetime, timedelta

import pytest

from kbq.jobs.timetable import next_run
from tests.support.servers import eventually


def miss_runs(library):
    library.sql("UPDATE schedules SET next_run = '2020-01-01 00:00:00.000000'")


@pytest.mark.parametrize("day", ["2026-03-29", "2026-10-25"])
@pytest.mark.parametrize("lateness", [0, 40])
def test_a_time_that_a_clock_change_skips_or_repeats_comes_once(day, lateness):
    moment, runs = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(hours=12), []
    for _ in range(2):
        runs.append(next_run("30 2 * * *", "Europe/Berlin", moment))
        moment = runs[-1] + timedelta(minutes=lateness)
    assert str(runs[0].date()) == day
    assert runs[1] - runs[0] > timedelta(hours=22)


def test_schedules_are_checked_listed_and_removed(library):
    library.load_scheme()
    assert "cron expression" in library.error("schedule", "add", "retrain", "61 * * * *")
    assert "Europe/Oslo" in library.error(
        "schedule", "add", "retrain", "@daily", "--time-zone", "Europe/Olso"
    )
    added = library.ask("schedule", "add", "retrain", "0 9 * * *", "--time-zone", "Asia/Tokyo")
    assert added["next_run"].endswith("T00:00:00+00:00")
    assert library.ask("schedule", "list") == [added]
    library.run("schedule", "remove", added["schedule"])
    assert library.ask("schedule", "list") == []


def test_missed_runs_merge_and_a_monitor_sees_what_is_wrong(library):
    library.fill().run("schedule", "add", "classify", "0 0 1 1 *")
    library.run("status", "--check")
    miss_runs(library)
    assert "overdue" in library.error("status", "--check")
    assert "kbq train" in library.error("beat", "--once")
    assert "(classify) failed" in library.error("status", "--check")

    library.train("--method", "tfidf-svm")
    assert "backlog of 72" in library.error("status", "--max-backlog", 10)
    miss_runs(library)
    assert [job["classified"] for job in library.ask("beat", "--once")] == [72]
    assert library.ask("beat", "--once") == []
    assert library.ask("status", "--max-backlog", 10, "--max-model-age", 1)["problems"] == []


def test_two_beats_fire_once_and_need_no_restart(service):
    beats = [service.spawn("beat") for _ in range(2)]
    assert "No worker serves" in service.error("status", "--check")
    service.start_worker()
    service.fill().train("--method", "tfidf-svm")
    eventually(lambda: all("is ready" in beat.log.read_text() for beat in beats))
    service.run("schedule", "add", "retrain", "0 0 1 1 *")
    miss_runs(service)
    eventually(lambda: service.ask("schedule", "list")[0]["last_state"] == "done")
    for beat in beats:
        beat.terminate()
    assert [beat.wait(60) for beat in beats] == [0, 0]
    assert [job["kind"] for job in service.ask("jobs", "list")].count("retrain") == 1
    assert not list(service.folder.glob("celerybeat*"))
