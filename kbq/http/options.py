"""How a server is set up, and its fixed limits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network

from kbq.errors import ArgumentError

MAX_BODY_BYTES = 16_000_000  # room for the longest text, at 12 bytes for an escaped character
MAX_UPLOAD_BYTES = 100_000_000  # of a file that a page takes
UPLOAD_PATHS = ("/files", "/admin/schemes")
MAX_TEXT_CHARACTERS = 1_000_000
MAX_FAILED_SIGN_INS = 20  # from one address
SIGN_IN_WINDOW_SECONDS = 60

_HOST = r"([\w.-]+|\[[0-9a-fA-F:]+\])"


@dataclass(frozen=True, kw_only=True)
class Options:
    host: str = "127.0.0.1"
    port: int = 8000
    open_suggest: bool = False
    host_names: Sequence[str] = ()
    origins: Sequence[str] = ()
    proxies: Sequence[IPv4Network | IPv6Network] = ()
    user_header: str | None = None

    def __post_init__(self) -> None:
        if not self.host.strip():  # which to a socket means every address
            raise ArgumentError("give an address, such as 127.0.0.1.", "host")
        if self.user_header and not self.proxies:
            raise ArgumentError("`user_header=` needs `proxy=`, or anyone could send that header.")
        if not all(re.fullmatch(_HOST, name) for name in self.host_names):
            raise ArgumentError("give a name alone, such as kbq.example.org.", "allow_host")
        if not all(re.fullmatch(rf"https?://{_HOST}(:\d+)?", origin) for origin in self.origins):
            raise ArgumentError(
                "give a site with no path, such as https://deposit.example.org.", "allow_origin"
            )
