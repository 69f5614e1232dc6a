"""The only way in which this project starts Ray or connects to it.

Left to its defaults, Ray listens on the machine's outward address, and its dashboard process asks
the clouds' metadata addresses who they are and reports to a statistics host, even with the
dashboard and the statistics turned off. `_import_ray` prevents all of that. Some settings are read
when Ray is imported, so no module may import it before a function here has.
"""

import functools
import json
import logging
import os
import re
import secrets
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from arena.errors import ArenaError, InputError
from arena.workers.ray import sweeper

_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"  # `ray job submit` puts its settings here.
_ANY_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, each worker would copy the working folder and build an environment.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # A call after shutdown would start another Ray, with the defaults.
    "RAY_ENABLE_AUTO_CONNECT": "0",
}
_OWN_RAY = {
    **_ANY_RAY,
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name: the node's address is loopback
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),  # or Ray would write one into the user's home
    "RAY_worker_niceness": "0",  # bots are on a clock, and would inherit a low priority
    "SPT_NOENV": "1",  # naming a process must not overwrite the environment that marks it as ours
    "RAY_enable_metrics_collection": "false",
    "RAY_task_events_report_interval_ms": "0",
    _JOB: "{}",  # A job's files and packages are on its cluster, and not on this Ray.
}
# The dashboard must not run. The autoscaler and the log monitor only slow the start down.
_UNWANTED_PROCESSES = ("start_api_server", "start_monitor", "start_log_monitor")
_OBJECT_STORE_BYTES = 200 * 2**20
_CONNECT_SECONDS = 10
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_HTTP2_SETTINGS = b"\x04"  # the type of the frame with which a gRPC server begins
_in_use = threading.Lock()


@contextmanager
def own_ray(cpus: int, folder: str | None = None) -> Iterator[None]:
    """Run a private Ray on loopback that contacts nobody, and leave nothing of it behind.

    Stay on one thread: Ray's processes die with the thread that started them.
    Give a `folder` only if it is a `sweeper.swept_folder`.
    """
    with _alone(), _private_settings(folder) as ray:
        options = {
            "num_cpus": cpus,
            "object_store_memory": _OBJECT_STORE_BYTES,
            # Keeps the working folder off the workers' path, where a user's `grpc.py` would be
            # imported in place of the real one.
            "job_config": ray.job_config.JobConfig(_client_job=True),
        }
        with _connected(ray, not_started, address="local", **options):
            yield


def not_started(cause: str) -> str:
    if re.search("timed out|timeout|failed to connect", cause, re.IGNORECASE):
        cause = "it took too long, as it can on a busy machine or one that is short of memory"
    return f"Ray did not start: {cause.rstrip('. ')}. Run again. --workers 1 needs no Ray."


@contextmanager
def existing_ray(address: str) -> Iterator[None]:
    """Connect to the user's cluster, with their token and addresses."""
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    if address != "auto":
        _check_address(address)
    with sweeper.swept_folder() as folder, _alone(), _environment(_ANY_RAY):
        # Ray makes one working folder on each node for each content, so this run gets its own.
        (working_dir := Path(folder, "upload")).mkdir()
        (working_dir / "run").write_text(secrets.token_hex())
        ray = _import_ray()
        failure = functools.partial(_not_joined, address)
        with _connected(ray, failure, address=address, runtime_env=_runtime_env(working_dir)):
            yield


def _runtime_env(working_dir: Path) -> dict[str, str]:
    """Ray refuses a second `working_dir` beside a job's own, from which its packages may come."""
    jobs = json.loads(os.environ.get(_JOB, "{}")).get("runtime_env") or {}
    return {} if "working_dir" in jobs else {"working_dir": str(working_dir)}


def is_in_a_jobs_folder(path: Path) -> bool:
    """Whether this is in the copy of a job's `working_dir`, which Ray keeps only as a cache."""
    return _JOB in os.environ and "working_dir_files" in path.parts


def _not_joined(address: str, cause: str) -> str:
    if cause.startswith("Version mismatch"):
        cause += "Install the same Python and Ray on every machine, down to the last number."
    elif cause.startswith("No node info found"):
        cause = "this machine is not one of its nodes. Run arena on one that is."
    return f"cannot use the Ray cluster at {address}: {cause}"


@contextmanager
def loopback_cluster() -> Iterator[Any]:
    """An empty `ray.cluster_utils.Cluster`, as private as `own_ray`, for tests and benchmarks.

    While it lasts, child processes inherit what `--ray ADDRESS` needs in order to join it.
    """
    with _private_settings():
        from ray.cluster_utils import Cluster

        cluster: Any = Cluster(shutdown_at_exit=False)
        try:
            yield cluster
        finally:
            cluster.shutdown()


@contextmanager
def offline_node(address: str, head: str | None, cpus: int, token: str) -> Iterator[str]:
    """One node of a test's cluster, on a host that has no route out. Gives the head's address.

    The node listens on `address`. Without a `head` to join, it is the head. Its folder is
    `$RAY_TMPDIR`, and its processes end with this one.
    """
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    if any(int(route.split()[2], 16) or not int(route.split()[7], 16) for route in routes):
        raise ArenaError("this host has a gateway or a default route, so no node is started on it")
    with _environment({**_OWN_RAY, "RAY_AUTH_TOKEN": token}):
        ray = _import_ray()
        settings = ray._private.parameter.RayParams(
            node_ip_address=address,
            gcs_address=head,
            num_cpus=cpus,
            num_gpus=0,
            object_store_memory=_OBJECT_STORE_BYTES,
            min_worker_port=0,
            max_worker_port=0,
        )
        node = ray._private.node.Node(settings, head=head is None)
        try:
            yield node.gcs_address
        finally:
            node.kill_all_processes(check_alive=False)


@contextmanager
def _alone() -> Iterator[None]:
    """A process can use one Ray at a time, and our shutdown would end the other."""
    ray = sys.modules.get("ray")
    if not _in_use.locked() and ray and ray.is_initialized():
        raise ArenaError("this program uses Ray itself. Play with workers=1, which needs no Ray")
    if not _in_use.acquire(blocking=False):
        raise ArenaError("another thread is playing on Ray. Wait for it, or play with workers=1")
    try:
        yield
    finally:
        _in_use.release()


@contextmanager
def _private_settings(swept: str | None = None) -> Iterator[Any]:
    with (
        nullcontext(swept) if swept else sweeper.swept_folder() as folder,
        _environment({**_OWN_RAY, sweeper.MARK: folder}),
    ):
        ray = _import_ray()
        if getattr(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", True):
            raise ArenaError(
                "Ray would listen beyond this machine, because it was imported before arena "
                "could configure it. Use --workers 1, which needs no Ray."
            )
        yield ray


def _import_ray() -> Any:
    on_exception = sys.excepthook
    import ray
    from ray._private.node import Node

    sys.excepthook = on_exception  # Ray has put its own in
    for method in _UNWANTED_PROCESSES:
        if not hasattr(Node, method):  # assigning to it would succeed, and guard nothing
            raise ArenaError(
                f"Ray {ray.__version__} cannot be kept off the network: it has no Node.{method}. "
                "Install arena again to get the Ray that it was tested with, or use --workers 1."
            )
        setattr(Node, method, lambda *args, **kwargs: None)
    # Despite `log_to_driver`, a lost worker or node would put a page of log on standard output.
    ray._private.worker._worker_logs_enabled = False
    return ray


@contextmanager
def _connected(ray: Any, failure: Callable[[str], str], **options: Any) -> Iterator[None]:
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        try:
            ray.init(
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.CRITICAL,
                **options,
            )
        except Exception as error:
            raise ArenaError(failure(str(error))) from error
        finally:
            if signal.getsignal(signal.SIGTERM) != on_terminate:  # Ray has put its own in
                signal.signal(signal.SIGTERM, on_terminate)
        yield
    finally:
        ray.shutdown()


def _check_address(address: str) -> None:
    """Refuse a wrong address now. Ray would retry it for minutes, or take it as "start one"."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or "/" in address:
        raise InputError(
            f"--ray takes the HOST:PORT of a cluster's head, or 'auto', not {address!r}. "
            "Run arena on one of the cluster's machines."
        )
    try:
        with socket.create_connection((host, port), _CONNECT_SECONDS) as head:
            if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
                head.sendall(_HTTP2_GREETING)
                if head.recv(4)[3:] != _HTTP2_SETTINGS:
                    raise OSError("something else listens there, such as the dashboard")
    except (OSError, UnicodeError) as error:
        raise ArenaError(
            f"no Ray cluster answers at {address}: {error}. "
            "Check the address, or leave --ray out to play on this machine."
        ) from error


@contextmanager
def _environment(settings: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
