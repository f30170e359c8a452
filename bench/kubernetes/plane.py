"""A throwaway control plane, and the schedulers that run against it."""

import json
import os
import ssl
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from api import Api, BenchmarkError

SUITE = Path(__file__).resolve().parents[2] / "drivers/cli/tests/cluster"
UNLIMITED = 1_000_000  # requests a second


@cache
def programs() -> Path:
    """The directory with Kubernetes' programs, which are installed if need be."""
    return Path(subprocess.check_output([SUITE / "run", "--install"], text=True).strip())


@dataclass(frozen=True)
class Process:
    child: subprocess.Popen[bytes]
    log: Path

    def check(self) -> None:
        if self.child.poll() is not None:
            raise BenchmarkError(f"{self.log.stem} has ended:\n{self.log.read_text()[-2000:]}")

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.child.pid}/stat").read_text().rpartition(") ")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@dataclass(frozen=True)
class Plane:
    directory: Path

    def api(self) -> Api:
        port = int((self.directory / "server").read_text().rpartition(":")[2])
        tls = ssl.create_default_context(cafile=self.directory / "pki/ca.crt")
        return Api(port, tls, (self.directory / "pki/tokens.csv").read_text().split(",")[0])

    def script(self, verb: str, *arguments: str) -> None:
        command = [str(SUITE / "control-plane"), verb, str(self.directory), *arguments]
        environment = os.environ | {"KUBE_BIN": str(programs())}
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)

    @contextmanager
    def scheduler(self, name: str, longshore: Path, *flags: str) -> Iterator[Process]:
        """Runs `longshore` or `kube-scheduler`, for the pods that name it."""
        kubeconfig = str(self.directory / "kubeconfig")
        if name == "longshore":
            command = [str(longshore), "serve", "--kubeconfig", kubeconfig]
            command += ["--namespace", "default", "--listen", "127.0.0.1:0", *flags]
        else:
            config = {
                "apiVersion": "kubescheduler.config.k8s.io/v1",
                "kind": "KubeSchedulerConfiguration",
                "clientConnection": {
                    "kubeconfig": kubeconfig,
                    "qps": UNLIMITED,
                    "burst": UNLIMITED,
                },
                "leaderElection": {"leaderElect": False},
                "profiles": [{"schedulerName": name}],
            }
            (self.directory / "scheduler.json").write_text(json.dumps(config))
            command = [str(programs() / name), "--config", str(self.directory / "scheduler.json")]
            command += ["--bind-address", "127.0.0.1", "--secure-port", "0"]
        log = self.directory / f"{name}.log"
        with (
            log.open("wb") as output,
            subprocess.Popen(command, stdout=output, stderr=output) as child,
        ):
            try:
                yield Process(child, log)
            finally:
                child.kill()


@contextmanager
def control_plane() -> Iterator[Plane]:
    """etcd and the API server. The controllers would only take CPU time from what is measured."""
    with tempfile.TemporaryDirectory(prefix="longshore-") as directory:
        plane = Plane(Path(directory))
        try:
            plane.script("up")
            plane.script("stop", "kube-controller-manager")
            yield plane
        finally:
            plane.script("down")
