"""Where the server listens, and whom it answers."""

import ipaddress
import re
import secrets
from dataclasses import dataclass, field

from cekfa.core.errors import UsageError

MIN_TOKEN_LENGTH = 16

_TOKEN = re.compile(rf"[!-~]{{{MIN_TOKEN_LENGTH},}}")
_NAME_AND_PORT = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::[0-9]{1,5})?")
_MAKE_A_TOKEN = "Set CEKFA_TOKEN to a secret, such as the output of `openssl rand -hex 24`."


@dataclass(frozen=True, kw_only=True)
class Access:
    """No instance lets another machine in without a token."""

    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = field(default=None, repr=False)
    allowed_hosts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for host in (self.host, *self.allowed_hosts):
            if _name(host) is None:
                raise UsageError(f"{host!r} is not a host name or an address. Give one such as 127.0.0.1.")
        if not 0 <= self.port < 2**16:
            raise UsageError(f"--port must be from 0 to 65535, not {self.port}.")
        if self.token is not None:
            if not _TOKEN.fullmatch(self.token):
                raise UsageError(
                    f"A token is {MIN_TOKEN_LENGTH} or more ASCII characters, none a space. {_MAKE_A_TOKEN}"
                )
        elif not _is_loopback(self.host):
            raise UsageError(f"Listening on {self.host} needs a token. {_MAKE_A_TOKEN}")
        elif not all(_is_loopback(_name(host)) for host in self.allowed_hosts):
            raise UsageError(f"--allow-host needs a token. {_MAKE_A_TOKEN}")

    def admits_host(self, header: str, reached_at: str) -> bool:
        """A web site can point its own name at this machine, so only names that are known to be ours pass.

        The port is free, since a tunnel changes it. `reached_at` is the connection's local address.
        """
        name = _name(header)
        own = map(_name, (reached_at, self.host, *self.allowed_hosts))
        return name is not None and (_is_loopback(name) or name in own)

    def admits_credentials(self, header: str) -> bool:
        if self.token is None:
            return True
        scheme, _, given = header.partition(" ")
        return scheme.lower() == "bearer" and secrets.compare_digest(
            given.strip().encode(), self.token.encode()
        )


def _name(host: str) -> str | None:
    """In its usual spelling, without a port. None for text that names no host."""
    match = _NAME_AND_PORT.fullmatch(host.lower())
    name = (match[1] or match[2]) if match else None
    try:
        return str(ipaddress.ip_address(name or host))
    except ValueError:
        return name


def _is_loopback(name: str | None) -> bool:
    try:
        return ipaddress.ip_address(name or "").is_loopback
    except ValueError:
        return name == "localhost"
