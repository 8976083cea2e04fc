"""The services of docker-compose.yml as plain processes, with a scratch folder and loopback for volumes and network."""

import os
import re
import shutil
import sysconfig
import venv
from pathlib import Path

import yaml

from tests.conftest import ROOT
from tests.crawl.processes import Process, free_port
from tldcrawl.frontier.embedded import server_program

SCRIPTS = Path(sysconfig.get_path("scripts"))


def services(variables):
    """With variables filled in as Compose does it."""

    def fill(match):
        name, operator, fallback = match.groups()
        assert variables.get(name) or operator == "-", fallback
        return variables.get(name) or fallback

    text = (ROOT / "docker-compose.yml").read_text()
    return _each_text(yaml.safe_load(text)["services"], lambda word: re.sub(r"\$\{(\w+):([-?])([^}]*)\}", fill, word))


def _each_text(value, change):
    if isinstance(value, dict):
        return {name: _each_text(inner, change) for name, inner in value.items()}
    if isinstance(value, list):
        return [_each_text(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value


def build_context(folder):
    """A copy of the files that .dockerignore lets into an image."""
    folder.mkdir()
    for name in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def python_without_tldcrawl(folder):
    """An environment with our libraries. A folder that a .pth file names has its own .pth files ignored."""
    venv.create(folder, symlinks=True)
    next(folder.glob("lib/*/site-packages")).joinpath("libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin" / "python"


class Stack:
    def __init__(self, scratch, variables):
        self.scratch, self.services, self.started = scratch, services(variables), []
        self.ports = {port: str(free_port()) for port in ("6379", "6800", "8000", "8786")}

    def folder(self, name):
        """Where the service's volume is."""
        (volume,) = self.services[name]["volumes"]
        folder = self.scratch / volume.removesuffix(":/data")
        folder.mkdir(exist_ok=True)
        return folder

    def start(self, name, command=None, python=None):
        """`command` is as in `docker compose run`. `python` stands for the image's interpreter."""
        service, folder = self.services[name], self.folder(name)

        def localise(word):
            word = re.sub(rf"(?<=[/@])(?:{'|'.join(self.services)})(?=:\d)|^0\.0\.0\.0$", "127.0.0.1", word)
            word = re.sub(
                rf"(?:^|(?<=127\.0\.0\.1:))(?:{'|'.join(self.ports)})\b", lambda old: self.ports[old[0]], word
            )
            word = re.sub(r"^/opt/tldcrawl\b", str(ROOT / "docker"), word)
            return re.sub(r"^/data\b", str(folder), word)

        program, *words = map(localise, command or service["command"])
        if program == "redis-server":
            program, words = server_program(), [*words, "--bind", "127.0.0.1", "--port", self.ports["6379"]]
        if program == "redis-cli":
            words = ["-h", "127.0.0.1", "-p", self.ports["6379"], *words]
        environment = _each_text(service.get("environment", {}), localise)
        environment |= {"PATH": f"{SCRIPTS}:{os.environ['PATH']}", "no_proxy": "", "NO_PROXY": ""}
        log = self.scratch / f"{name}-{len(self.started)}.log"
        program = python if python and program == "python" else program
        self.started.append(Process([program, *words], log, environment, cwd=folder))
        return self.started[-1]

    def close(self):
        for process in self.started:
            process.crash()
