import json
import os
import socket
from pathlib import Path
from types import SimpleNamespace

REAL_DATA = os.environ.get("ANGRY_DATA")
os.environ |= {"HF_HUB_OFFLINE": "1", "WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
os.environ |= {"GRADIO_ANALYTICS_ENABLED": "False", "OMP_NUM_THREADS": "1"}
os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("ANGRY_TEST_GPU", "")

import corpus_files  # noqa: E402
import pytest  # noqa: E402
import synthetic  # noqa: E402
from hypothesis import settings  # noqa: E402

from angry.cli import main  # noqa: E402

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test reads the user's caches or corpora unasked, or opens a connection beyond this machine."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost", "::1", None):
            raise socket.gaierror(f"tests do not reach {host}")
        return resolve(host, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", loopback_only)
        for name in ("ANGRY_CACHE", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR", "GRADIO_TEMP_DIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp("cache")))
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        patch.setenv("ANGRY_DATA", str(corpus_files.write_all(tmp_path_factory.mktemp("corpora"))))
        yield


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PL_GLOBAL_SEED", raising=False)


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA:
        pytest.skip("ANGRY_DATA is not set, so the real corpora are not at hand")
    return Path(REAL_DATA).resolve()


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return synthetic.write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def vectors(tmp_path_factory):
    return synthetic.write_vectors(tmp_path_factory.mktemp("vectors") / "tiny.txt")


@pytest.fixture(scope="session")
def posts_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("posts") / "posts.csv"
    synthetic.posts().to_csv(path, index=False)
    return str(path)


@pytest.fixture(scope="session")
def data(posts_file):
    from angry.data import Corpora

    return Corpora(synthetic.corpora(posts_file), batch_size=16)


@pytest.fixture(scope="session")
def config(tmp_path_factory, encoder, vectors, posts_file):
    """A tiny AngryBERT on three tasks."""
    from angry.models import AngryBERT

    content = {
        "model": {
            "class_path": "angry.models.AngryBERT",
            "init_args": synthetic.small_settings(AngryBERT, encoder, vectors),
        },
        "data": {"corpora": synthetic.corpora(posts_file), "batch_size": 16},
        "trainer": {"max_epochs": 1, "enable_progress_bar": False, "precision": "32-true", "log_every_n_steps": 1},
        "report": False,
    }
    content["model"]["init_args"] |= {"dropout": 0.1, "word_dropout": 0.1}
    path = tmp_path_factory.mktemp("config") / "tiny.yaml"
    path.write_text(json.dumps(content))
    return str(path)


@pytest.fixture(scope="session")
def run(tmp_path_factory, config):
    """A finished run of that config. Tests that change it work on a copy."""
    folder = tmp_path_factory.mktemp("runs") / "tiny"
    thorough = ["--trainer.max_epochs=16", "--trainer.check_val_every_n_epoch=16", "--model.lr=1e-4"]
    main(["fit", "--config", config, "--out", str(folder), *thorough, "--report"])
    return folder


@pytest.fixture(scope="session")
def model(run):
    import angry

    return angry.load(run)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process. With ``fails``, it must exit with a short message, which is returned."""

    def invoke(*arguments, fails=False):
        capsys.readouterr()
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        assert bool(status) == fails, err
        if not fails:
            return SimpleNamespace(out=out, err=err)
        message = err.rpartition("error: ")[2].strip()
        assert 0 < len(message.splitlines()) <= 2, err
        return message

    return invoke
