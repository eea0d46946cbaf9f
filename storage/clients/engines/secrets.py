"""Keys and passwords: they come from the environment, and stay out of files and messages."""

import base64
import html
import json
import os
import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from storage.clients.engines.errors import EngineError
from storage.formats.run_folders.recipes import Recipe

PREFIX = "DIFFSET_ENGINE_"
VARIABLE = rf"\$\{{(?P<variable>{PREFIX}\w+)\}}"

_PLAIN_HEADERS = {"accept", "accept-language", "content-type", "host", "user-agent", "solr-request-type"}
# These match a name in lower case, without its separators.
_SECRET_NAME = re.compile(
    r".*(?:(?:api|access|admin|app|auth|client|functions?|license|master|private|secret|subscription)key"
    r"|(?:access|api|auth|bearer|id|refresh|security|session)token"
    r"|password|passwd|secret|credentials?|authorization|signature)|auth|bearer|jwt|pwd|sig|token"
)
# In a URL these are keys. Deep in a request they are mostly a field's name or a product's code.
_DOUBTFUL_NAME = re.compile(r"(?:x.*)?(?:key|code)|.*token|appid|pass")
_LOOKS_LIKE_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.~-]{16,}")
_LOGIN = re.compile(r"^https?://([^:/@?]+)(?::([^/]*))?@", re.IGNORECASE)
_PASSWORD = re.compile(r"^\w+://[^:/@]*:([^/]+)@")
_SHORTEST_HIDDEN = 3
# A shorter value of a variable turns up in a message by chance.
_SHORTEST_KEY = 8


class Secrets:
    """Of one recipe. One that was written into it is swapped for a variable, and used from memory."""

    def __init__(self, recipe: Recipe) -> None:
        self.written: dict[str, str] = {}
        self._hidden: dict[str, str] = {}
        headers = {name: self._swap_header(name, value) for name, value in recipe.headers.items()}
        request = self._swap_in(recipe.request) if isinstance(recipe.request, dict) else recipe.request
        # What may be stored and shown.
        self.recipe = replace(recipe, url=self._swap_in_url(recipe.url), headers=headers, request=request)
        for name, value in recipe.settings.items():
            if (
                isinstance(value, str)
                and is_secret(name, value)
                and (variable := self._swap(name, value)) != value
            ):
                self.recipe = _without_setting(self.recipe, name, variable)

    @property
    def written_keys(self) -> list[str]:
        """The variables for what was spelt out, but for headers that look harmless."""
        names = {variable: re.sub(rf"^{PREFIX}|(_2)+$", "", variable) for variable in self.written}
        return [
            variable
            for variable, name in names.items()
            if is_secret(name) or name == "COOKIE" or _LOOKS_LIKE_KEY.fullmatch(self.written[variable])
        ]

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

    def _swap_in_url(self, url: str) -> str:
        login = _LOGIN.match(url)
        # A token goes in the user's place, with no password or a dummy.
        if login and (len(login[2] or "") <= 1 or _LOOKS_LIKE_KEY.fullmatch(unquote(login[1]))):
            url = self._swap_within(login, "KEY") + url[login.end() :]
        url = _PASSWORD.sub(lambda found: self._swap_within(found, "PASSWORD"), url)

        def parameter(found: re.Match[str]) -> str:
            return self._swap_within(found, "KEY") if is_secret(found[0].partition("=")[0]) else found[0]

        return re.sub(r"[?&][^?&=]+=([^&]+)", parameter, url)

    def _swap_in(self, value: Any, keys: tuple[str, ...] = ()) -> Any:
        if isinstance(value, dict):
            return {name: self._swap_in(one, (*keys, name)) for name, one in value.items()}
        if isinstance(value, list):
            return [self._swap_in(one, keys) for one in value]
        if not isinstance(value, str):
            return value
        is_within_login = any(is_secret(name, "") for name in keys[:-1])
        if is_secret(keys[-1], None if len(keys) == 1 or is_within_login else value):
            return self._swap(keys[-1], value)
        return self._swap_in_url(value) if re.match(r"\w+://", value) else value


def is_secret(name: str, value: str | None = None) -> bool:
    """Whether a parameter holds a key. Where its name leaves a doubt, a value that is given decides."""
    name = re.sub(r"[\W_]", "", name).lower()
    if _DOUBTFUL_NAME.fullmatch(name) and (value is None or _LOOKS_LIKE_KEY.fullmatch(value)):
        return True
    return bool(_SECRET_NAME.fullmatch(name))


def holds_key(name: str, value: object) -> bool:
    """Whether a setting is a key, or an address with a password. `auth="none"` and `token="word"` are neither."""
    if not isinstance(value, str):
        return False
    return bool(_PASSWORD.match(value)) or (len(value) >= _SHORTEST_KEY and is_secret(name, value))


def with_variables(text: str) -> str:
    """With its variable in place of each key that the environment holds."""
    for name, value in sorted(os.environ.items(), key=lambda item: -len(item[1])):
        ends_so = re.search(r"_(KEY|TOKEN|PAT|PASS)$", name, re.IGNORECASE)
        if len(value) >= _SHORTEST_KEY and name != "PWD" and (ends_so or is_secret(name, value)):
            text = text.replace(value, f"${{{name}}}")
    return text


def without_keys(text: str) -> str:
    """For what a user's own code says, which may end in a pull request's comment. Clients quote the URL that failed."""
    text = re.sub(r"(?<=://)[^\s/@]+@", "***@", with_variables(text))
    return re.sub(
        r"([?&][\w.-]+=)[^&\s'\"]+", lambda one: f"{one[1]}***" if is_secret(one[1]) else one[0], text
    )


def _without_setting(recipe: Recipe, name: str, variable: str) -> Recipe:
    """With the variable in each of the setting's places, since settings are stored with the run."""
    places = rf"\{{\{{\s*{re.escape(name)}\s*\}}\}}|#\$qOption\.{re.escape(name)}##"
    spelt = json.dumps([recipe.url, dict(recipe.headers), recipe.request], ensure_ascii=False)
    url, headers, request = json.loads(re.sub(places, variable, spelt))
    settings = {other: value for other, value in recipe.settings.items() if other != name}
    return replace(recipe, url=url, headers=headers, request=request, settings=settings)
