"""How a released library's answers may differ today. CHANGELOG.md lists each of these."""

from tests.support.release_library import HARD

# Its heading was stored as a keyword, so what a model said of its text no longer counts.
STALE = "007"
_VERDICT = {"status", "categories", "tags", "reason", "withdrawn", "changed_at"}
# What counts the verdicts, by command.
_TALLIES = {
    "report": {"workload", "backlog", "automatic", "curve", "drift"},
    "evaluate": {"automatic"},
    "review": {"audit"},
}
_BROADER = {category.id: f"f{category.family}" for category in HARD.categories}


def expected_today(name, command, then, now):
    """Returns the release's answer, with those of today's values that may differ from it."""
    if name == "format-3":
        return then
    if command == ["classify", "--scheme", "subjects", "--collection", "new"]:
        # The stale one, and in format 1 a paper whose record has corrected its detected language.
        return then | {"classified": then["classified"] + (1 if name == "format-2" else 2)}
    if command == ["export", "--scheme", "subjects", "--format", "jsonl"]:
        then = [line for line in then if line["id"] != STALE]
    if (name, command) == ("format-1", ["export"]):  # a cataloguer gave what it called withdrawn
        then = then | {"test-00000": then["test-00000"] | {"withdrawn": []}}
    if command[:2] == ["papers", "show"]:  # before undoing, its `decisions` were the whole story
        then = dict(then)
        then.setdefault("story", then.pop("decisions"))
    # That scheme's model is sound and its papers have the same fields, so it keeps its figures.
    tallies = set() if "thesaurus" in command else _TALLIES.get(command[0], set())
    return _revised(then, now, {"threshold", "statuses", *tallies})


def _revised(then, now, free):
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [_revised(*pair, free) for pair in zip(then, now, strict=True)]
    if not (isinstance(then, dict) and isinstance(now, dict)):
        return then
    taken = free | _VERDICT if "status" in then and _may_become(then, now) else free
    revised = {
        key: now.get(key) if key in taken else _revised(value, now.get(key), free)
        for key, value in then.items()
    }
    if "target" in then:  # it is the scheme's, and is proven anew
        wanted = {"precision", "recall"} & {*(then["target"] or ())}
        revised["target"] = {key: then["target"][key] for key in wanted} or now.get("target")
    if then.get("evidence") and revised["categories"] != then["categories"]:
        evidence = then["evidence"].items()
        revised["evidence"] = {tag: why for tag, why in evidence if tag not in _BROADER.values()}
    if then.get("subjects") == ["Öl", "油"]:  # what a person put in dc.subject.classification
        revised["subjects"] = [*then["subjects"], "Kept"]
    return revised


def _may_become(then, now):
    """A person's decision stands, and nothing is bolder than it was."""
    were, are = (paper.get("tags", paper.get("categories", [])) for paper in (then, now))
    if "confirmed" in (then["status"], now["status"]):
        return False
    if now["status"] == "catalogued":
        return are == then.get("labels", are)
    if now["status"] == "review":
        stays = then["status"] == "review" and are == were
        was_broader = were and were[0] in _BROADER.values()
        return stays or (then["status"] == "automatic" and (was_broader or {*were} <= {*are}))
    if now["status"] != "automatic" or not were:
        return False
    # Without a target, a further tag that had no training papers held the whole paper back.
    is_widened = are == [_BROADER.get(were[0])]
    if then["status"] != "automatic":
        return is_widened and then["reason"].endswith("has no training papers")
    return {*are} <= {*were} or is_widened
