"""A stub DNS server on loopback."""

import socket
import threading

from twisted.names import dns

HANGS, FAILS = "hangs", "fails"


class NameServer:
    """`lookup(name)` gives an address or a list of them, None for no such name, HANGS or FAILS.

    A pair of these is the answer for IPv4 and the one for IPv6.
    """

    def __init__(self, lookup, ttl_seconds=300, place=("127.0.0.1", 0)):
        self.lookup, self.asked, self._ttl_seconds = lookup, [], ttl_seconds
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        self._socket.bind(place)
        self.address = f"127.0.0.1:{self._socket.getsockname()[1]}"
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        while True:
            packet, asker = self._socket.recvfrom(4096)
            message = dns.Message()
            message.fromStr(packet)
            (query,) = message.queries
            name, is_ipv6 = str(query.name).lower(), query.type == dns.AAAA
            self.asked.append(name)
            found = self.lookup(name)
            if (found := found[is_ipv6] if isinstance(found, tuple) else found) == HANGS:
                continue
            message.answer, message.recAv, message.additional = 1, 1, []
            message.rCode = dns.ENAME if found is None else dns.ESERVER if found == FAILS else dns.OK
            addresses = [] if message.rCode else [found] if isinstance(found, str) else found
            record = dns.Record_AAAA if is_ipv6 else dns.Record_A
            message.answers = [
                dns.RRHeader(query.name.name, query.type, ttl=self._ttl_seconds, payload=record(address))
                for address in addresses
                if (":" in address) == is_ipv6
            ]
            self._socket.sendto(message.toStr(), asker)
