"""Saved models on the Hugging Face Hub."""

from pathlib import Path

from angry.core.errors import AngryError, first_line

# An earlier upload's int8 weights, left beside new ones, would be loaded in their place.
_EARLIER_PARTS = f"*-{'[0-9a-f]' * 8}*/*"


def download(repository: str, manifest: str) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download

    try:
        hf_hub_download(repository, manifest)  # before fetching gigabytes of some other kind of model
        return Path(snapshot_download(repository))
    except Exception as error:  # the HTTP client's errors share no base class with the Hub's
        raise AngryError(
            f"No model at {repository}: it is no folder, and the Hub provided no angry model of that name "
            f"({type(error).__name__}). Check the spelling and the connection."
        ) from error


def upload(folder: Path, repository: str, private: bool) -> str:
    from huggingface_hub import HfApi

    api = HfApi()
    try:
        address = api.create_repo(repository, private=private, exist_ok=True)
        if private and not api.model_info(address.repo_id).private:  # create_repo leaves an existing one as it is
            raise AngryError(f"{repository} exists and is public. To upload there, pass private=False (--public).")
        api.upload_folder(repo_id=address.repo_id, folder_path=folder, delete_patterns=_EARLIER_PARTS)
    except AngryError:
        raise
    except Exception as error:
        raise AngryError(
            f"Could not upload to {repository} ({first_line(error)}). Run hf auth login, and check the connection."
        ) from error
    return str(address)
