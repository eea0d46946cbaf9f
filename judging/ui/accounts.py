"""Which account of this machine is at the other end of a loopback connection."""

import os
import socket
import struct
import sys
from functools import cache

Address = tuple[str, int]

# From sock_diag(7). It finds one socket at once, where /proc/net/tcp lists them all for each request.
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _REQUEST, _LISTENING = 4, 20, 1, 10
_HEADER, _REPLY = struct.Struct("=IHHII"), struct.Struct("=xBxx48x12xII")


def is_own(client: Address, server: Address) -> bool:
    if sys.platform != "linux":
        return False
    try:
        return _owner(client, server) == os.geteuid()
    except (OSError, struct.error):
        return False


@cache
def can_be_told() -> bool:
    """Under WSL the browser is a Windows program, whose connections belong to no account here."""
    if sys.platform != "linux" or "microsoft" in os.uname().release.lower():
        return False
    try:
        with (
            socket.create_server(("127.0.0.1", 0)) as server,
            socket.create_connection(server.getsockname()) as client,
        ):
            return is_own(client.getsockname(), server.getsockname())
    except OSError:
        return False


def _owner(client: Address, server: Address) -> int | None:
    family = socket.AF_INET6 if ":" in client[0] else socket.AF_INET
    hosts = (socket.inet_pton(family, host) for host, _ in (client, server))
    request = (
        struct.pack("=BBxxi", family, socket.IPPROTO_TCP, -1)
        + struct.pack("!HH16s16s", client[1], server[1], *hosts)
        # On any interface, and with no cookie.
        + struct.pack("=Iii", 0, -1, -1)
    )
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(_HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _REQUEST, 0, 0) + request)
        reply = kernel.recv(8192, socket.MSG_DONTWAIT)
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    state, uid, inode = _REPLY.unpack_from(reply, _HEADER.size)
    # A socket that its program has closed has no inode, and may be listed as root's.
    return int(uid) if inode and state != _LISTENING else None
