"""Fuzz one target with atheris: `python -m tests.fuzz cypher --runs 100000 --seed 7`.

A target is a module in `targets` that defines `SEEDS`, `try_input` and optionally `mutate_input`.
It may reject an input with a `StatusError`. Any other exception is a crash, printed once per source
location. libFuzzer ends the run on a timeout or at the memory limit.
"""

import argparse
import os
import shutil
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path
from random import Random

from boltproxy.errors import StatusError

TARGETS = ("codec", "session", "cypher", "lucene", "csv", "temporal")
_LIMIT_FLAGS = ("-max_len=2000", "-timeout=60", "-rss_limit_mb=1500")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sys.setrecursionlimit(10_000)  # as in the server
    run_fuzzer(options.target, options.runs, options.seed)


def run_fuzzer(name, run_count, seed):
    import atheris

    with atheris.instrument_imports(include=["boltproxy"], enable_loader_override=False):
        target = import_module(f"tests.fuzz.targets.{name}")
    corpus = Path(tempfile.mkdtemp(prefix="boltproxy-fuzz-"))
    for index, data in enumerate(Random(seed).sample(target.SEEDS, min(len(target.SEEDS), 500))):
        (corpus / str(index)).write_bytes(data)
    crashes, execution_count = set(), 0

    def try_input(data):
        nonlocal execution_count
        try:
            target.try_input(data)
        except StatusError:
            pass
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (crash := (type(error), frame.filename, frame.lineno)) not in crashes:
                crashes.add(crash)
                print(f"Input: {data!r}", *traceback.format_exception(error, limit=-4), sep="\n")
        execution_count += 1
        if execution_count == run_count:
            print(f"{name}: {execution_count} executions, {len(crashes)} crashes", flush=True)
            shutil.rmtree(corpus)
            os._exit(bool(crashes))  # libFuzzer never returns

    def mutate_input(data, max_size, seed):
        random = Random(seed)
        if hasattr(target, "mutate_input") and random.random() < 0.8:
            return target.mutate_input(data, random)[:max_size]
        return atheris.Mutate(data, max_size)

    flags = [*_LIMIT_FLAGS, f"-seed={seed}", "-verbosity=0", f"-artifact_prefix={corpus}-"]
    atheris.Setup([name, *flags, str(corpus)], try_input, custom_mutator=mutate_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
