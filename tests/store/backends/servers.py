"""Real S3 servers on loopback, with dummy keys."""

import contextlib
import os
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

from tests.support import unavailable

KEY, SECRET, BUCKET = "dummy-key-4711", "dummy-secret-0815", "studies"
_INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cvdist-s3-servers/bin")


def program(name):
    found = shutil.which(name) or shutil.which(name, path=_INSTALLED)
    return found or unavailable(f"{name} is not installed: run .ci/install-s3-servers")


def remote(url):
    """A store's address as `Server.rclone` takes it."""
    return url.replace("s3://", "bucket:")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server(contextlib.AbstractContextManager):
    """MinIO or rclone, with one bucket. It can be killed, and started again on the same port and data."""

    def __init__(self, name, folder):
        self.name, self.folder, self.address = name, Path(folder), f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        self.settings = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "NO_PROXY": "127.0.0.1",
        }
        (self.folder / "data" / BUCKET).mkdir(parents=True)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        arguments = {
            "minio": ["server", "--quiet", "--address", self.address],
            "rclone": ["serve", "s3", "--auth-key", f"{KEY},{SECRET}", "--addr", self.address],
        }
        environment = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(self.folder)}
        environment |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "PATH": os.defpath}
        with (self.folder / "log").open("ab") as log:
            command = [program(self.name), *arguments[self.name], self.folder / "data"]
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        deadline = time.monotonic() + 60
        while not self._is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"{self.name} did not start:\n{(self.folder / 'log').read_text()}")
            time.sleep(0.05)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def rclone(self, *arguments):
        """Copy as a user would."""
        remote = {"TYPE": "s3", "PROVIDER": "Minio", "ENDPOINT": self.url}
        remote |= {"ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET}
        environment = {f"RCLONE_CONFIG_BUCKET_{key}": value for key, value in remote.items()}
        command = [program("rclone"), "--quiet", *map(str, arguments)]
        subprocess.run(command, env=environment | {"HOME": str(self.folder)}, check=True)

    def _is_ready(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            direct.open(f"{self.url}/minio/health/cluster", timeout=5).close()
        except urllib.error.HTTPError as error:
            return error.code < 500
        except OSError:
            return False
        return True
