"""Who may open what. With a secret set, every link carries a key that only the secret can make."""

import hmac
import ipaddress
import json
import os
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote, urlencode

import click

from judging.errors import JudgingError
from judging.ui import accounts

SECRET_VARIABLE = "DIFFSET_SECRET"
URL_VARIABLE = "DIFFSET_URL"
MIN_SECRET_LENGTH = 16
ENGINEER_KEY = "engineer_key"
LABELLER_KEY = "key"
NO_KEY = "This link's key is missing, cut short or out of date. Ask whoever runs the app for a new link."

_MAKE_ONE = f"export {SECRET_VARIABLE}=$(python3 -c 'import secrets; print(secrets.token_urlsafe())')"


@dataclass(frozen=True)
class Engineer:
    """May open everything."""


@dataclass(frozen=True)
class Labeller:
    """May grade one comparison, under one name."""

    comparison: str
    name: str


Visitor = Engineer | Labeller


def secret() -> str | None:
    """None if the app can tell its owner's connections from those of other accounts, and needs no keys."""
    return _given_secret() or (None if accounts.can_be_told() else _account_secret())


def _given_secret() -> str | None:
    value = os.environ.get(SECRET_VARIABLE)
    if value and len(value) < MIN_SECRET_LENGTH:
        raise JudgingError(
            f"{SECRET_VARIABLE} needs {MIN_SECRET_LENGTH} characters or more. Make one with: {_MAKE_ONE}"
        )
    return value or None


@cache
def _account_secret() -> str:
    """Kept in a file, so that `link` signs as the app does, and open tabs outlast a restart."""
    path = Path(click.get_app_dir("diffset"), "link-secret")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "a+", encoding="ascii", opener=partial(os.open, mode=0o600)) as file:
            if not file.tell():
                print(secrets.token_urlsafe(), file=file, flush=True)
            # Of two processes that start together, the first to write decides.
            file.seek(0)
            return file.readline().strip() or secrets.token_urlsafe()
    except OSError as error:
        raise JudgingError(
            f"Cannot keep the secret for links in {path}: {error.strerror}. Set one instead: {_MAKE_ONE}"
        ) from error


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def check_address(host: str | None) -> None:
    """Refuses to serve other machines without a secret. No host means every address."""
    if _given_secret() is None and not is_loopback(host):
        raise JudgingError(
            f"Serving on {host or 'every address'} lets other machines in, so it needs a secret. "
            f"Set one, then start the app again: {_MAKE_ONE}"
        )


def identify(parameters: Mapping[str, str]) -> Visitor | None:
    """Whom a link's parameters prove the visitor to be."""
    if secret() is None:
        return Engineer()
    labeller = Labeller(parameters.get("comparison", ""), parameters.get("labeller", ""))
    for visitor, parameter in ((Engineer(), ENGINEER_KEY), (labeller, LABELLER_KEY)):
        if hmac.compare_digest(
            parameters.get(parameter, "").encode(), credentials(visitor)[parameter].encode()
        ):
            return visitor
    return None


def credentials(visitor: Visitor) -> dict[str, str]:
    """The parameters of this visitor's link."""
    if isinstance(visitor, Labeller):
        named, parameter = {"comparison": visitor.comparison, "labeller": visitor.name}, LABELLER_KEY
    else:
        named, parameter = {}, ENGINEER_KEY
    if (key := secret()) is None:
        return named
    signature = hmac.new(os.fsencode(key), json.dumps([parameter, *named.values()]).encode(), "sha256")
    return {**named, parameter: signature.hexdigest()[:32]}


def base_url(default: str, given: str | None = None) -> str:
    """Where people reach the app, which behind a proxy is not where it listens."""
    url = given or os.environ.get(URL_VARIABLE) or default
    if not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", url):
        raise JudgingError(
            f"{url!r} is not the app's address. Give --url or {URL_VARIABLE} as in https://diffset.example.com."
        )
    return url


def engineer_link(base_url: str, path: str = "") -> str:
    link = f"{base_url.rstrip('/')}/{path.lstrip('/')}"
    query = urlencode(credentials(Engineer()))
    return f"{link}{'&' if '?' in path else '?'}{query}" if query else link


def labeller_link(base_url: str, comparison: str, labeller: str) -> str:
    query = urlencode(credentials(Labeller(comparison, labeller)), quote_via=quote)
    return f"{base_url.rstrip('/')}/judge?{query}"
