"""--debuginfod, against a server of the test's own on loopback."""

import http.server
import subprocess
import threading

import pytest
from running import COMMAND, DEMO, refusal, run, self_samples

from support.elf import Elf
from support.perfdata import PerfData

BUILD_ID = "5a" * 20
DEBUG_FILE, EXECUTABLE = (f"/buildid/{BUILD_ID}/{kind}" for kind in ["debuginfo", "executable"])
BINARY = Elf(build_id=BUILD_ID).text(0x1000, 0x100).symbol("hidden_work", 0x1000, 0x100)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path, b"")
        self.send_response(200 if content else 404)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        server.files = {
            DEBUG_FILE: BINARY.encode(debug_only=True),
            EXECUTABLE: BINARY.encode(symbols=None),
        }
        server.env = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": tmp_path / "cache",
        }
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def write_trace(folder, has_build_id=True):
    data = PerfData()
    if has_build_id:
        data.build_id(str(folder / "app"), BUILD_ID)
    data.mmap(str(folder / "app"), 0x400000, 0x2000)
    data.sample(0x401010)
    (folder / "t.data").write_bytes(bytes(data))
    return folder / "t.data"


def test_only_when_asked_and_then_from_the_cache(server, tmp_path):
    trace = write_trace(tmp_path)
    assert self_samples(trace, env=server.env) == {"[app]": 1}
    assert server.asked == []
    assert self_samples(trace, "--debuginfod", env=server.env) == {"hidden_work": 1}
    assert self_samples(trace, env=server.env) == {"hidden_work": 1}
    assert server.asked == [DEBUG_FILE, EXECUTABLE]


@pytest.mark.parametrize("has_build_id", [True, False])
def test_a_stripped_binary_needs_only_its_debug_file(server, tmp_path, has_build_id):
    BINARY.write(tmp_path / "app", symbols=None)
    trace = write_trace(tmp_path, has_build_id)
    assert self_samples(trace, "--debuginfod", env=server.env) == {"hidden_work": 1}
    assert server.asked == [DEBUG_FILE]


def test_a_binary_with_lines_is_not_asked_for(server):
    assert run(DEMO, "--debuginfod", env=server.env).err == ""
    assert server.asked == []


def test_another_build_names_nothing(server, tmp_path):
    other = Elf(build_id="77" * 20).text(0x1000, 0x100).symbol("wrong", 0x1000, 0x100)
    server.files = {DEBUG_FILE: bytes(other), EXECUTABLE: b"<html>"}
    assert self_samples(write_trace(tmp_path), "--debuginfod", env=server.env) == {"[app]": 1}


def test_a_server_that_lacks_it(server, tmp_path):
    server.files = {}
    done = run(write_trace(tmp_path), "--debuginfod", env=server.env)
    assert "no server has 1 of the 1 binaries" in done.err and "[app]" in done.out


def test_a_server_that_hangs_up(server, tmp_path, monkeypatch):
    monkeypatch.setattr(Handler, "do_GET", lambda self: None)
    done = run(write_trace(tmp_path), "--debuginfod", env=server.env)
    assert "warning: debuginfod: " in done.err and "[app]" in done.out


def test_refusals(server, tmp_path):
    trace = write_trace(tmp_path)
    assert "$DEBUGINFOD_URLS" in refusal(trace, "--debuginfod")
    assert "only one of" in refusal(trace, "--debuginfod", "--symbols", "none", env=server.env)
    assert server.asked == []


def test_the_client_is_not_linked():
    needed = subprocess.run(["readelf", "-d", COMMAND], capture_output=True, text=True).stdout
    assert "libelf" in needed and "debuginfod" not in needed and "curl" not in needed
