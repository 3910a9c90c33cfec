import json
import os
import socket
import tempfile
import unittest
from pathlib import Path
from unittest.mock import patch

from muster_bus import SettingError, Worker
from muster_bus._broker import endpoint_of
from muster_bus._settings import local_dev, worker_settings


class Settings(unittest.TestCase):
    def test_reads_the_variables_as_the_services_do(self) -> None:
        variables = {
            "MUSTER_AMQP_URL": " amqp://a, amqp://b\r",
            "MUSTER_SHUTDOWN_GRACE": "1m30s500ms",
            "MUSTER_MAX_PAYLOAD_BYTES": "8MiB",
            "MUSTER_NAMESPACE": "",
        }
        with patch.dict(os.environ, variables):
            settings = worker_settings(None, None, None)
        self.assertEqual(
            (settings.amqp_urls, settings.grace, settings.limits.max_bytes, settings.namespace),
            (["amqp://a", "amqp://b"], 90.5, 8 * 2**20, "default"),
        )

    def test_names_the_variable_that_is_wrong(self) -> None:
        for name in ("MUSTER_SHUTDOWN_GRACE", "MUSTER_MAX_PAYLOAD_BYTES", "MUSTER_MAX_PAYLOAD_DEPTH"):
            with patch.dict(os.environ, {name: "30 or so"}), self.assertRaisesRegex(SettingError, name):
                Worker(amqp_url="amqp://localhost")

    def test_reads_a_brokers_address(self) -> None:
        endpoint = endpoint_of("amqps://me:p%2Fw@broker/a%2Fb?heartbeat=9&frameMax=8192", None)
        self.assertEqual(
            (endpoint.port, endpoint.virtual_host, endpoint.credentials.password, endpoint.heartbeat),
            (5671, "a/b", "p/w", 9),
        )
        self.assertTrue(endpoint.ssl_options.context.check_hostname)
        self.assertEqual(endpoint_of("amqp://broker/", None).virtual_host, "/")

    def test_does_not_quote_the_password_of_a_bad_address(self) -> None:
        for address in ("amqp://me:secret/x@broker", "http://me:secret@broker", "amqp://me:secret@"):
            with self.assertRaises(SettingError) as raised:
                endpoint_of(address, None)
            self.assertNotIn("secret", str(raised.exception))

    def test_finds_a_local_fleet_only_while_its_port_answers(self) -> None:
        with tempfile.TemporaryDirectory() as state, patch.dict(os.environ, {"XDG_STATE_HOME": state}):
            folder = Path(state, "muster", "dev")
            folder.mkdir(parents=True)
            (folder / "broken.json").write_text("[")
            with socket.create_server(("127.0.0.1", 0)) as server:
                url = f"http://127.0.0.1:{server.getsockname()[1]}"
                record = {"pid": os.getpid(), "startedAtMs": 1, "url": url, "folder": str(Path.cwd())}
                (folder / "1.json").write_text(json.dumps(record))
                self.assertEqual(local_dev(), record)
            self.assertNotEqual(local_dev(), record)
