#!/usr/bin/env python3
"""Breaks the engine on purpose, in a copy under target/, to see whether the loom models notice.

orderings  weakens each ordering and fence in turn. A survivor needs a reason in survivors.toml.
bugs       plants each bug of bugs.toml. The models listed with it must fail, and every model
           must be listed somewhere.

All the mutants are compiled into one program, and a variable of the environment chooses one.
Run the models themselves first: one that fails anyway would seem to catch everything.
"""

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
COPY = ROOT / "target" / "mutants"
SOURCE = COPY / "engine" / "src"

MODELLED = [
    "entry/*.rs", "shard/*.rs", "driver/reactor/*.rs", "driver/reminders.rs", "pool/idle.rs",
    "pool/claim.rs", "state/wall_watch.rs", "sync/registry.rs", "../capi/src/gate.rs",
]
WEAKER = {
    "Acquire": ["Relaxed"],
    "Release": ["Relaxed"],
    "AcqRel": ["Acquire", "Release"],
    "SeqCst": ["AcqRel"],
}
ORDERING = re.compile(rf"\b({'|'.join(WEAKER)})(?=\)|, \w+[,)])")
# It relies on rustfmt: a body ends at the first brace that is indented like its function.
FUNCTION = re.compile(r"^( *)(?:pub\S* )?(?:unsafe )?fn (\w+)(?:(?!;\n).)*?\{\n(.*?)^\1\}$", re.M | re.S)
CHOICE = """
fn mutant() -> Option<usize> {
    static CHOSEN: std::sync::OnceLock<Option<usize>> = std::sync::OnceLock::new();
    *CHOSEN.get_or_init(|| std::env::var("MUTANT").ok()?.parse().ok())
}
"""
PATIENCE_SECONDS = 600


class Edit(NamedTuple):
    path: Path
    start: int
    end: int
    new: str


class Mutant(NamedTuple):
    name: str
    edits: list[Edit]


def table(name):
    return tomllib.loads((HERE / name).read_text())


def function_around(edit):
    for function in FUNCTION.finditer(edit.path.read_text()):
        if function.start(3) <= edit.start and edit.end <= function.end(3):
            return function
    sys.exit(f"{edit} is not inside the body of one function")


def weakenings():
    for path in sorted(path for pattern in MODELLED for path in SOURCE.glob(pattern)):
        text = path.read_text()
        for found in ORDERING.finditer(text):
            line = text[: found.start()].rsplit("\n", 1)[-1]
            if "//" in line or line.startswith("use "):
                continue
            for weaker in WEAKER[found[0]]:
                edit = Edit(path, *found.span(), f"std::sync::atomic::Ordering::{weaker}")
                place = f"{path.relative_to(SOURCE)} {function_around(edit)[2]}"
                yield Mutant(f"{place}: {found[0]} to {weaker}", [edit])


def planted_bugs():
    def locate(name, edit):
        path, old = SOURCE / edit["file"], edit["old"]
        if path.read_text().count(old) != 1:
            sys.exit(f"{name}: its text is not in {edit['file']} exactly once")
        start = path.read_text().index(old)
        return Edit(path, start, start + len(old), edit["new"])

    for name, bug in table("bugs.toml").items():
        yield Mutant(name, [locate(name, edit) for edit in [bug, *bug.get("also", [])]])


def build(mutants):
    """Starts each function with a broken copy of its body for each mutant that edits it."""
    copies = defaultdict(list)
    for number, mutant in enumerate(mutants):
        for edit in mutant.edits:
            text, (start, end) = edit.path.read_text(), function_around(edit).span(3)
            body = text[start : edit.start] + edit.new + text[edit.end : end]
            copies[edit.path].append((start, f"if crate::mutant() == Some({number}) {{ return {{ {body} }}; }}\n"))
    for path, insertions in copies.items():
        text = path.read_text()
        for start, copy in sorted(insertions, reverse=True):
            text = text[:start] + copy + text[start:]
        path.write_text(text)
    with (COPY / "loom-tests" / "src" / "lib.rs").open("a") as root:
        root.write(CHOICE)

    command = "cargo test -p loom-tests --no-run --message-format=json-render-diagnostics".split()
    built = subprocess.run(command, cwd=COPY, capture_output=True, text=True)
    if built.returncode:
        sys.exit(built.stderr)
    messages = map(json.loads, built.stdout.splitlines())
    return next(filter(None, (message.get("executable") for message in messages)))


def failure(binary, model, number):
    """How the model fails on that mutant, or `None` if it passes."""
    # One process for each, because a failure inside loom often aborts.
    run = subprocess.run(
        [binary, "--exact", model, "--nocapture"],
        env=os.environ | {"MUTANT": str(number), "RUST_BACKTRACE": "0"},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    message = re.search(r"panicked at .*\n(.{0,70})", run.stderr)
    return (message[1] if message else f"exit status {run.returncode}") if run.returncode else None


def orderings(binary, models, mutants, only):
    """Yields what is wrong."""
    reasons, survivors = table("survivors.toml"), set()
    # Each survivor costs a run of every model. A weak ordering seldom needs a deep search to show.
    os.environ.setdefault("LOOM_MAX_PREEMPTIONS", "2")
    models = [model for model in models if "::stalls::" not in model]
    for number, name in mutants:
        if not re.search(only, name):
            continue
        killer = next((model for model in models if failure(binary, model, number)), None)
        print(f"{name}: {f'caught by {killer}' if killer else 'survives'}", flush=True)
        if killer:
            models.sort(key=lambda model: model != killer)  # It may well catch the next one too.
        else:
            survivors.add(name)
    listed = {name for name in reasons if re.search(only, name)}
    yield from (f"{name}: needs a model or an entry in survivors.toml" for name in survivors - listed)
    yield from (f"{name}: needs no entry in survivors.toml" for name in listed - survivors)


def bugs(binary, models, mutants, only):
    """Yields what is wrong."""
    unproven, planted = set(models), table("bugs.toml")
    for number, name in mutants:
        expected = [f"models::{model}" for model in planted[name]["fails"]]
        unproven -= set(expected)
        if not re.search(only, name):
            continue
        print(name)
        for model in expected:
            how = failure(binary, model, number)
            print(f"    {model}: {how or 'PASSES'}", flush=True)
            if not how:
                yield f"{name}: {model} passes"
    yield from (f"{model}: no bug is planted for it" for model in sorted(unproven))


def main():
    kinds = {"orderings": (orderings, weakenings), "bugs": (bugs, planted_bugs)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for the mutants' names")
    arguments = parser.parse_args()

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Copied with new times, so that cargo builds it again.
    skipped = shutil.ignore_patterns("target", ".git")
    shutil.copytree(ROOT, COPY, ignore=skipped, copy_function=shutil.copy, dirs_exist_ok=True)
    # Both kinds, so that a run of the other finds its code compiled.
    mutants = [(kind, mutant) for kind, (_, find) in kinds.items() for mutant in find()]
    binary = build([mutant for _, mutant in mutants])
    listed = subprocess.check_output([binary, "--list"], text=True)
    models = re.findall(r"^(models::\S+): test$", listed, re.MULTILINE)
    chosen = [(number, mutant.name) for number, (kind, mutant) in enumerate(mutants) if kind == arguments.kind]
    check, _ = kinds[arguments.kind]
    sys.exit("\n".join(check(binary, models, chosen, arguments.only)) or None)


if __name__ == "__main__":
    main()
