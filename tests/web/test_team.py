"""The page "My team" beside a real server: as an entrant, as a second one, and as a visitor."""

import io
import itertools
import json
import operator
import re
import signal
import ssl
import tarfile
import urllib.error
import urllib.request
import zipfile
from concurrent.futures import Future

import pytest
from playwright.sync_api import expect
from starlette.exceptions import HTTPException
from starlette.requests import Request

import powergrid
from arena.model.leagues import ContestSettings, ServiceAddress
from arena.programs import starters
from arena.results.tokens import Tokens
from arena.web.team import HEADER, SignIn
from support.certificates import self_signed
from support.cli import arena, wait_until
from support.contests import HOUSE, Served
from support.pages import MARKUP, fetch, leave
from support.sandbox import needs_sandbox

NOTE, OUTPUT, MESSAGE = "a secret plan", f"a secret line {MARKUP}", "a secret at /home/ann/book"
# It passes its trial, in which it has seat 0, and crashes from the other seat.
BOT = f"""
from powergrid_bots import Greedy

class Mine(Greedy):
    def act(self, view):
        print({OUTPUT!r})
        self.note({NOTE!r})
        if view.to_move == 1 and view.round == 2:
            raise ValueError({MESSAGE!r})
        return super().act(view)
"""
SERVER = """
uploads = true
max_upload = "1MB"
closes = 2999-01-01T00:00:00Z
tls_cert = "{}"
tls_key = "{}"
"""
WEB = ("--workers", "1", "--web")


class Site:
    def __init__(self, served, cert):
        self.served, self.tokens = served, served.tokens
        self.url = served.server.says(r"The page is at (https://\S+)")[1]
        trust = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=cert))
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), trust)

    def ask(self, owner, what, status=200, body=None, **headers):
        headers |= {HEADER: self.tokens.get(owner, owner)} if owner else {}
        request = urllib.request.Request(f"{self.url}data/{what}", body, headers)
        try:
            answer = self._opener.open(request, timeout=120)
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            content = answer.read()
        assert answer.status == status, content
        assert answer.headers["Cache-Control"] == "no-store"
        return content.decode("latin-1")

    def upload(self, owner, name, code, file="bot.py", status=200, **headers):
        what = f"team/upload?name={name}&file={file}"
        return json.loads(self.ask(owner, what, status, code, **headers))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    cert, key = self_signed(folder)
    with Served(
        folder,
        f"seats = 2\n{HOUSE}",
        SERVER.format(cert.name, key.name),
        games=16,  # The bot crashes only in seat 1, and seats are drawn at random.
        owners=["ann", "bob", "cat", "dee"],
        ca=cert,
        options=[*WEB, "https://127.0.0.1:0"],
    ) as served:
        yield Site(served, cert)


@pytest.fixture(scope="module")
def faulted(site):
    """The number of a game in which cat's bot has crashed."""
    for attempt in itertools.count():  # Seats are drawn at random, so a version may never crash.
        assert site.upload("cat", "tabby", f"{BOT}# {attempt}".encode())["accepted"]
        version = site.served.call("GetContest", "cat").team.versions[-1].version
        wait_until(lambda wanted=version: site.served.row("tabby").version == wanted)
        site.served.has_games("tabby", 4)
        if games := site.served.games(bot="tabby", faults=True):
            break
    return games[0].id


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def upload(page, name, code):
    page.locator("[type=file]").set_input_files({"name": name, "mimeType": "", "buffer": code})
    page.get_by_role("button", name="Upload").click()


@needs_sandbox
def test_from_sign_in_to_a_rated_game_and_until_the_token_is_revoked(page, site):
    addresses, token = [], site.tokens["ann"]
    page.on("request", lambda request: addresses.append(request.url))
    page.goto(site.url)
    expect(page.locator(".terms")).to_contain_text(re.compile("Deadline: .* 299"))
    page.get_by_role("link", name="How to enter").click()
    expect(page.locator(".command")).to_contain_text(f"--upload --to grpcs://{site.served.target}")
    sign_in(page, "pga_wrong")
    expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
    sign_in(page, f" {token} ")

    expect(page.get_by_label("The bot's name")).to_have_value("ann")
    page.get_by_label("The bot's name").fill("mine")
    upload(page, "mine.py", b"#" * 2_000_000)
    expect(page.locator(".outcome")).to_contain_text("larger than the 1")
    upload(page, "broken.py", b"print('so far')\nimport not_installed")
    expect(page.locator(".outcome")).to_contain_text("The server has no package 'not_installed'")
    expect(page.locator(".outcome pre")).to_contain_text("so far")
    page.reload()
    expect(page.locator(".outcome pre")).to_contain_text("so far")
    page.get_by_label("The bot's name").fill("mine")
    upload(page, "second.py", BOT.encode())
    expect(page.locator(".outcome")).to_contain_text("Accepted: mine")
    expect(page.locator(".cause").first).to_contain_text(MESSAGE)
    expect(page.locator(".own-versions tbody td").nth(1)).not_to_have_text("-")

    page.reload()
    page.get_by_role("button", name="Output").click()
    expect(page.locator(".output pre")).to_contain_text(OUTPUT)
    page.set_viewport_size({"width": 320, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the code").click()
    assert download.value.suggested_filename.startswith("mine-")
    with zipfile.ZipFile(download.value.path()) as code:
        assert code.read("second.py").decode() == BOT
    page.locator("a.game").last.click()
    expect(page.locator(".moves .said").first).to_have_text(NOTE)

    arena("token", "revoke", "league.toml", "ann", cwd=site.served.folder)
    expect(page.locator(".moves .said")).to_have_count(0)
    page.get_by_role("link", name="My team").click()
    expect(page.get_by_role("alert")).to_contain_text("was revoked")
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0
    logs = [file.read_text() for file in (site.served.folder / "league.logs").rglob("*.log")]
    assert [text for text in (*addresses, *logs, site.served.server.output) if token in text] == []
    assert page.context.cookies() == []
    leave(page, "401")


@needs_sandbox
def test_a_team_enters_the_starter_from_two_places_and_withdraws_it(page, site):
    outcome, name = page.locator(".outcome"), page.get_by_label("The bot's name")
    page.goto(f"{site.url}#/team")
    with page.expect_download() as download:
        page.get_by_role("link", name="Python").click()
    starter = download.value.path().read_bytes()
    assert {download.value.suggested_filename: starter} == starters.files("python")
    with zipfile.ZipFile(
        io.BytesIO(site.ask(None, "team/starter?language=rust").encode("latin-1"))
    ) as rust:
        assert {"bot.rs", "bot.toml", "proto/arena/v1/game.proto"} <= set(rust.namelist())
    site.ask(None, "team/starter?language=cobol", 404)
    guide, view = page.locator(".guide code").all_text_contents(), powergrid.new_game(3).view()
    taught = re.findall(r"view\.([\w.]+)", " ".join(guide))
    assert len(taught) > 10
    operator.attrgetter(*taught)(view)
    expect(page.locator("main")).to_contain_text("the last that passes its trial counts")

    sign_in(page, site.tokens["dee"])
    name.wait_for()
    page.get_by_text("The rules in short").click()
    name.fill("greedy")
    upload(page, "bot.py", starter)
    expect(outcome).to_contain_text("Choose another")
    expect(outcome).not_to_contain_text("--name")
    assert site.upload("dee", "spark", starter)["accepted"]
    expect(outcome).to_have_text(re.compile("spark, received at .* was accepted"))
    expect(page.get_by_text("A round has five phases")).to_be_visible()  # An update closes nothing.
    page.reload()
    expect(name).to_have_value("spark")
    upload(page, "bot.py", starter + b"# again")
    expect(outcome).to_contain_text("Accepted: spark")
    expect(page.get_by_role("button", name="Download the code")).to_have_count(2)
    expect(page.get_by_role("button", name="Output")).to_have_count(1)

    page.evaluate("() => { window.confirm = (question) => (window.question = question) }")
    page.get_by_role("button", name="Withdraw").click()
    expect(outcome).to_have_text(re.compile("spark, received .* withdrawn.* no bot in the contest"))
    assert "left out of the final" in page.evaluate("question")
    expect(name).to_have_value("dee")


@needs_sandbox
def test_only_its_owner_sees_what_a_bot_said_or_has_its_code(site, faulted):
    pages = ["league", "team", "games?faults", "bot?name=tabby", f"replay?game={faulted}"]
    own = "".join(site.ask("cat", page) for page in pages)
    assert (NOTE in own, MESSAGE in own) == (True, True)
    assert "secret line" in site.ask("cat", "team/download?name=tabby&logs")
    for other, status in (("bob", 403), (None, 401)):
        assert "secret" not in "".join(site.ask(other, page) for page in pages)
        site.ask(other, "team/download?name=tabby", status)
        site.ask(other, "team/download?name=tabby@1&logs", status)
        site.ask(other, "team/withdraw?name=tabby", status, b"")
    assert not site.upload("bob", "tabby", BOT.encode())["accepted"]
    site.upload(None, "visitor", BOT.encode(), status=401)


@needs_sandbox
def test_another_site_cannot_act_even_with_a_token(site, faulted):
    for headers in ({"Sec-Fetch-Site": "cross-site"}, {"Origin": "https://other.example"}):
        site.ask("cat", "team/withdraw?name=tabby", 403, b"", **headers)
        site.upload("cat", "tabby", BOT.encode(), status=403, **headers)
    assert site.served.call("GetContest", "cat").team.versions[-1].current


@needs_sandbox
def test_the_page_has_the_languages_that_the_server_can_build(site):
    languages = json.loads(site.ask(None, "team"))["languages"]
    assert languages == dict(site.served.call("GetContest", "bob").software.languages)
    assert "python" in languages


@needs_sandbox
def test_an_upload_meets_the_rules_of_the_service(site):
    assert "max_upload" in site.upload("bob", "big", b"#" * 2_000_000)["verdict"]
    assert ".py file" in site.upload("bob", "notes", b"text", "notes.txt")["verdict"]
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        entry = tarfile.TarInfo("folder/bot.py")
        entry.size = len(BOT.encode())
        archive.addfile(entry, io.BytesIO(BOT.encode()))
    assert site.upload("bob", "zipped", packed.getvalue(), "folder.tar.gz")["accepted"]
    [version] = json.loads(site.ask("bob", "team"))["team"]["versions"]
    assert (version["name"], version["uploaded"]) == ("zipped", True)
    site.ask("bob", "team/withdraw?name=zipped", body=b"")
    assert not site.served.call("GetContest", "bob").team.versions[0].current


def test_a_private_contest_asks_for_a_token_and_says_when_it_is_over(page, tmp_path):
    rules = "watch_needs_token = true\nuploads = true\nsandbox = false\n"
    rules, options = f"{rules}closes = 2020-01-01T20:00:00Z", [*WEB, "127.0.0.1:0"]
    zone = {"timezoneId": "Asia/Tokyo"}
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", zone)
    deadline = re.compile(r"Deadline: Jan 2, 2020, 5:00:00\sAM GMT\+9")
    with Served(tmp_path, server=rules, owners=["ann"], options=options) as served:
        url = served.server.says(r"The page is at (\S+)")[1]
        for route in (
            "league",
            "names",
            "bot?name=greedy",
            "games",
            "replay?game=1",
            "review?game=1&seat=0",
            "team",
            "status",
        ):
            assert "greedy" not in fetch(f"{url}data/{route}", 401)
        page.goto(f"{url}#/bots/greedy")
        page.get_by_label("Stay signed in").check()
        sign_in(page, served.tokens["ann"])
        expect(page.locator("h1")).to_have_text("greedy")
        page.get_by_role("link", name="Standings").click()
        expect(page.locator(".terms")).to_contain_text(deadline)
        page.get_by_role("link", name="My team").click()
        expect(page.locator(".team")).to_contain_text(deadline)
        expect(page.locator(".closed")).to_be_visible()
        expect(page.get_by_role("button", name="Upload")).to_have_count(0)
        second = page.context.new_page()
        second.goto(f"{url}#/team")
        second.get_by_role("button", name="Sign out").click()
        expect(page.locator("main")).to_contain_text("only to those who have a token")
        second.close()
        leave(page, "401")


def test_beyond_loopback_a_token_needs_https_or_a_waiver(tmp_path):
    with Served(tmp_path) as served:
        service = Future()
        service.set_result(ServiceAddress(served.target, ""))

        def owner(contest, host, token="pga_any"):
            request = Request({"type": "http", "headers": [(b"arena-token", token.encode())]})
            return SignIn(contest, host, service).entrant(request).owner

        with pytest.raises(HTTPException, match="issued no tokens"):
            owner(ContestSettings(), "127.0.0.1")
        token = Tokens(served.path).issue(["ann"])["ann"]
        with pytest.raises(HTTPException, match="no HTTPS"):
            owner(ContestSettings(), "0.0.0.0", token)
        for wrong in ("pga_any", "pga_ü"):
            with pytest.raises(HTTPException, match="wrong, or was revoked"):
                owner(ContestSettings(), "::1", wrong)
        assert owner(ContestSettings(), "::1", token) == "ann"
        assert owner(ContestSettings(waive_tls=True), "0.0.0.0", token) == "ann"
        assert owner(ContestSettings(cert="c"), "::", token) == "ann"


def test_a_stranger_reads_the_rules_and_signs_up(tmp_path, page):
    text = f"# Rules\n\n- Be **kind** {MARKUP}\n- [run](javascript:alert(1)) ![it](/a.png)"
    (tmp_path / "rules.md").write_text(text, "utf-8")
    served, codes = Served(tmp_path, server='about = "rules.md"', options=WEB), []
    Tokens(served.path).new_invite(codes.append)
    with served:
        page.goto(served.server.says(r"The page is at (\S+)")[1] + "#/team")
        expect(page.locator(".about strong")).to_have_text("kind")
        expect(page.locator(".about")).to_contain_text(MARKUP)
        expect(page.locator(".about :is(img, script, [href^=javascript])")).to_have_count(0)
        page.get_by_label("Invite code").fill(codes[0])
        page.get_by_label("Team name").fill("Volt")
        page.get_by_role("button", name="Sign up").click()
        token = page.locator(".new-token").inner_text()
        assert Tokens(served.path).owner(token) == "Volt"
        page.get_by_role("button", name="I have saved it").click()
        expect(page.locator(".title")).to_contain_text("Volt")
        served.server.process.send_signal(signal.SIGTERM)
        expect(page.locator("#offline")).to_contain_text("until the organiser starts it again")
        leave(page, "net::ERR_")
