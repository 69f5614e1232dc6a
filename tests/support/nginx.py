"""A real nginx on loopback, set up as docs/open-ladder.md says."""

import contextlib
import os
import re
import shutil
import socket
import subprocess

from support.certificates import self_signed
from support.cli import require, wait_until
from support.manual import blocks

# Its limits are far below nginx's defaults, so a short test shows that the stanza lifts them.
_AROUND = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    client_max_body_size 1k; client_body_timeout 1s;
    grpc_read_timeout 1s; grpc_send_timeout 1s; proxy_read_timeout 1s;
    STANZA
}
"""


@contextlib.contextmanager
def nginx(folder, server, page, *, without=None, key=None):
    """Gives its address and its certificate. `without` is a pattern to take out of the stanza."""
    program = require(shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin"), "nginx")
    folder.mkdir()
    cert, _ = self_signed(folder, key=key)
    with socket.create_server(("127.0.0.1", 0)) as free:
        target = f"127.0.0.1:{free.getsockname()[1]}"
    [stanza] = blocks("docs/open-ladder.md", "nginx")
    ours = {"127.0.0.1:50050": server, "127.0.0.1:8050": page, "/etc/ssl/arena": str(folder)}
    for written, actual in (ours | {"listen 443": f"listen {target}"}).items():
        assert written in stanza
        stanza = stanza.replace(written, actual)
    stanza = re.sub(without, "", stanza) if without else stanza
    (folder / "nginx.conf").write_text(_AROUND.replace("STANZA", stanza))
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(lambda: process.poll() is not None or (folder / "nginx.pid").exists())
            assert process.poll() is None
            yield target, cert
        finally:
            process.kill()
