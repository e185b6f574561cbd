"""Neo4j's settings. docker-compose.yml repeats the safe ones, and a test keeps the two equal."""

LOOPBACK = "127.0.0.1"


def safe_settings(bolt_port: int, http_port: int) -> dict[str, str]:
    """Replacements for the defaults that leak data, fill the disk or hang."""
    return {
        "dbms.usage_report.enabled": "false",
        "client.allow_telemetry": "false",
        "server.bolt.telemetry.enabled": "false",
        # Without this policy Neo4j Browser calls outside hosts even with telemetry off.
        "dbms.security.http_static_content_security_policy_header": (
            "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
            "font-src 'self' data:; worker-src 'self' blob:; base-uri 'none'; object-src 'none'; "
            f"frame-ancestors 'none'; connect-src 'self' ws://{LOOPBACK}:{bolt_port}"
        ),
        "dbms.security.http_access_control_allow_origin": f"http://{LOOPBACK}:{http_port}",
        "server.bolt.advertised_address": f"{LOOPBACK}:{bolt_port}",
        "server.directories.import": "import",
        "server.memory.pagecache.size": "512m",
        "db.lock.acquisition.timeout": "20s",
        "db.tx_log.preallocate": "false",
        "db.tx_log.rotation.retention_policy": "128M size",
        "db.tx_log.rotation.size": "32M",
        "db.checkpoint.interval.time": "30s",
    }


def private_settings(bolt_port: int, http_port: int) -> dict[str, str]:
    return safe_settings(bolt_port, http_port) | {
        "dbms.security.auth_enabled": "true",
        "server.default_listen_address": LOOPBACK,
        "server.bolt.listen_address": f"{LOOPBACK}:{bolt_port}",
        "server.http.listen_address": f"{LOOPBACK}:{http_port}",
        "server.http.advertised_address": f"{LOOPBACK}:{http_port}",
        "internal.dbms.bolt.netty_server_shutdown_quiet_period": "0",
    }
