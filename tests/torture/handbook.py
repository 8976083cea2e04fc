"""A crawl of real pages through a power cut and a rollback of Redis: the Debian handbook, from nginx and dnsmasq.

    python -m tests.torture.handbook FOLDER

It leaves the crawl folder, the crawl's output and nginx's log in FOLDER.
"""

import random
import shutil
import sys
from pathlib import Path

from tests.torture.machine import Machine, enter, run
from tests.torture.run import wait

HANDBOOK = Path("/usr/share/doc/debian-handbook/html")
SITES = {"dansk.fo": "da-DK", "deutsch.fo": "de-DE", "indonesia.fo": "id-ID"}
DELAY_SECONDS = 0.1
NGINX = """
user root; pid nginx.pid; error_log stderr; events {{}}
http {{
    log_format times '$msec $host'; access_log access.log times; gzip on; types {{ text/html html; }}
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    ssl_certificate cert.pem; ssl_certificate_key key.pem;
    server {{ listen 80; return 301 https://$host$request_uri; }}
    {servers}
}}
"""


def main(folder):
    enter()
    seeds = ",".join(f"http://{host}/index.html" for host in [*SITES, "nowhere.fo"])
    command = [sys.executable, "-m", "scrapy", "crawl", "tld", "-a", "tld=fo", "-a", f"seeds={seeds}"]
    command += ["-s", f"DOWNLOAD_DELAY={DELAY_SECONDS}", "-s", "ALLOW_PRIVATE_ADDRESSES=true"]
    machine = Machine([*command, "-s", "MIN_FREE_DISK_BYTES=0"], workers=1, is_shared=False, chance=random.Random(1))
    servers = (f"server {{ listen 443 ssl; server_name {host}; root {HANDBOOK / at}; }}" for host, at in SITES.items())
    (folder / "nginx.conf").write_text(NGINX.format(servers="\n".join(servers)))
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", folder / "key.pem"]
    run("openssl", "req", "-x509", *key, "-subj", "/CN=x", "-out", folder / "cert.pem")
    names = (f"--host-record={host},127.0.1.{n}" for n, host in enumerate(SITES, 1))
    alone = ["-C", "/dev/null", "--no-resolv", "--no-hosts", "--pid-file=", "--bind-interfaces", "--local=/fo/"]
    run("dnsmasq", *alone, "-a", "127.0.0.53", *names)
    run("nginx", "-p", folder, "-c", "nginx.conf")

    def wait_for_requests(number):
        assert wait(machine, lambda: (folder / "access.log").read_text().count("\n") >= number, 120)

    wait_for_requests(80)
    machine.cut_power(spared=("nginx", "dnsmasq"))
    wait_for_requests(160)
    sizes = machine.redis_log_sizes()
    wait_for_requests(200)
    machine.kill_redis(back_to=sizes)
    assert wait(machine, machine.has_finished, 180), machine.output
    shutil.copytree(machine.out, folder / "out")
    (folder / "output").write_text(machine.output)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
