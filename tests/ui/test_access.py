import os
import runpy
import socket
import tomllib
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from streamlit import config

from judging import JudgingError, Workbench
from judging.ui import access, accounts, launch, server
from judging.ui.grader.exchange import NOT_HERE, answer
from storage.formats.limits import MAX_UPLOAD_MB

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    monkeypatch.delenv("DIFFSET_SECRET", raising=False)
    monkeypatch.delenv("DIFFSET_URL", raising=False)


@pytest.fixture
def secret(monkeypatch):
    monkeypatch.setenv("DIFFSET_SECRET", "sixteen or more characters")


@pytest.fixture
def workbench(tmp_path):
    with Workbench(tmp_path / "diffset-workspace") as opened:
        opened.comparisons.create({"q": {"a": 1.0}}, {"q": {"b": 1.0}}, name="a & b")
        yield opened


def parameters(link):
    return dict(parse_qsl(urlsplit(link).query))


def test_both_ways_of_starting_are_private_and_alike():
    root, packaged = (
        (ROOT / folder / ".streamlit/config.toml").read_text() for folder in (".", "judging/ui")
    )
    assert root == packaged
    options = tomllib.loads(root)
    assert access.is_loopback(options["server"]["address"])
    assert options["server"]["maxUploadSize"] == MAX_UPLOAD_MB
    assert options["browser"]["gatherUsageStats"] is False


@pytest.mark.parametrize("host", [None, "", "0.0.0.0", "::", "192.0.2.1", "localhost.example"])
def test_another_address_needs_a_secret(host, request):
    with pytest.raises(JudgingError, match="needs a secret"):
        access.check_address(host)
    request.getfixturevalue("secret")
    access.check_address(host)


def test_the_command_refuses_before_it_listens(diffset, monkeypatch):
    monkeypatch.setattr(launch, "choose_port", lambda host, port: pytest.fail("It went on to listen."))
    assert "needs a secret" in diffset("ui", "--host", "0.0.0.0", status=2).stderr
    monkeypatch.setenv("DIFFSET_SECRET", "short")
    assert "16 characters or more" in diffset("ui", status=2).stderr


def test_streamlit_run_stops_on_another_address_without_a_secret():
    before = config.get_option("server.address")
    config.set_option("server.address", "0.0.0.0")
    try:
        with pytest.raises(SystemExit, match="needs a secret"):
            runpy.run_path(str(ROOT / "app.py"))
    finally:
        config.set_option("server.address", before)


@pytest.mark.parametrize("kind", ["http", "websocket"])
@pytest.mark.parametrize(
    ("peer", "host", "local"),
    [
        ("127.0.0.1", "localhost:8501", True),
        ("::1", "[::1]:8501", True),
        ("192.0.2.1", "localhost:8501", False),
        ("127.0.0.1", "diffset.example", False),
    ],
)
def test_only_this_machine_is_answered_without_a_secret(kind, peer, host, local, request):
    def gets_through():
        reached = []

        async def note(scope, *_):
            reached.append(scope["type"])

        with connected(peer if access.is_loopback(peer) else "127.0.0.1") as (client, listener):
            ends = {"client": (peer, client.getsockname()[1]), "server": listener.getsockname()[:2]}
            scope = {"type": kind, **ends, "path": "/", "headers": [(b"host", host.encode())]}
            # Nothing here waits, so the coroutine ends in one step, without an event loop.
            next(server.local_unless_secret(note)(scope, None, note).__await__(), None)
        return reached == [kind]

    assert gets_through() == local
    request.getfixturevalue("secret")
    assert gets_through()


@contextmanager
def connected(host):
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with (
        socket.create_server((host, 0), family=family) as listener,
        socket.create_connection(listener.getsockname()[:2]) as client,
    ):
        yield client, listener


def test_a_connection_is_ours_only_while_our_account_holds_it(monkeypatch):
    with connected("127.0.0.1") as (client, listener):
        ends = client.getsockname(), listener.getsockname()
        assert accounts.is_own(*ends)
        assert not accounts.is_own(listener.getsockname(), ("127.0.0.1", 1))
        with monkeypatch.context() as patch:
            patch.setattr(os, "geteuid", lambda: os.getuid() + 1)
            assert not accounts.is_own(*ends)
        client.close()
        assert not accounts.is_own(*ends)


def test_where_accounts_cannot_be_told_every_link_carries_a_key(monkeypatch, tmp_path):
    monkeypatch.delenv(access.SECRET_VARIABLE, raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setattr(accounts, "can_be_told", lambda: False)
    keys = []
    for _ in range(2):
        access._account_secret.cache_clear()
        keys.append(access.credentials(access.Engineer()))
    assert keys[0] == keys[1]
    assert (access.identify({}), access.identify(keys[0])) == (None, access.Engineer())
    assert (tmp_path / "diffset/link-secret").stat().st_mode & 0o077 == 0
    with pytest.raises(JudgingError, match="needs a secret"):
        access.check_address("0.0.0.0")


def test_a_taken_port_is_refused_if_asked_for_and_passed_over_if_not(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(JudgingError, match=f"Port {port} is taken"):
            launch.choose_port("127.0.0.1", port)
        monkeypatch.setattr(launch, "DEFAULT_PORT", port)
        assert launch.choose_port("127.0.0.1", None) > port


def test_a_key_proves_only_what_it_was_made_for(secret, monkeypatch):
    signed = parameters(access.labeller_link("http://localhost", "ab", "c é&"))
    engineers = parameters(access.engineer_link("http://localhost", "judge?comparison=x"))
    assert access.identify(signed) == access.Labeller("ab", "c é&")
    assert access.identify(engineers) == access.Engineer()
    for changed in (
        {},
        {**signed, "key": "é"},
        {**signed, "comparison": "a", "labeller": "bc é&"},
        {"engineer_key": signed["key"]},
        {"key": engineers["engineer_key"]},
    ):
        assert access.identify(changed) is None
    monkeypatch.setenv("DIFFSET_SECRET", "another secret altogether")
    assert access.identify(signed) is access.identify(engineers) is None


def test_link_prints_a_signed_link_for_each_labeller(diffset, workbench, secret):
    printed = diffset(
        "link",
        "a & b",
        "--labeller",
        "labeller-a",
        "--labeller",
        "labeller-b",
        "--url",
        "https://x.test/",
        "--json",
    )
    assert printed.json["warnings"] == []
    for who in ("labeller-a", "labeller-b"):
        link = printed.json["links"][who]
        assert link.startswith(f"https://x.test/judge?comparison=a%20%26%20b&labeller={who}&key=")
        assert access.identify(parameters(link)) == access.Labeller("a & b", who)
    assert access.identify(parameters(diffset("link", "--engineer").stdout.strip())) == access.Engineer()


def test_link_explains_what_is_missing(diffset, workbench):
    assert "has no key" in diffset("link", "a & b", "--labeller", "labeller-a").stderr
    assert "Unknown comparison" in diffset("link", "other", "--labeller", "labeller-a", status=2).stderr
    assert "--labeller WHO" in diffset("link", "a & b", status=2).stderr
    assert "not the app's address" in diffset("link", "--engineer", "--url", "x.test", status=2).stderr


@pytest.mark.parametrize(
    "sent",
    [
        None,
        "text",
        {"entries": "text", "holding": 5, "history": -1, "reopen": []},
        {"entries": [None, 5, {}, {"id": []}], "holding": [[], "unknown"], "history": 10**30},
        {"reopen": "unknown"},
    ],
)
def test_a_malformed_request_saves_nothing_and_is_still_answered(workbench, sent):
    reply = answer(workbench, "a & b", "labeller-a", sent)
    assert not reply.get("saved")
    assert (reply["progress"]["done"], len(reply["cards"])) == (0, 2)


def test_only_the_tabs_own_workspace_may_refuse_a_grade(workbench):
    pair = answer(workbench, "a & b", "labeller-a", {})["order"][0]
    entries = [{"id": "off-the-scale", "kind": "grade", "pair": pair, "grade": 9}]
    uid = workbench.labelling.brief("a & b").uid
    assert list(answer(workbench, "a & b", "labeller-a", {"uid": uid, "entries": entries})["rejected"]) == [
        "off-the-scale"
    ]
    assert answer(workbench, "a & b", "labeller-a", {"uid": "other", "entries": entries}) == {
        "saved": [],
        "error": NOT_HERE,
    }
    assert answer(workbench, "gone", "labeller-a", {"uid": uid, "entries": entries}) == {"error": NOT_HERE}
