"""Keys."""

import asyncio
import os
from contextlib import suppress

from msgspec.structs import replace

from tare.config.keys import store_key
from tare.models.catalogue import Catalogue
from tare.models.presets import PRESETS
from tare.providers.listing import check_access, listed_models
from tare.providers.sdks import how_to_sign_in
from tare.schema.endpoint import Endpoint
from tare.schema.errors import TareError
from tare.schema.events import ProviderError
from tare.service.app import App
from tare.service.views.events import open_error
from tare.service.wire.base import Empty
from tare.service.wire.setup import Login, Provider, Providers


async def providers(app: App, params: Empty) -> Providers:
    catalogue = app.bench.catalogue()
    return Providers(providers=tuple(_row(catalogue, name) for name in catalogue.providers()))


def _row(catalogue: Catalogue, name: str) -> Provider:
    """Clients offer those that say `needs_key`, so any that can take a key says it."""
    takes_key = name in PRESETS and bool(PRESETS[name].key_variables)
    try:
        it = catalogue.endpoint(name)
    except TareError:  # Choosing it will say what it lacks.
        return Provider(name=name, needs_key=takes_key, has_key=False)
    offered = (takes_key or it.needs_key) and not (it.key_command or it.profile)
    return Provider(name=name, needs_key=offered, has_key=bool(it.key))


async def login(app: App, params: Login) -> Empty:
    key = params.key.strip()
    if not key or not key.isascii() or len(key.split()) > 1 or not key.isprintable():
        raise TareError("That is not a key. Paste it again, alone and on one line.")
    endpoint = app.bench.catalogue().endpoint(params.provider)
    if endpoint.cloud == "vertex":
        raise TareError(f"vertex takes no key. {how_to_sign_in(endpoint)}")
    if endpoint.key_command or endpoint.profile:
        setting = "api_key_command" if endpoint.key_command else "profile"
        raise TareError(
            f"A stored key would not be used: [providers.{params.provider}] in config.toml sets "
            f"{setting}. Remove that first."
        )
    await check_access(replace(endpoint, key=key, signs_in=False))
    old = endpoint.key or ""
    from_environment = old in {it.strip() for it in os.environ.values()} - {"", key}
    refused = old if from_environment and await _is_refused(app, endpoint) else ""
    await asyncio.to_thread(store_key, params.provider, key, refused)
    app.refresh_feeds()
    return Empty()


async def _is_refused(app: App, endpoint: Endpoint) -> bool:
    if app.current:
        error = open_error((await app.agent(app.current)).session.history.branch)
        if error and error.key_of == endpoint.provider:
            return True
    try:
        await check_access(endpoint)
    except ProviderError as refusal:
        return refusal.kind == "key"
    return False


async def models(app: App, provider: str) -> list[str]:
    """As far as the provider will say."""
    with suppress(TareError):
        return await listed_models(app.bench.catalogue().endpoint(provider))
    return []
