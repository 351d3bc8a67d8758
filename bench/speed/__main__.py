"""Runs the benchmarks, prints a table, and exits 1 if a target is missed."""

import argparse
import sys

from bench.speed import commands, hops, large, memory, parts, prompts, recovery, sandbox, scale, waste, web
from bench.speed.rig import rigged

BENCHMARKS = {
    "hops": hops.hops,
    "shared-start": waste.shared_start,
    "added-tests": waste.added_tests,
    "redis-reads": waste.redis_reads,
    "large": large.large,
    "recovery": recovery.recovery,
    "sandbox": sandbox.sandbox,
    "stored": scale.stored,
    "submit": scale.submit,
    "batch": scale.batch,
    "parts": parts.parts,
    "slots": memory.slots,
    "output": memory.output,
    "footprint": memory.footprint,
    "commands": commands.commands,
    "first-page": web.first_page,
    "viewers": web.viewers,
    "prompts": prompts.prompts,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.speed")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"Of: {', '.join(BENCHMARKS)}.")
    names = parser.parse_args().names or BENCHMARKS
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"There is no benchmark {unknown.pop()}.")
    print("| Measure | Measured | Target | Holds |\n|---|---|---|---|")
    missed = False
    for name in names:
        with rigged() as rig:
            for row in BENCHMARKS[name](rig):
                print(
                    f"| {row.measure} | {row.measured} | {row.target} | {'Yes' if row.holds else '**No**'} |",
                    flush=True,
                )
                missed |= not row.holds
    return missed


sys.exit(main())
