import tomllib

import pytest

from tare.config.checking import checked
from tare.models.providers import Providers


def providers(toml="", **keys):
    return Providers(checked(tomllib.loads(toml)), keys)


def test_a_cloud_is_chosen_only_once_it_is_named(monkeypatch):
    for name in ("AWS_REGION", "AWS_PROFILE", "AWS_BEARER_TOKEN_BEDROCK", "GOOGLE_CLOUD_PROJECT"):
        monkeypatch.setenv(name, "some-value-1")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://shop.test")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "some-value-1")
    assert providers().tiers() is None
    assert providers().choices() == []
    assert providers("[providers.vertex]").default_model().startswith("vertex/")
    assert providers(bedrock="key").default_model().startswith("bedrock/")


@pytest.mark.parametrize("variable", ["GROQ_API_KEY", "ANTHROPIC_PROFILE"])
def test_what_lies_about_does_not_displace_the_users_own_choice(monkeypatch, variable):
    monkeypatch.setenv(variable, "some-value-1")
    assert providers().default_model().startswith(variable.partition("_")[0].lower())
    assert providers('[models."ollama/a"]\n[models."ollama/b"]').default_model() == "ollama/a"
    assert providers(openai="key").default_model().startswith("openai/")


@pytest.mark.parametrize(
    ("name", "setting", "expected"),
    [
        ("bedrock", 'region = "eu-west-3"', "bedrock-runtime.eu-west-3.amazonaws.com"),
        ("vertex", "", "aiplatform.googleapis.com/v1"),
        ("vertex", 'region = "eu"', "aiplatform.eu.rep.googleapis.com/v1"),
        ("vertex", 'region = "us-east5"', "us-east5-aiplatform.googleapis.com/v1"),
        ("azure", 'base_url = "https://openai.test/"', "openai.test/openai/v1"),
        ("azure", 'base_url = "https://a.test/x/openai/v1/"', "a.test/x/openai/v1"),
        ("azure", 'base_url = "https://a.test/openai/responses?a=1"', "a.test/openai/v1"),
        ("foundry", 'base_url = "https://a.test/anthropic/v1/messages"', "a.test/anthropic"),
        ("bedrock", 'api = "chat"\nbase_url = "https://a.test/v1"', "a.test/v1"),
    ],
)
def test_a_clouds_address_follows_from_its_settings(name, setting, expected):
    endpoint = providers(f"[providers.{name}]\n{setting}").endpoint(name)
    assert endpoint.base_url == f"https://{expected}"


@pytest.mark.parametrize(
    ("name", "said"), [("bedrock", "Set region"), ("azure", "AZURE_OPENAI_ENDPOINT")]
)
def test_a_cloud_says_what_it_lacks(name, said):
    assert said in providers().endpoint(name).problem
