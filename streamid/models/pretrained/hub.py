"""From a model's name or path to its file."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from streamid.errors import ConfigError
from streamid.extras import require_extra


@dataclass(frozen=True)
class HubFile:
    repository: str
    revision: str
    name: str
    sha256: str


NAMED_MODELS = {
    "campplus": HubFile(
        "csukuangfj/speaker-embedding-models",
        "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    )
}


def locate(model: str) -> Path:
    """A name is downloaded once, into the Hugging Face cache."""
    if model in NAMED_MODELS:
        return _fetch(model, NAMED_MODELS[model])
    if not (path := Path(model).expanduser()).is_file():
        raise ConfigError(f"{model}: neither an ONNX file nor a named model ({', '.join(NAMED_MODELS)})")
    return path


def _fetch(model: str, file: HubFile) -> Path:
    require_extra("huggingface_hub", "onnx", f"downloading {model}")
    from huggingface_hub import hf_hub_download

    by_hand = f"get {file.name} from the Hugging Face repository {file.repository}, and give --model PATH"
    try:
        # With a commit for its revision, a cached file is used without a request.
        path = Path(hf_hub_download(file.repository, file.name, revision=file.revision))
    except Exception as error:  # the hub's, its HTTP client's and the disk's share no narrower base
        raise ConfigError(f"cannot download {model} ({_cause(error)}); {by_hand}") from error
    with path.open("rb") as content:
        if hashlib.file_digest(content, "sha256").hexdigest() != file.sha256:
            raise ConfigError(f"{path.resolve()} is not {model}: wrong SHA-256; delete it, or {by_hand}")
    return path


def _cause(error: BaseException) -> str:
    for fault in (error, error.__cause__):
        if (response := getattr(fault, "response", None)) is not None:
            return f"the hub answered {response.status_code}"
    return getattr(error, "strerror", None) or "the hub cannot be reached"
