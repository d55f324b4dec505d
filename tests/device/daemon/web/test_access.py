"""Every request here goes to the test's own daemon on loopback. Only the headers name other places."""

import asyncio
import http.client
import json
import socket
from contextlib import closing

import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from foveal.device import FovealError
from foveal.device.client import Client
from foveal.device.daemon.settings import Settings
from foveal.device.daemon.web.access import Gate

TOKEN = "a-token-of-the-tests"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def get(address, path="/api/status", method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", address.port)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def test_default_is_loopback_with_no_token(address):
    assert (address.host, address.token) == ("127.0.0.1", None)
    assert json.loads(get(address)[2])["name"] == "foveal"
    assert get(address, Host=f"localhost:{address.port}", Origin=f"http://localhost:{address.port}")[0] == 200


def test_foreign_hosts_and_origins_are_refused_on_every_route(address):
    foreign = [{"Host": host} for host in ("foreign.invalid", "127.0.0.1.invalid", "192.0.2.1", "[", "")]
    foreign += [{"Origin": origin} for origin in ("http://foreign.invalid", "null", "http://127.0.0.1:1")]
    for path in ("/", "/foveal.js", "/api/status", "/api/gaze"):
        assert {get(address, path, **UPGRADE, **headers)[0] for headers in foreign} == {403}


def test_allowed_origin_may_read(serve):
    address = serve(allow_origin=("https://lab.invalid",))
    assert (
        get(address, Origin="https://lab.invalid")[1]["Access-Control-Allow-Origin"] == "https://lab.invalid"
    )
    assert get(address, "/api/gaze", Origin="https://lab.invalid", **UPGRADE)[0] == 101
    assert get(address, Origin="http://lab.invalid")[0] == 403


def test_token_guards_the_api(serve):
    address = serve(token=TOKEN)
    for path in ("/api/status", "/api/status?token=wrong", "/api/status?token=%C3%A9", "/%61pi/status"):
        assert get(address, path)[0] == 401
    assert get(address, Authorization=f"Bearer {TOKEN}")[0] == 200
    with pytest.raises(FovealError, match="token is missing"):
        Client(f"http://127.0.0.1:{address.port}")
    with Client(address.url()) as client:
        assert TOKEN not in json.dumps(client.request("status"))


def test_allowed_origin_may_send_the_token_in_a_header_and_read_a_refusal(serve):
    origin = "https://lab.invalid"
    address = serve(token=TOKEN, allow_origin=(origin,))
    status, headers, body = get(address, method="OPTIONS", Origin=origin)
    assert (status, headers["Access-Control-Allow-Headers"], body) == (204, "Authorization", b"")
    assert headers["Access-Control-Allow-Origin"] == origin
    status, headers, _ = get(address, Origin=origin, Authorization="Bearer wrong")
    assert (status, headers["Access-Control-Allow-Origin"]) == (401, origin)
    assert get(address, method="OPTIONS", Origin="https://foreign.invalid")[0] == 403


def test_any_other_address_gets_a_token_and_knows_its_own_names():
    gate = Gate(Settings(host="0.0.0.0"))

    async def answer(_request):
        return web.Response()

    async def status_of(host, query=""):
        try:
            return (
                await gate.guard(make_mocked_request("GET", f"/api/status{query}", {"Host": host}), answer)
            ).status
        except web.HTTPException as refusal:
            return refusal.status

    local_name = f"{socket.gethostname().partition('.')[0]}.local"
    hosts = ("192.0.2.1:8765", local_name, "foreign.invalid")
    assert [asyncio.run(status_of(host)) for host in hosts] == [401, 401, 403]
    assert [asyncio.run(status_of(host, f"?token={gate.token}")) for host in hosts] == [200, 200, 403]
    assert gate.token != Gate(Settings(host="0.0.0.0")).token


def test_only_the_pages_own_files_are_served(address):
    status, headers, _ = get(address, "/")
    assert status == 200
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert {get(address, path)[0] for path in ("/server.py", "/../server.py", "/..%2Fserver.py")} == {404}
