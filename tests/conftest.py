"""Every test that touches a graph uses a real Neo4j that this suite started, and no other."""

import os
import re
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

import wardgraph
from tests.support import answers, wipe
from wardgraph.server.private import PrivateServer, free_ports
from wardgraph.tasks import read_task
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.ontology import bundled

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The longest files first, so that no worker is left to finish alone."""
    longest = ("test_main_job", "test_release", "test_scheduling", "test_server", "test_tutorials")
    items.sort(key=lambda item: item.path.stem not in longest)


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NEO4J_")]:
            patch.delenv(name)
        patch.setenv("WARDGRAPH_HOME", str(tmp_path_factory.mktemp("home")))
        # These servers do not live long enough to repay Java's optimising compiler. Leaving it out also cuts the code
        # cache to 48 MB, which the compiled queries of a whole run fill, so the usual size is asked for again.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m")
        yield patch


@pytest.fixture(scope="session")
def docker_compose_file(pytestconfig):
    return pytestconfig.rootpath / "docker-compose.yml"


@pytest.fixture(scope="session")
def docker_setup():
    return ["up --detach neo4j"]


def docker_engine_runs():
    probes = (["docker", "info"], ["docker", "compose", "version"])
    return shutil.which("docker") and all(subprocess.run(p, capture_output=True).returncode == 0 for p in probes)


@pytest.fixture(scope="session")
def connection(request, environment):
    """Also points NEO4J_URI at the server, for the commands that tests run."""
    if docker_engine_runs():
        bolt, http = free_ports([0, 0])
        environment.setenv("NEO4J_BOLT_PORT", str(bolt))
        environment.setenv("NEO4J_HTTP_PORT", str(http))
        environment.setenv("NEO4J_PASSWORD", secrets.token_hex(16))
        environment.setenv("NEO4J_URI", f"bolt://127.0.0.1:{bolt}")
        request.getfixturevalue("docker_services").wait_until_responsive(answers, timeout=180, pause=1)
    else:
        server = PrivateServer()
        request.addfinalizer(server.stop)
        status = server.start()
        environment.setenv("NEO4J_PASSWORD", status.password_file.read_text())
        environment.setenv("NEO4J_URI", status.uri)
    with wardgraph.connect() as graph:
        yield graph


@pytest.fixture(scope="session")
def small_hpo(tmp_path_factory):
    """The real HPO, cut down to the terms of the catalogue and the KGDAL paper, and their ancestors."""
    header, *stanzas = bundled("hp.obo").read_text(encoding="utf-8").split("\n\n")
    by_id = {stanza.split()[2]: stanza for stanza in stanzas if stanza.startswith("[Term]")}
    wanted = ["HP:0001919", *(term for f in read_catalogue().values() for *_, term in f.indications)]
    wanted += [term for own in read_task("kgdal-paper").settings["kgdal"]["terms"].values() for term in own]
    for term in wanted:
        wanted.extend(set(re.findall(r"^is_a: (\S+)", by_id[term], re.MULTILINE)) - set(wanted))
    path = tmp_path_factory.mktemp("hpo") / "small.obo"
    path.write_text("\n\n".join([header, *(by_id[term] for term in sorted(set(wanted)))]) + "\n", encoding="utf-8")
    return path


@pytest.fixture
def empty(connection):
    wipe(connection)
    return connection


@pytest.fixture
def graph(empty, small_hpo):
    """A graph with the small HPO and nothing else."""
    wardgraph.load_hpo(empty, small_hpo)
    return empty


@pytest.fixture(scope="module")
def untrained(connection, small_hpo):
    """A simulated dataset `ward` and the ontology's vectors, shared by one module. Do not mix with `graph`."""
    wipe(connection)
    wardgraph.load_hpo(connection, small_hpo)
    wardgraph.load_simulated(connection, "ward", stays=200, seed=1)
    wardgraph.embed_transe(connection)
    return connection


@pytest.fixture(scope="module")
def ward(untrained):
    """The same, with a rolling model `m`."""
    wardgraph.train(untrained, "kgdal", "ward", "m", test=0.25, settings={"epochs": 2, "members": 1})
    return untrained


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("WARDGRAPH_TEST_DATA")):
        pytest.skip("WARDGRAPH_TEST_DATA does not name the folder of real data")
    return Path(folder)


@pytest.fixture
def in_a_folder(tmp_path, monkeypatch):
    """Work in an empty folder, where a load may write its draft mapping."""
    monkeypatch.chdir(tmp_path)
