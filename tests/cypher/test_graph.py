import pytest
import trustme

import wardgraph
from wardgraph.server import private
from wardgraph_cypher.graph import LONGEST_CYPHER, Graph


def test_an_endless_result_and_a_huge_statement_are_refused(connection):
    endless = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN a, b"
    with pytest.raises(wardgraph.InputError, match="limit of 500 rows"):
        connection.run_text(endless, most_rows=500)
    assert len(connection.run_text(f"{endless} LIMIT 500", most_rows=500)[1]) == 500
    with pytest.raises(wardgraph.InputError, match="characters"):
        wardgraph.cypher(connection, "RETURN 1" + " " * LONGEST_CYPHER)


def test_a_routing_address_over_tls_checks_the_certificate_and_sends_bookmarks(tmp_path, monkeypatch, small_hpo):
    authority, settings = trustme.CA(), private.private_settings
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    certificate = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "public.crt")
    certificate.private_key_pem.write_to_path(tmp_path / "private.key")
    tls = {"server.bolt.tls_level": "OPTIONAL", "dbms.ssl.policy.bolt.enabled": "true"}
    tls |= {"dbms.ssl.policy.bolt.base_directory": tmp_path, "dbms.ssl.policy.bolt.client_auth": "NONE"}
    monkeypatch.setattr(private, "private_settings", lambda *ports: settings(*ports) | tls)
    server = private.PrivateServer(tmp_path / "home")
    try:
        status = server.start()
        monkeypatch.setenv("NEO4J_PASSWORD", status.password_file.read_text())
        for scheme in ("bolt+s", "neo4j+s"):
            monkeypatch.setenv("NEO4J_URI", status.uri.replace("bolt", scheme))
            with pytest.raises(wardgraph.OperationalError, match=r"TLS .* issuer"):
                wardgraph.connect()
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        with wardgraph.connect() as graph:
            before = set(graph._bookmarks.get_bookmarks())
            wardgraph.load_hpo(graph, small_hpo)
            assert set(graph._bookmarks.get_bookmarks()) - before
            assert "HP:0001919" in set(wardgraph.query(graph, "find-term", text="acute kidney")["term"])
            with pytest.raises(wardgraph.InputError, match="only reading"):
                wardgraph.cypher(graph, "CREATE ()")
    finally:
        server.stop()


def test_a_password_in_the_address_is_refused_and_not_repeated():
    with pytest.raises(wardgraph.InputError, match="no login") as refusal:
        Graph("neo4j://me:secret@127.0.0.1:1", "me", "secret")
    assert "secret" not in str(refusal.value)
