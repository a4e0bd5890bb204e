"""The manual's examples run as they are written."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

from kbq import Library
from tests.support import CHECKOUT
from tests.support.release_interface import commands

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *(CHECKOUT / "docs").glob("*.md")]


def blocks(page, language):
    return "".join(re.findall(f"```{language}\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL))


def shell(script, folder, **variables):
    environment = {name: value for name, value in os.environ.items() if name[:4] != "KBQ_"}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-c", script], cwd=folder, env=environment | variables, capture_output=True
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def shown_commands(page):
    """Those in backticks, after a prompt, and in a block that shows no output."""
    text = page.read_text()
    scripts = "".join(block for block in text.split("```")[1::2] if "\n$ " not in block)
    return [
        *re.findall(r"(?:`|\n\$ )(kbq [a-z][^`\n]*)", text),
        *re.findall(r"\n *(kbq [^#\n]*)", scripts),
    ]


def wording(output):
    """Without line breaks, times and decimals, which differ from run to run."""
    return " ".join(re.sub(r"\d+([-:.]\d+)+|\d+(?=%)", "N", output).split())


def follow(page, folder):
    """Type the page's commands. Each must print what the page shows, with ... for anything."""
    _, *parts = re.split(r"^\$ ", blocks(page, "console"), flags=re.MULTILINE)
    steps = [part.split("\n", 1) for part in parts]
    assert steps
    script = "exec 2>&1\n" + "".join(f"{command}\nprintf '\\f'\n" for command, _ in steps)
    for (command, shown), printed in zip(steps, shell(script, folder).split("\f"), strict=False):
        pattern = ".*".join(re.escape(wording(part)) for part in shown.split("..."))
        assert re.fullmatch(pattern, wording(printed)), f"{command}\n{printed}"


def test_the_tutorial_prints_what_it_shows_and_the_python_examples_run(tmp_path):
    (tmp_path / "kbq").symlink_to(CHECKOUT / "kbq")
    follow("docs/tutorial.md", tmp_path)

    folder = tmp_path / "work/tutorial"
    (folder / "examples.py").write_text(blocks("docs/commands.md", "python"))
    printed = shell("python examples.py", folder)
    assert printed.startswith("n1 ['vision'] automatic\n")
    assert printed.endswith("[['databases']]\n")


def test_the_shell_completes_commands_and_choices(tmp_path):
    def completed(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return shell("kbq", tmp_path, _KBQ_COMPLETE="bash_complete", **words).split()

    assert completed("kbq cla") == ["plain,classify"]
    assert completed("kbq export --format ma") == ["plain,marcxml", "plain,marc"]


def test_the_reference_has_every_command():
    rows = re.findall(r"^\| (`.*?) \| ", (CHECKOUT / "docs/commands.md").read_text(), re.MULTILINE)
    listed = [{"kbq", *re.findall(r"\w+", row)} for row in rows]
    assert [name for name in commands() if not any(set(name.split()) <= r for r in listed)] == []


def test_the_reference_has_every_method_of_library():
    _, section = (CHECKOUT / "docs/commands.md").read_text().split("\n## Python\n")
    methods = [name for name, _ in inspect.getmembers(Library, inspect.isfunction)]
    assert [name for name in methods if name[0] != "_" and f"`{name}`" not in section] == []


def test_every_command_that_the_manual_shows_has_the_options_that_it_is_given():
    known = commands()
    for page in PAGES:
        for line in shown_commands(page):
            words = line.split()
            command = known.get(" ".join(words[:3])) or known.get(" ".join(words[:2]))
            assert command, (page.name, line)
            taken = {flag for option in command.params for flag in option.opts}
            taken |= {flag for option in command.params for flag in option.secondary_opts}
            assert {word for word in words if word.startswith("--")} <= taken, (page.name, line)


def test_the_readme_lists_every_page_and_every_link_leads_somewhere():
    readme = (CHECKOUT / "README.md").read_text()
    assert [one for one in (CHECKOUT / "docs").glob("*.md") if f"{one.name}) |" not in readme] == []
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            if anchor:
                assert anchor in anchors(linked), (page, target)
