"""`streamid store`."""

import os

import typer

from streamid.cli.options import ConfigOption, ModelOption, StoreOption, open_store, settings
from streamid.cli.output import note
from streamid.errors import UsageError

_store = typer.Typer(help="Encrypt the store, or change its key. Keys come from the environment.")

_NEW_KEY = "STREAMID_NEW_STORE_KEY"
_RESTART = "Restart any server on it with the same setting; earlier exports and backups are as they were."


def register(app: typer.Typer) -> None:
    app.add_typer(_store, name="store")


@_store.command()
def encrypt(store: StoreOption = None, config: ConfigOption = "default", model: ModelOption = None) -> None:
    """Encrypt a plain store's speech and profiles under STREAMID_STORE_KEY, or store.key."""
    from streamid.service.grants import Grant
    from streamid.service.speakers import Store
    from streamid.store.database import require_present
    from streamid.store.encryption import KEY_VARIABLE, MissingKeyError

    require_present(store)
    chosen = settings(config, model)
    if (key := chosen.store.plain_key) is None:
        raise UsageError(
            f"set the key first: export {KEY_VARIABLE}=$(openssl rand -base64 32), and keep a copy"
        )
    keyless = chosen.model_copy(update={"store": chosen.store.model_copy(update={"key": None})})
    try:
        with Store(store, keyless, grant=Grant.local("cli")) as opened:
            opened.change_key(key)
    except MissingKeyError:
        raise UsageError("the store is encrypted already; see `streamid store change-key`") from None
    note(f"Encrypted the store. {_RESTART}")


@_store.command()
def change_key(
    store: StoreOption = None, config: ConfigOption = "default", model: ModelOption = None
) -> None:
    """Encrypt everything anew, under STREAMID_NEW_STORE_KEY."""
    if not (key := os.environ.get(_NEW_KEY, "").strip()):
        raise UsageError(f"put the new key in {_NEW_KEY}")
    _rekey(key, store, config, model)
    note(f"Changed the key; set the new one as the store's key. {_RESTART}")


@_store.command()
def decrypt(store: StoreOption = None, config: ConfigOption = "default", model: ModelOption = None) -> None:
    """Leave the store plain again."""
    _rekey(None, store, config, model)
    note(f"Decrypted the store; unset its key. {_RESTART}")


def _rekey(key: str | None, store: str | None, config: str, model: str | None) -> None:
    from streamid.store.database import require_present

    require_present(store)
    with open_store(store, config, model) as opened:
        opened.change_key(key)
