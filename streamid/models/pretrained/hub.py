"""From a model's name or path to its file."""

import hashlib
from collections.abc import Mapping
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
NAMED_SEGMENTERS = {
    "pyannote": HubFile(
        "onnx-community/pyannote-segmentation-3.0",
        "733a93b6473d019a773298e08cefa686894b1854",
        "onnx/model.onnx",
        "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
    )
}


def locate(model: str, named: Mapping[str, HubFile] = NAMED_MODELS, option: str = "--model") -> Path:
    """A name is downloaded once, into the Hugging Face cache."""
    if model in named:
        return _fetch(model, named[model], option)
    if not (path := Path(model).expanduser()).is_file():
        raise ConfigError(f"{model}: neither an ONNX file nor a named model ({', '.join(named)})")
    return path


def _fetch(model: str, file: HubFile, option: str) -> Path:
    for module in ("onnxruntime", "huggingface_hub"):  # before a download that could not be used
        require_extra(module, "onnx", f"the model {model}")
    from huggingface_hub import hf_hub_download

    by_hand = f"get {file.name} from the Hugging Face repository {file.repository}, and give {option} PATH"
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
