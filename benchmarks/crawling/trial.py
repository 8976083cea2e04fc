"""Running one crawler against the simulated web, and reading its costs."""

import os
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.crawling.server import Server
from tests.crawl.processes import Process, RedisServer

RIVALS = Path(__file__).with_name("rivals.py")
STOCK, FETCH_ONLY, OURS = "stock stack", "fetch only", "tldcrawl"


@dataclass
class Trial:
    server: Server
    redis: RedisServer
    crawler: Process
    hits: list | None = None  # once it is over

    def cpu_seconds(self):
        """Of the crawler's processes, of Redis, and of the web server."""
        pids = self.crawler.pid, self.redis.process.pid, self.server.process.pid
        return [sum(sum(member.cpu_times()[:4]) for member in family(pid)) for pid in pids]


def family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


@contextmanager
def trial(crawler, plan, delay_seconds, workers=0, settings=()):
    """With `workers` it is `tldcrawl crawl`, and otherwise one `scrapy crawl`."""
    with tempfile.TemporaryDirectory() as scratch:
        assert not plan.is_live or os.getpid() == 1, "call enter_namespace() first"
        folder, server = Path(scratch), Server(plan)
        redis = RedisServer(folder)
        seeds = folder / "seeds.txt"
        seeds.write_text("\n".join(server.url(site, 0) for site in range(plan.sites)))
        settings = {"DOWNLOAD_DELAY": delay_seconds, "REDIS_URL": redis.url, **dict(settings)}
        flags = ["-a", "tld=fo", "-a", f"seeds={seeds}", "-a", "out=out"]
        flags += [word for name, value in settings.items() for word in ("-s", f"{name}={value}")]
        command = {
            STOCK: ["-m", "scrapy", "runspider", RIVALS, *flags],
            FETCH_ONLY: [RIVALS, seeds, delay_seconds],
            OURS: [
                "-m",
                *(["tldcrawl", "crawl", "fo", "--workers", workers] if workers else ["scrapy", "crawl", "tld"]),
                *flags,
            ],
        }[crawler]
        proxy = "" if plan.has_addresses or plan.is_live else f"http://127.0.0.1:{server.port}"
        has_own_dns = plan.is_live or (crawler == OURS and "DNS_SERVERS" in settings)
        assert proxy or has_own_dns, "names go only to our proxy or name server"
        environment = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ""}
        environment |= {"SCRAPY_SETTINGS_MODULE": "tldcrawl.settings"} if crawler == OURS else {}
        running = Trial(server, redis, Process([sys.executable, *command], folder / "log", environment, cwd=folder))
        try:
            yield running
        finally:
            running.crawler.crash()
            redis.crash()
            running.hits = server.close()
