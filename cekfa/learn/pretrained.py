"""Loading models from Hugging Face or a folder."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from cekfa.core.errors import ModelError

T = TypeVar("T")


def load_pretrained(load: Callable[..., T], name: str, **options: object) -> T:
    """A model or a tokenizer. The hub is asked only if the local cache lacks it."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
    from huggingface_hub.utils import disable_progress_bars, logging

    logging.set_verbosity_error()
    advice = f"Check the files in {name}."
    try:
        if not Path(name).is_dir():
            with suppress(Exception):  # what a missing or partial download raises differs from file to file
                return load(name, local_files_only=True, **options)
            advice = "Its first use needs a connection to huggingface.co. Check that, and its full name."
            get_hf_file_metadata(hf_hub_url(name, "config.json"))  # fails at once, where `load` retries
            folder = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
            advice = f"Its download may be damaged: delete {folder}, then try again."
            disable_progress_bars()
        return load(name, **options)
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(f"Cannot load the text model {name}: {cause[:200]}\n{advice}") from error


def load_transformer(load: Callable[..., T], name: str, **options: object) -> T:
    """The same through transformers, whose own notices and bars would mix with cekfa's."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    return load_pretrained(load, name, **options)
