"""Each cloud through its real SDK. Credentials are made up, and tests/conftest.py keeps every
chain from asking a metadata address."""

import json
import os
import socket
import sys

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from msgspec.structs import replace

from tare.providers import calls
from tare.providers.listing import check_access, listed_models
from tare.schema.entries import ToolCall
from tare.schema.events import ProviderError
from tests.fakes.clouds import ACCESS_KEY, KEY, PROJECT, REGION, TOKEN, Clouds, frame
from tests.providers.talk import CALL, Talk

BEDROCK, VERTEX = "bedrock/global.anthropic.claude-sonnet-5-6", "vertex/claude-sonnet-5-6"
AZURE, FOUNDRY = "azure/gpt-6.2-sol", "foundry/claude-sonnet-5-6"


@pytest.fixture
def clouds(fake, monkeypatch):
    look_up = socket.getaddrinfo

    def only_loopback(host, *rest, **options):
        assert host in ("127.0.0.1", b"127.0.0.1")
        return look_up(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(calls, "PAUSES", (0,) * len(calls.PAUSES))
    with Clouds(fake) as server:
        yield server


@pytest.fixture
def start(clouds, home):
    def begin(model, path="", extra=""):
        table = f'[providers.{model.partition("/")[0]}]\nbase_url = "{clouds.url}{path}"\n{extra}'
        (home / "config.toml").write_text(table)
        return Talk(home, model)

    return begin


@pytest.fixture
def aws(clouds, tmp_path):
    """Writes the profile `work`."""
    folder = tmp_path / "user/.aws"
    folder.mkdir()
    (folder / "config").write_text(f"[profile work]\nregion = {REGION}\n")

    def sign_in():
        keys = f"aws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {clouds.secret}"
        (folder / "credentials").write_text(f"[work]\n{keys}\n")

    sign_in()
    return sign_in


async def converses(talk, fake):
    fake.say(thinking="Hm", calls=[CALL])
    fake.say("Fertig – 完.")
    assert isinstance((await talk.send("Grüße")).parts[-1], ToolCall)
    assert (await talk.send(None)).parts[-1].text == "Fertig – 完."
    assert fake.requests[-1].body["model"] == talk.profile.name
    assert "Grüße" in fake.requests[-1].text


@pytest.mark.parametrize(
    ("model", "path"),
    [
        (BEDROCK, ""),
        ("bedrock/arn:aws:bedrock:eu-west-3:1:inference-profile/eu.anthropic.claude-opus-5-6", ""),
        ("bedrock/anthropic.claude-sonnet-5-6", "/mantle/anthropic"),
    ],
)
async def test_bedrock_is_signed_with_a_profile(start, aws, fake, monkeypatch, model, path):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "another-accounts-key")
    await converses(start(model, path, 'profile = "work"'), fake)


async def test_a_new_aws_sign_in_is_picked_up_without_a_restart(start, aws, clouds):
    talk = start(BEDROCK, extra='profile = "work"')
    await talk.send()
    clouds.secret = "another-secret-0123456789"
    with pytest.raises(ProviderError, match=r"is expired.*aws sso login"):
        await talk.send()
    aws()
    assert (await talk.send()).parts


async def test_bedrock_lists_its_claude_profiles(start, aws):
    endpoint = start(BEDROCK, extra='profile = "work"').endpoint
    assert await listed_models(endpoint) == ["eu.anthropic.claude-opus-5-6"]
    await check_access(endpoint)
    with pytest.raises(ProviderError, match="HTTP 403"):
        await check_access(replace(endpoint, key="wrong-key-0123456789", signs_in=False))


@pytest.mark.parametrize(
    ("ending", "said"),
    [
        (frame({"message": "Slow down"}, "exception", "throttlingException"), "Slow down"),
        (frame({})[:-1] + b"?", "broken event stream"),
        (b"", "cut the stream short"),
    ],
    ids=["exception", "checksum", "early"],
)
async def test_a_spoilt_bedrock_stream_is_a_failure(start, aws, clouds, ending, said):
    clouds.spoil = lambda frames: [frames[0], ending]
    with pytest.raises(ProviderError, match=said):
        await start(BEDROCK, extra='profile = "work"').send()


@pytest.mark.parametrize(
    ("model", "variable"),
    [
        (BEDROCK, "AWS_BEARER_TOKEN_BEDROCK"),
        (AZURE, "AZURE_OPENAI_API_KEY"),
        (FOUNDRY, "ANTHROPIC_FOUNDRY_API_KEY"),
    ],
)
async def test_a_cloud_gets_its_own_key_and_no_other(
    start, clouds, fake, monkeypatch, model, variable
):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_WORKSPACE_ID"):
        monkeypatch.setenv(name, "private-0123456789")
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Mine: private-0123456789\nX-Team: private")
    monkeypatch.setenv(variable, KEY)
    await converses(start(model, extra=f'region = "{REGION}"\nheaders.x-team = "blue"'), fake)
    assert "private" not in str(clouds.seen[-1])
    assert clouds.seen[-1]["x-team"] == "blue"


async def test_vertex_signs_in_with_a_service_account(start, clouds, fake, tmp_path, monkeypatch):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {
        "type": "service_account",
        "project_id": PROJECT,
        "client_email": "tare@shop.test",
        "private_key": key.decode(),
        "token_uri": f"{clouds.url}/token",
    }
    (tmp_path / "account.json").write_text(json.dumps(account))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "account.json"))
    talk = start(VERTEX, "/v1")
    await calls.warm(talk.endpoint)
    assert not clouds.seen
    await converses(talk, fake)
    assert len(clouds.seen) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="its az is a shell script")
@pytest.mark.parametrize("model", [AZURE, FOUNDRY])
async def test_azure_signs_in_with_its_command_line(start, fake, tmp_path, monkeypatch, model):
    az = tmp_path / "az"
    az.write_text("#!/bin/sh\necho \"Please run 'az login'\" >&2; exit 1")
    az.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "AzureCliCredential")
    talk = start(model)
    with pytest.raises(ProviderError, match=r"Signing in to .* failed.*`az login`"):
        await talk.send()
    az.write_text(f"#!/bin/sh\necho '{json.dumps({'accessToken': TOKEN, 'expires_on': 2**32})}'")
    await converses(talk, fake)


@pytest.mark.parametrize(("model", "path"), [(VERTEX, "/v1"), (AZURE, ""), (FOUNDRY, "")])
async def test_a_command_may_print_a_clouds_token(start, fake, model, path):
    settings = f'project = "{PROJECT}"\napi_key_command = "echo {TOKEN}"'
    await converses(start(model, path, settings), fake)


async def test_credentials_that_cannot_be_read_say_how_to_sign_in(
    start, aws, tmp_path, monkeypatch
):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "gone.json"))
    with pytest.raises(ProviderError, match=r"gone\.json.*gcloud auth"):
        await start(VERTEX, "/v1").send()
    with pytest.raises(ProviderError, match=r"wrok.*aws sso login"):
        await start(BEDROCK, extra=f'profile = "wrok"\nregion = "{REGION}"').send()


@pytest.mark.parametrize(
    ("model", "module", "extra"),
    [
        (BEDROCK, "boto3", "bedrock"),
        (VERTEX, "google.auth.transport.requests", "vertex"),
        (FOUNDRY, "azure.identity", "azure"),
    ],
)
async def test_a_missing_extra_is_named(start, monkeypatch, model, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    talk = start(model, extra=f'region = "{REGION}"')
    await calls.warm(talk.endpoint)
    with pytest.raises(ProviderError, match=rf"tare-ls\[{extra}\]"):
        await talk.send()
