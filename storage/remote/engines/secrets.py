"""Keys and passwords: they come from the environment, and stay out of files and messages."""

import base64
import html
import json
import os
import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from storage.formats.run_folders.recipes import Recipe
from storage.remote.engines.errors import EngineError

PREFIX = "DIFFSET_ENGINE_"
VARIABLE = rf"\$\{{(?P<variable>{PREFIX}\w+)\}}"

_PLAIN_HEADERS = {"accept", "accept-language", "content-type", "host", "user-agent", "solr-request-type"}
_SECRET_NAME = (
    r"(?:[\w.-]*(?:api[-_]?key|access[-_]?token|auth[-_]?token|password|secret)|key|token|auth|sig)"
)
_PASSWORD = re.compile(r"^\w+://[^:/@]*:([^/]+)@")
_SHORTEST_HIDDEN = 3


class Secrets:
    """Of one recipe. One that was written into it is swapped for a variable, and used from memory."""

    def __init__(self, recipe: Recipe) -> None:
        self.written: dict[str, str] = {}
        self._hidden: dict[str, str] = {}
        url = _PASSWORD.sub(lambda found: self._swap_within(found, "PASSWORD"), recipe.url)
        url = re.sub(rf"(?i)[?&]{_SECRET_NAME}=([^&]+)", lambda found: self._swap_within(found, "KEY"), url)
        headers = {name: self._swap_header(name, value) for name, value in recipe.headers.items()}
        request = recipe.request
        if isinstance(request, dict):
            request = {name: self._swap_parameter(name, value) for name, value in request.items()}
        # What may be stored and shown.
        self.recipe = replace(recipe, url=url, headers=headers, request=request)

    def value_of(self, variable: str) -> str:
        value = (self.written.get(variable) or os.environ.get(variable, "")).strip()
        if not value:
            raise EngineError(f"The environment variable {variable} is not set. Set it, and start again.")
        self.hide(value, f"${{{variable}}}")
        if password := _PASSWORD.match(value):
            self.hide(unquote(password[1]))
        # The variable may hold a whole header, such as "Bearer ...".
        self.hide(value.split()[-1], f"${{{variable}}}")
        return value

    def basic_authorization(self, user: str, password: str) -> str:
        token = base64.b64encode(f"{user}:{password}".encode()).decode()
        self.hide(token)
        return f"Basic {token}"

    def hide(self, secret: str, label: str = "***") -> None:
        if len(secret) >= _SHORTEST_HIDDEN:
            in_json = json.dumps(secret)[1:-1]
            encoded = (quote(secret, safe=""), quote(secret), quote_plus(secret), html.escape(secret))
            for spelling in (secret, in_json, in_json.replace("/", r"\/"), repr(secret)[1:-1], *encoded):
                self._hidden.setdefault(spelling, label)

    def redacted(self, text: str) -> str:
        """Servers repeat a wrong key in their error."""
        longest_first = sorted(self._hidden, key=len, reverse=True)
        pattern = "|".join(map(re.escape, longest_first))
        return re.sub(pattern, lambda found: self._hidden[found[0]], text) if pattern else text

    def excerpt(self, reply: Any, length: int = 400) -> str:
        """The start of what came back, on one line."""
        text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False, default=str)
        text = " ".join(self.redacted(text[:100_000]).split()).encode(errors="replace").decode()
        return text[:length] + "..." if len(text) > length else text or "nothing"

    def _swap(self, name: str, value: str) -> str:
        if not value.strip() or re.search(r"\$\{|\{\{|#\$|%SearchText%", value):
            return value
        variable = PREFIX + re.sub(r"\W", "_", name, flags=re.ASCII).upper()
        while self.written.setdefault(variable, value) != value:
            variable += "_2"
        return f"${{{variable}}}"

    def _swap_within(self, found: re.Match[str], name: str) -> str:
        start, end = (place - found.start() for place in found.span(1))
        return found[0][:start] + self._swap(name, unquote(found[1])) + found[0][end:]

    def _swap_header(self, name: str, value: str) -> str:
        if name.lower() in _PLAIN_HEADERS:
            return value
        scheme, _, key = value.partition(" ")
        if name.lower() == "authorization" and key and scheme.isalpha():
            return f"{scheme} {self._swap('KEY', key)}"
        return self._swap(name, value)

    def _swap_parameter(self, name: str, value: Any) -> Any:
        is_secret = isinstance(value, str) and re.fullmatch(_SECRET_NAME, name, re.IGNORECASE)
        return self._swap(name, value) if is_secret else value
