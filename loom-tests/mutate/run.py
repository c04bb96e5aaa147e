#!/usr/bin/env python3
"""Breaks the engine on purpose, in a copy under target/, to see whether the loom models notice.

orderings  weakens each ordering and fence in turn. A survivor needs a reason in survivors.toml.
bugs       plants each bug of bugs.toml. The models listed with it must fail, and every model
           must be listed somewhere.

Run the models themselves first: one that fails anyway would seem to catch everything.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
COPY = ROOT / "target" / "mutants"
SOURCE = COPY / "engine" / "src"

MODELLED = ["entry/*.rs", "shard/*.rs", "pool/idle.rs", "sync/registry.rs"]
WEAKER = {
    "Acquire": ["Relaxed"],
    "Release": ["Relaxed"],
    "AcqRel": ["Acquire", "Release"],
    "SeqCst": ["AcqRel"],
}
ORDERING = re.compile(rf"\b({'|'.join(WEAKER)})(?=\)|, \w+[,)])")
PATIENCE_SECONDS = 600


def table(name):
    return tomllib.loads((HERE / name).read_text())


def build():
    command = "cargo test -p loom-tests --no-run --message-format=json-render-diagnostics".split()
    built = subprocess.run(command, cwd=COPY, capture_output=True, text=True)
    if built.returncode:
        sys.exit(built.stderr)
    messages = map(json.loads, built.stdout.splitlines())
    return next(filter(None, (message.get("executable") for message in messages)))


def passes(binary, model):
    # One process for each, because a failure inside loom often aborts.
    run = subprocess.run([binary, "--exact", model], capture_output=True, timeout=PATIENCE_SECONDS)
    return run.returncode == 0


@contextmanager
def mutant(path, text):
    original = path.read_text()
    path.write_text(text)
    try:
        yield build()
    finally:
        path.write_text(original)


def weakenings():
    """Yields a name, a file, and that file's text with one ordering weakened."""
    for path in sorted(path for pattern in MODELLED for path in SOURCE.glob(pattern)):
        text = path.read_text()
        for found in ORDERING.finditer(text):
            before, after = text[: found.start()], text[found.end() :]
            line = before.rsplit("\n", 1)[-1]
            if "//" in line or line.startswith("use "):
                continue
            function = re.findall(r"\bfn (\w+)", before)[-1]
            for weaker in WEAKER[found[0]]:
                name = f"{path.relative_to(SOURCE)} {function}: {found[0]} to {weaker}"
                yield name, path, f"{before}std::sync::atomic::Ordering::{weaker}{after}"


def orderings(models, only):
    """Yields what is wrong."""
    reasons = table("survivors.toml")
    # Each survivor costs a run of every model. A weak ordering seldom needs a deep search to show.
    os.environ.setdefault("LOOM_MAX_PREEMPTIONS", "2")
    models = [model for model in models if "::stalls::" not in model]
    mutants = list(weakenings())
    for name, path, text in mutants:
        reason = reasons.get(name)
        if only not in name:
            continue
        with mutant(path, text) as binary:
            killer = next((model for model in models if not passes(binary, model)), None)
        print(f"{name}: {f'caught by {killer}' if killer else 'survives'}", flush=True)
        if killer:
            models.sort(key=lambda model: model != killer)  # It may well catch the next one too.
        if bool(killer) == bool(reason):
            yield f"{name}: {'needs no' if killer else 'needs a model or an'} entry in survivors.toml"
    yield from (f"{name}: no such mutant" for name in reasons.keys() - {name for name, *_ in mutants})


def bugs(models, only):
    """Yields what is wrong."""
    unproven = set(models)
    for name, bug in table("bugs.toml").items():
        expected = [f"models::{model}" for model in bug["fails"]]
        unproven -= set(expected)
        if only not in name:
            continue
        path = SOURCE / bug["file"]
        if path.read_text().count(bug["old"]) != 1:
            yield f"{name}: its text is not in {bug['file']} exactly once"
            continue
        with mutant(path, path.read_text().replace(bug["old"], bug["new"])) as binary:
            blind = [model for model in expected if passes(binary, model)]
        print(f"{name}: caught by {len(expected) - len(blind)} of {len(expected)}", flush=True)
        yield from (f"{name}: {model} passes" for model in blind)
    yield from (f"{model}: no bug is planted for it" for model in sorted(unproven))


def main():
    kinds = {"orderings": orderings, "bugs": bugs}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("only", nargs="?", default="", help="a part of the mutants' names")
    arguments = parser.parse_args()

    # Copied with new times, so that cargo does not keep the last mutant.
    skipped = shutil.ignore_patterns("target", ".git")
    shutil.copytree(ROOT, COPY, ignore=skipped, copy_function=shutil.copy, dirs_exist_ok=True)
    binary = build()
    listed = subprocess.check_output([binary, "--list"], text=True)
    models = re.findall(r"^(models::\S+): test$", listed, re.MULTILINE)
    sys.exit("\n".join(kinds[arguments.kind](models, arguments.only)) or None)


if __name__ == "__main__":
    main()
