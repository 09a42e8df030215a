"""Where a database is. The password is kept apart from the rest, so that nothing prints it by accident."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from cekfa.core.errors import UsageError
from cekfa.core.files import draft_of

_SCHEME = re.compile(r"postgres(?:ql)?(?:\+psycopg2?)?://", re.IGNORECASE)
_PASSWORD_OPTIONS = ("password", "sslpassword")


@dataclass(frozen=True)
class Address:
    url: str
    passwords: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Reads libpq's URLs, and also those whose password was pasted in without percent-encoding."""
        url = url.strip()
        problem = UsageError("The database URL must look like postgresql://user:password@host:5432/database.")
        if not (scheme := _SCHEME.match(url)):
            raise problem
        keywords = "|".join(option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults())
        location, *query = re.split(rf"\?(?=(?:{keywords})=)", url[scheme.end() :], maxsplit=1)
        credentials, _, place = location.rpartition("@")
        user, _, password = credentials.partition(":")
        passwords = {"password": _decoded(password)} if password else {}
        options = []
        for option in query[0].split("&") if query else ():
            name, _, value = option.partition("=")
            if name in _PASSWORD_OPTIONS:
                passwords[name] = _decoded(value)
            else:
                options.append(option)
        public = "postgresql://" + (f"{quote(unquote(user), safe='')}@" if user else "") + place
        public += f"?{'&'.join(options)}" if options else ""
        try:
            port = conninfo_to_dict(public).get("port", "")
        except (psycopg.Error, UnicodeError):
            raise problem from None  # libpq's message quotes the URL
        if not re.fullmatch(r"[0-9,]*", str(port)):  # a password that lacks its "@" is read as the port
            raise problem
        return cls(public, passwords)

    def url_for_clients(self, folder: Path) -> str:
        """A URL that psql can use as it is. In place of the password, it names a private file."""
        if "password" not in self.passwords:
            return self.url
        folder.mkdir(mode=0o700, exist_ok=True)
        file = folder / hashlib.sha256(self.url.encode()).hexdigest()[:16]
        escaped = self.passwords["password"].replace("\\", "\\\\").replace(":", "\\:")
        with draft_of(file) as draft:
            draft.chmod(0o600)
            draft.write_text(f"*:*:*:*:{escaped}\n", encoding="utf-8")
        return f"{self.url}{'&' if '?' in self.url else '?'}passfile={quote(os.fsencode(file))}"


def _decoded(password: str) -> str:
    """Text that is not valid percent-encoding is the password itself."""
    if re.search(r"%(?![0-9A-Fa-f]{2})|%00", password):
        return password
    try:
        return unquote(password, errors="strict")
    except UnicodeDecodeError:
        return password
