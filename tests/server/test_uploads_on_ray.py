"""Uploads from beginning to end: over TLS, on Ray, through a kill, and on a cluster."""

import shutil

from arena.workers.ray.start import loopback_cluster
from support.certificates import self_signed
from support.cli import require
from support.contests import Served, greedy_bot, refused
from support.sandbox import needs_sandbox

pytestmark = needs_sandbox

TLS = 'uploads = true\ntls_cert = "cert.pem"\ntls_key = "key.pem"'
CPP = {
    "bot.toml": 'build = "g++ -o bot bot.cpp"\ncommand = "./bot"\nprotocol = "stdio"\n',
    "bot.cpp": r"""
#include <stdio.h>
#include <string.h>

int main() {
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0; fflush(stdout)) {
        if (!strncmp(line, "{\"start\"", 8)) {
            puts("ready");
        } else if (!strncmp(line, "{\"decision\"", 11)) {
            puts(strtok(strchr(strstr(line, "\"text\"") + 6, '"'), "\""));
        }
    }
}
""",
}


def test_uploads_are_rated_on_ray_and_go_on_after_a_kill(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    require(shutil.which("g++"), "g++")
    cert, _ = self_signed(tmp_path)
    (tmp_path / "snake.py").write_text(greedy_bot())
    (tmp_path / "sea").mkdir()
    for name, text in CPP.items():
        (tmp_path / "sea" / name).write_text(text)
    how = {"games": 2, "owners": ["ann", "ben"], "ca": cert, "options": ["--workers", "2"]}
    with Served(tmp_path, server=TLS, **how) as served:
        to = "--upload", "--to", f"grpcs://{served.target}", "--ca", cert
        served.command("submit", "snake.py", *to, owner="ann")
        served.has_games("snake", 2)
        served.command("submit", "sea", *to, owner="ben")
        served.server.close()  # kill -9, as soon as the upload has been acknowledged
        before = {name: len(served.games(bot=name)) for name in ("snake", "sea")}
        shutil.rmtree(tmp_path / "sea")
        league = tmp_path / "league.toml"
        league.write_text(league.read_text().replace("games_per_bot = 2", "games_per_bot = 20"))
        served.restart()
        for name, games in before.items():
            served.has_games(name, games + 5)
            row = served.row(name)
            assert (row.HasField("elo"), row.online, row.faults) == (True, True, 0)
        assert "starting Ray" in served.server.output


def test_on_a_cluster_the_trial_and_the_games_are_played_on_its_nodes(tmp_path):
    with loopback_cluster() as cluster:
        cluster.add_node(num_cpus=1)
        options = ["--ray", cluster.address]
        with Served(tmp_path, server="uploads = true", games=2, options=options) as served:
            with refused("FAILED_PRECONDITION", "no package 'no_such_package'"):
                served.upload("far", {"bot.py": "import no_such_package"})
            files = {
                "bot.py": "print(open('data.txt').read())\n" + greedy_bot(),
                "data.txt": "here",
            }
            served.upload("far", files)
            served.has_games("far", 2)
            assert served.row("far").faults == 0
            output = b"".join(part.data for part in served.call("Download", name="far", logs=True))
            assert output.count(b"here") >= 2  # once in the trial, and once for a worker
