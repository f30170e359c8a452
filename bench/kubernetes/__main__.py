"""Measures `longshore serve` beside kube-scheduler on a real API server. See ../README.md."""

import argparse
import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from statistics import median

from api import BenchmarkError, Json
from plane import control_plane
from trials import (
    DEVICES_PER_NODE,
    ONLY_BINDS,
    PODS_PER_GROUP,
    PODS_PER_NODE,
    SCHEDULERS,
    Figures,
    bind_backlog,
    bind_claims,
    bind_groups,
    fill,
    start_up,
    take_over,
)

HEADINGS = {
    "rate": "Binds a second",
    "rate_from_start": "With start-up",
    "seconds": "Seconds to first bind",
    "cpu_seconds": "CPU seconds",
    "peak_mib": "Peak MiB",
    "events_at_last_bind": "Events at last bind",
    "events": "Events in the end",
    "fullest_node": "Pods on fullest node",
}
COMPARED = ("rate", "rate_from_start", "seconds", "cpu_seconds", "peak_mib")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 bench/kubernetes", description=__doc__)
    parser.add_argument("longshore", type=Path, help="the path of a longshore binary")
    measurements = ["binding", "groups", "claims", "start-up"]
    parser.add_argument("--only", choices=measurements, help="make one measurement")
    parser.add_argument("--json", action="store_true", help="print JSON, with every run")
    for flag, default, meaning in [
        ("--nodes", 1000, "binding and claims: nodes"),
        ("--pods", 5000, "binding: pods that wait"),
        ("--repeat", 3, "all but start-up: report the median of this many runs"),
        ("--groups", 500, f"groups: gangs of {PODS_PER_GROUP} pods"),
        ("--start-nodes", 5000, "start-up: nodes"),
        ("--start-pods", 150_000, "start-up: pods that run"),
        ("--fill-seconds", 300, "start-up: settle for the pods that can be created in this time"),
    ]:
        parser.add_argument(
            flag, type=positive, default=default, metavar="N", help=f"{meaning} ({default})"
        )
    arguments = parser.parse_args()
    if not (arguments.longshore.is_file() and os.access(arguments.longshore, os.X_OK)):
        parser.error(f"{arguments.longshore} is not a program")
    if not 2 <= arguments.pods <= arguments.nodes * PODS_PER_NODE:
        parser.error(f"--pods must be from 2 to {PODS_PER_NODE} times --nodes")
    if arguments.start_pods + len(SCHEDULERS) >= arguments.start_nodes * PODS_PER_NODE:
        parser.error(f"--start-pods must leave room: a node holds {PODS_PER_NODE}")
    arguments.longshore = arguments.longshore.resolve()
    return arguments


async def measure_binding(longshore: Path, nodes: int, pods: int, repeat: int) -> Json:
    runs: dict[str, list[Figures]] = {name: [] for name in (ONLY_BINDS, *SCHEDULERS)}
    for _ in range(repeat):
        for name, figures in runs.items():
            figures.append(await bind_backlog(name, longshore, nodes, pods))
            print(f"{name}: {figures[-1]['rate']:.0f} binds a second", file=sys.stderr)
    return {"nodes": nodes, "pods": pods, "runs": runs}


async def measure_groups(longshore: Path, groups: int, repeat: int) -> Json:
    runs: dict[str, list[Figures]] = {"plain pods": [], "longshore": []}
    for _ in range(repeat):
        for name, figures in runs.items():
            figures.append(await bind_groups(longshore, groups, as_gangs=name == "longshore"))
    pods = groups * PODS_PER_GROUP
    return {"nodes": pods // PODS_PER_NODE, "pods": pods, "runs": runs}


async def measure_claims(longshore: Path, nodes: int, repeat: int) -> Json:
    runs: dict[str, list[Figures]] = {name: [] for name in SCHEDULERS}
    for _ in range(repeat):
        for name, figures in runs.items():
            figures.append(await bind_claims(name, longshore, nodes))
    return {"nodes": nodes, "pods": nodes * DEVICES_PER_NODE // 2, "runs": runs}


async def measure_start_up(longshore: Path, nodes: int, pods: int, seconds: int) -> Json:
    with control_plane() as plane:
        pods = await fill(plane, nodes, pods, seconds)
        print(f"created {pods} pods", file=sys.stderr)
        runs = {name: [await start_up(plane, name, longshore)] for name in SCHEDULERS}
        warm_within = int(runs["longshore"][0]["seconds"] * 1.5) + 5
        runs["its standby"] = [await take_over(plane, longshore, warm_within)]
    return {"nodes": nodes, "pods": pods, "runs": runs}


def table(title: str, result: Json) -> str:
    """Markdown: each contender's medians, then Longshore's ratios to the others."""
    medians: dict[str, Figures] = {
        name: {key: median(run[key] for run in runs) for key in runs[0]}
        for name, runs in result["runs"].items()
    }
    ours = medians["longshore"]
    rows = {
        name: {
            key: f"{value:,.1f}" if "seconds" in key else f"{value:,.0f}"
            for key, value in row.items()
        }
        for name, row in medians.items()
    }
    for name, row in medians.items():
        if row is not ours:
            rows[f"longshore / {name}"] = {
                key: f"{ours[key] / row[key]:.2f}" for key in COMPARED if key in row
            }
    keys = [key for key in HEADINGS if key in ours]
    lines = [["", *(HEADINGS[key] for key in keys)], ["---"] * (len(keys) + 1)]
    lines += [[name, *(row.get(key, "") for key in keys)] for name, row in rows.items()]
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return f"{title}: {result['nodes']:,} nodes, {result['pods']:,} pods\n\n{body}\n"


async def main(given: argparse.Namespace) -> None:
    results: dict[str, Json] = {}

    def report(title: str, result: Json) -> None:
        results[title] = result
        if not given.json:
            print(table(title, result), flush=True)

    if given.only in {None, "binding"}:
        size = given.nodes, given.pods, given.repeat
        report("binding", await measure_binding(given.longshore, *size))
    if given.only in {None, "groups"}:
        report("groups", await measure_groups(given.longshore, given.groups, given.repeat))
    if given.only in {None, "claims"}:
        report("claims", await measure_claims(given.longshore, given.nodes, given.repeat))
    if given.only in {None, "start-up"}:
        size = given.start_nodes, given.start_pods, given.fill_seconds
        report("start-up", await measure_start_up(given.longshore, *size))
    if given.json:
        print(json.dumps(results, indent=2))


if __name__ == "__main__":
    # As on Ctrl-C, the control plane is stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        asyncio.run(main(parse_arguments()))
    except (BenchmarkError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
