"""Runs a script of this folder in headless Chromium, on a site that is served on localhost."""

import json
import os
import pwd
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

SKIPPED = 77
FLAGS = [
    "--headless",
    "--enable-unsafe-webgpu",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# The script's default export gives the answer.
PAGE = """<!doctype html><meta charset="utf-8"><body><script type="module">
const answer = await import("./%s").then((script) => script.default())
  .then((value) => ({ value }), (error) => ({ error: `${error}\\n${error.stack}` }));
await fetch("answer", { method: "POST", body: JSON.stringify(answer) });
</script>"""


def skip_if_absent() -> None:
    if shutil.which("chromium") is None:
        print("chromium is not installed")
        sys.exit(1 if "CUBIST_TEST_REQUIRE" in os.environ else SKIPPED)


def start(arguments: Sequence[str], home: Path) -> subprocess.Popen[bytes]:
    # Chromium has no sandbox for root, and refuses to start as root.
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    if user:
        os.chown(home, user.pw_uid, user.pw_gid)
    with (home / "log").open("wb") as log:
        return subprocess.Popen(
            ["chromium", *FLAGS, f"--user-data-dir={home}/profile", *arguments],
            # Without the variables that choose a Vulkan driver for Cubist's own devices.
            env={"PATH": os.environ["PATH"], "HOME": str(home)},
            cwd=home,
            user=user.pw_uid if user else None,
            group=user.pw_gid if user else None,
            extra_groups=[] if user else None,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def run(script: str, site: Path, seconds: float) -> Any:
    """What the script returns. Raises if it throws, or has not answered in time."""
    shutil.copy(Path(__file__).with_name(script), site)
    (site / "test.html").write_text(PAGE % script)
    answers: queue.Queue[bytes | None] = queue.Queue()

    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self) -> None:
            answers.put(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            pass

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), lambda *a: Handler(*a, directory=site)) as server,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = start([f"http://127.0.0.1:{server.server_port}/test.html"], Path(home))

        def notice_exit() -> None:
            browser.wait()
            answers.put(None)

        threading.Thread(target=notice_exit, daemon=True).start()
        try:
            body = answers.get(timeout=seconds)
        except queue.Empty:
            body = None
        finally:
            if browser.poll() is None:
                os.killpg(browser.pid, signal.SIGKILL)
            browser.wait()
            server.shutdown()
        if body is None:
            log = (Path(home) / "log").read_text(errors="replace")
            raise RuntimeError(f"Chromium gave no answer. Its log ends:\n{log[-2000:]}")
    answer = json.loads(body)
    if "error" in answer:
        raise RuntimeError(answer["error"])
    return answer["value"]
