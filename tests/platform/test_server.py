import json
import os
import socket
import stat
import subprocess
from dataclasses import replace

import psutil
import pytest
import yaml

import wardgraph
from tests.support import COMMAND, command, command_json, rows
from wardgraph.server import jars
from wardgraph.server.private import PrivateServer, free_ports
from wardgraph.server.settings import safe_settings
from wardgraph_cypher.graph import Graph


def test_the_private_server_starts_once_is_safe_and_survives_a_kill_and_a_failed_write(tmp_path):
    server = PrivateServer(tmp_path / "a home")
    env = {k: v for k, v in os.environ.items() if not k.startswith("NEO4J_")} | {"WARDGRAPH_HOME": str(server.home)}
    assert command_json("db", "status", env=env)["running"] is False
    try:
        starts = [subprocess.Popen([*COMMAND, "db", "start", "--json"], env=env, stdout=subprocess.PIPE) for _ in "ab"]
        first, second = (json.loads(start.communicate(timeout=400)[0]) for start in starts)
        assert first == second and first["running"]

        status = server.status()
        assert stat.S_IMODE(status.password_file.stat().st_mode) == 0o600
        listening = [c.laddr for c in psutil.Process(status.pid).net_connections() if c.status == "LISTEN"]
        assert {address.ip.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}
        bolt, http = (int(url.split(":")[2].split("/")[0]) for url in (status.uri, status.browser))
        with Graph(status.uri, "neo4j", "neo4j") as stranger, pytest.raises(wardgraph.OperationalError, match="login"):
            stranger.ping()
        with server.connect() as graph:
            live = dict(rows(graph, "SHOW SETTINGS YIELD name, value"))
            rows(graph, "CREATE (:Note {text: 'kept'})")
        assert live["dbms.usage_report.enabled"] == live["client.allow_telemetry"] == "false"
        assert live["dbms.security.http_access_control_allow_origin"] == f"http://127.0.0.1:{http}"
        assert live["server.directories.import"] == str(server.home / "neo4j" / "import")

        psutil.Process(status.pid).kill()
        while server.status().running or free_ports([bolt]) != [bolt]:
            pass
        with socket.create_server(("127.0.0.1", bolt)):
            kept = command_json("query", "--cypher", "MATCH (n:Note) RETURN n.text AS text", env=env)
        assert kept == [{"text": "kept"}]
        assert server.status().uri != status.uri

        # As on a full disk, the server can no longer add to a file. The next command starts another.
        with server.connect() as graph, pytest.raises(wardgraph.OperationalError, match="probably full"):
            psutil.Process(server.status().pid).rlimit(psutil.RLIMIT_FSIZE, (1, 1))
            rows(graph, "CREATE (:Note {text: 'refused'})")
        with server.connect() as graph:
            assert rows(graph, "MATCH (n:Note) RETURN n.text") == [("kept",)]

        status.password_file.write_bytes(b"\xff\xfe")
        with pytest.raises(wardgraph.OperationalError, match="refused the password in"):
            server.connect()
        status.password_file.unlink()
        with pytest.raises(wardgraph.OperationalError, match="password is missing"):
            server.connect()
        assert command_json("db", "stop", env=env)["running"] is False
    finally:
        server.stop()


def test_an_outside_server_that_is_down_gives_one_line():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = os.environ | {"NEO4J_URI": f"bolt://127.0.0.1:{closed.getsockname()[1]}", "NEO4J_PASSWORD": "x"}
        result = command("load", "hpo", env=env)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1 and "is not answering" in result.stderr


def test_a_damaged_jar_is_fetched_again_and_a_wrong_download_is_refused(tmp_path, monkeypatch):
    jar = jars.pinned()[0]
    [genuine] = jars.fetch([jar], jars.cache_folder())
    monkeypatch.setattr("jgo.maven.Artifact.resolve", lambda _: jar.path(tmp_path).write_bytes(genuine.read_bytes()))
    jar.path(tmp_path).parent.mkdir(parents=True)
    jar.path(tmp_path).write_bytes(b"cut short")
    assert jars.fetch([jar], tmp_path)[0].read_bytes() == genuine.read_bytes()
    with pytest.raises(wardgraph.OperationalError, match="pinned hash"):
        jars.fetch([replace(jar, sha256="0" * 64)], tmp_path)
    assert not jar.path(tmp_path).exists()


def test_compose_has_the_same_safe_settings_no_default_password_and_only_loopback_ports(docker_compose_file):
    neo4j = yaml.safe_load(docker_compose_file.read_text())["services"]["neo4j"]
    for key, value in safe_settings("${NEO4J_BOLT_PORT:-7687}", "${NEO4J_HTTP_PORT:-7474}").items():
        assert neo4j["environment"]["NEO4J_" + key.replace("_", "__").replace(".", "_")] == value
    assert neo4j["environment"]["NEO4J_AUTH"].startswith("neo4j/${NEO4J_PASSWORD:?")
    assert [port.split(":")[0] for port in neo4j["ports"]] == ["127.0.0.1"] * 2
