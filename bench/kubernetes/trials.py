"""The measurements: binding a backlog, the same in groups, and starting on a full cluster."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from api import Api, BenchmarkError, Json
from plane import Plane, Process, control_plane

SCHEDULERS = ("kube-scheduler", "longshore")
ONLY_BINDS = "only binds"
PODS = "/api/v1/namespaces/default/pods"
EVENTS = "/api/v1/namespaces/default/events"
GROUPS = "/apis/scheduling.volcano.sh/v1beta1/namespaces/default/podgroups"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
DRA = "/apis/resource.k8s.io/v1"
CLAIMS = f"{DRA}/namespaces/default/resourceclaims"
DEVICES_PER_NODE = 8
PODS_PER_GROUP = 64
PODS_PER_NODE = 32
PODS_PER_APP = 50
PATIENCE = 600  # seconds, for one scheduler to do its work
EVENT_PATIENCE = 60

Figures = dict[str, float]


def node(index: int) -> tuple[str, Json]:
    name = f"node-{index}"
    room = {"cpu": str(PODS_PER_NODE), "memory": f"{4 * PODS_PER_NODE}Gi", "pods": "110"}
    ready = {"type": "Ready", "status": "True"}
    return "/api/v1/nodes", {
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
        "status": {"allocatable": room, "capacity": room, "conditions": [ready]},
    }


def pod(index: int, scheduler: str, on: str | None = None) -> tuple[str, Json]:
    resources = {"requests": {"cpu": "1", "memory": "4Gi"}}
    containers = [{"name": "main", "image": "work", "resources": resources}]
    labels = {"yunikorn.apache.org/app-id": f"app-{index // PODS_PER_APP}"}
    return PODS, {
        "metadata": {"name": f"pod-{index}", "labels": labels},
        "spec": {"schedulerName": scheduler, "nodeName": on, "containers": containers},
    }


def group(index: int) -> tuple[str, Json]:
    return GROUPS, {
        "apiVersion": "scheduling.volcano.sh/v1beta1",
        "kind": "PodGroup",
        "metadata": {"name": f"group-{index}"},
        "spec": {"minMember": PODS_PER_GROUP},
    }


def member(index: int) -> tuple[str, Json]:
    path, body = pod(index, "longshore")
    name = f"group-{index // PODS_PER_GROUP}"
    body["metadata"]["annotations"] = {"scheduling.k8s.io/group-name": name}
    return path, body


def group_kind() -> tuple[str, Json]:
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
        "metadata": {"name": "podgroups.scheduling.volcano.sh"},
        "spec": {
            "group": "scheduling.volcano.sh",
            "scope": "Namespaced",
            "names": {"kind": "PodGroup", "plural": "podgroups"},
            "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
        },
    }


def binding(index: int, nodes: int) -> tuple[str, Json]:
    body = {"metadata": {"name": f"pod-{index}"}, "target": {"name": f"node-{index % nodes}"}}
    return f"{PODS}/pod-{index}/binding", body


async def watch_binds(api: Api, count: int) -> asyncio.Task[list[float]]:
    """Starts to note when each of the next `count` pods is bound."""
    version = (await api.get(f"{PODS}?limit=1"))["metadata"]["resourceVersion"]

    async def note() -> list[float]:
        times: dict[str, float] = {}
        async for bound in api.watch(f"{PODS}?fieldSelector=spec.nodeName!%3D", version):
            times.setdefault(bound["name"], time.monotonic())
            if len(times) == count:
                break
        return list(times.values())

    return asyncio.create_task(note())


async def outcome(binds: asyncio.Task[list[float]], scheduler: Process) -> list[float]:
    for _ in range(PATIENCE):
        scheduler.check()
        if (await asyncio.wait([binds], timeout=1))[0]:
            return binds.result()
    raise BenchmarkError(f"{scheduler.log.stem} has not bound every pod after {PATIENCE} s")


async def settled_events(api: Api) -> int:
    """The number of Events, once it has stood still for two seconds."""
    count, deadline = await api.count(EVENTS), time.monotonic() + EVENT_PATIENCE
    while time.monotonic() < deadline:
        await asyncio.sleep(2)
        before, count = count, await api.count(EVENTS)
        if count == before:
            break
    return count


async def bind_backlog(contender: str, longshore: Path, nodes: int, pods: int) -> Figures:
    with control_plane() as plane:
        api = plane.api()
        await api.post_all(map(node, range(nodes)))
        name = contender if contender in SCHEDULERS else "nobody"
        await api.post_all(pod(index, name) for index in range(pods))
        binds = await watch_binds(api, pods)
        start = time.monotonic()
        if contender == ONLY_BINDS:
            cpu = time.process_time()
            await api.post_all(binding(index, nodes) for index in range(pods))
            times = await binds
            costs = {"cpu_seconds": time.process_time() - cpu, "events": await api.count(EVENTS)}
        else:
            with plane.scheduler(contender, longshore) as scheduler:
                times = await outcome(binds, scheduler)
                costs = {"events_at_last_bind": await api.count(EVENTS)}
                costs["events"] = await settled_events(api)
                costs |= {"cpu_seconds": scheduler.cpu_seconds(), "peak_mib": scheduler.peak_mib()}
        loads = Counter(item["spec"]["nodeName"] for item in (await api.get(PODS))["items"])
    if max(loads.values()) > PODS_PER_NODE:
        raise BenchmarkError(f"{contender} overcommitted {loads.most_common(1)[0][0]}")
    return rates(times, start) | costs | {"fullest_node": max(loads.values())}


async def bind_groups(longshore: Path, groups: int, *, as_gangs: bool) -> Figures:
    """The pods of so many groups fill the cluster, as gangs or as plain pods."""
    pods = groups * PODS_PER_GROUP
    with control_plane() as plane:
        api = plane.api()
        await api.post_all([group_kind()])
        await api.post_all(map(node, range(pods // PODS_PER_NODE)))
        await api.post_all(member(at) if as_gangs else pod(at, "longshore") for at in range(pods))
        await api.post_all(map(group, range(groups if as_gangs else 0)))
        binds = await watch_binds(api, pods)
        start = time.monotonic()
        with plane.scheduler("longshore", longshore) as scheduler:
            times = await outcome(binds, scheduler)
            costs = {"cpu_seconds": scheduler.cpu_seconds(), "peak_mib": scheduler.peak_mib()}
    return rates(times, start) | costs


def rates(times: list[float], start: float) -> Figures:
    return {
        "rate": (len(times) - 1) / (times[-1] - times[0]),
        "rate_from_start": len(times) / (times[-1] - start),
    }


async def fill(plane: Plane, nodes: int, pods: int, seconds: float) -> int:
    """Adds nodes, and as many of the pods as there is time for, already bound. Returns how many."""
    deadline = time.monotonic() + seconds

    def in_time() -> Iterator[tuple[str, Json]]:
        for index in range(pods):
            if time.monotonic() < deadline:
                yield pod(index, "longshore", f"node-{index % nodes}")

    await plane.api().post_all(map(node, range(nodes)))
    await plane.api().post_all(in_time())
    return await plane.api().count(PODS)


async def start_up(plane: Plane, name: str, longshore: Path) -> Figures:
    """From the start of a scheduler until it has bound the one pod that waits."""
    api = plane.api()
    await api.post_all([pod(await api.count(PODS), name)])
    binds = await watch_binds(api, 1)
    start = time.monotonic()
    with plane.scheduler(name, longshore) as scheduler:
        seconds = (await outcome(binds, scheduler))[0] - start
        await asyncio.sleep(3)  # Work that it does after its first bind takes memory too.
        return {
            "seconds": seconds,
            "cpu_seconds": scheduler.cpu_seconds(),
            "peak_mib": scheduler.peak_mib(),
        }


async def take_over(plane: Plane, longshore: Path, warm_within: int) -> Figures:
    """From when a standby gains the Lease until it has bound the one pod that waits."""
    api = plane.api()
    held = {"holderIdentity": "benchmark", "leaseDurationSeconds": warm_within}
    lease = LEASES, {"metadata": {"name": "takeover"}, "spec": held}
    await api.post_all([pod(await api.count(PODS), "longshore"), lease])
    version = (await api.get(LEASES))["metadata"]["resourceVersion"]
    binds = await watch_binds(api, 1)
    with plane.scheduler("longshore", longshore, "--lease-name", "takeover") as scheduler:
        changes = api.watch(f"{LEASES}?fieldSelector=metadata.name%3Dtakeover", version)
        await asyncio.wait_for(anext(changes), PATIENCE)
        gained = time.monotonic()
        return {
            "seconds": (await outcome(binds, scheduler))[0] - gained,
            "cpu_seconds": scheduler.cpu_seconds(),
            "peak_mib": scheduler.peak_mib(),
        }


def devices(index: int) -> tuple[str, Json]:
    name = f"node-{index}"
    attributes = {"model": {"string": "large"}}
    return f"{DRA}/resourceslices", {
        "metadata": {"name": name},
        "spec": {
            "driver": "gpu.example.com",
            "nodeName": name,
            "pool": {"name": name, "generation": 1, "resourceSliceCount": 1},
            "devices": [
                {"name": f"gpu-{at}", "attributes": attributes} for at in range(DEVICES_PER_NODE)
            ],
        },
    }


def claim(index: int) -> tuple[str, Json]:
    selector = {"cel": {"expression": "device.attributes['gpu.example.com'].model == 'large'"}}
    request = {"name": "gpu", "exactly": {"deviceClassName": "gpu", "selectors": [selector]}}
    spec = {"devices": {"requests": [request]}}
    return CLAIMS, {"metadata": {"name": f"claim-{index}"}, "spec": spec}


def claimant(index: int, scheduler: str) -> tuple[str, Json]:
    path, body = pod(index, scheduler)
    body["spec"]["resourceClaims"] = [{"name": "gpu", "resourceClaimName": f"claim-{index}"}]
    return path, body


async def bind_claims(name: str, longshore: Path, nodes: int) -> Figures:
    """Pods that each claim one device take half of those that the nodes have."""
    pods = nodes * DEVICES_PER_NODE // 2
    with control_plane() as plane:
        api = plane.api()
        await api.post_all([(f"{DRA}/deviceclasses", {"metadata": {"name": "gpu"}})])
        await api.post_all(make(index) for index in range(nodes) for make in (node, devices))
        await api.post_all(map(claim, range(pods)))
        await api.post_all(claimant(index, name) for index in range(pods))
        binds = await watch_binds(api, pods)
        start = time.monotonic()
        with plane.scheduler(name, longshore) as scheduler:
            times = await outcome(binds, scheduler)
            costs = {"cpu_seconds": scheduler.cpu_seconds(), "peak_mib": scheduler.peak_mib()}
        claims = (await api.get(CLAIMS))["items"]
        given = [each["status"]["allocation"]["devices"]["results"][0] for each in claims]
        if len({(each["pool"], each["device"]) for each in given}) < pods:
            raise BenchmarkError(f"{name} gave a device twice")
        return rates(times, start) | costs
