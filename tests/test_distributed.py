"""DDP on two real processes, with gloo on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
import two_ranks

from angry.core.paths import shipped


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def torchrun(port, *arguments):
    return [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
        *arguments,
    ]


def run_together(commands, folder=".", environments=None):
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "MASTER_ADDR": "127.0.0.1"}
    logs = [Path(folder, f"process{number}.log") for number in range(len(commands))]
    processes = []
    try:
        for command, log, own in zip(commands, logs, environments or [{}] * len(commands), strict=True):
            with log.open("w") as output:
                processes.append(
                    subprocess.Popen(command, cwd=folder, env=os.environ | loopback | own, stdout=output, stderr=output)
                )
        statuses = [process.wait(600) for process in processes]
    finally:
        for process in processes:
            process.terminate()
    assert statuses == [0] * len(commands), "\n".join(log.read_text()[-6000:] for log in logs)


@pytest.fixture(scope="module")
def ranks(tmp_path_factory, encoder, vectors):
    folder = tmp_path_factory.mktemp("ranks")
    run_together([torchrun(free_port(), "--nproc-per-node=2", two_ranks.__file__, encoder, vectors)], folder)
    return [torch.load(folder / f"rank{rank}.pt") for rank in range(2)]


@pytest.mark.parametrize("case", two_ranks.CASES)
def test_everything_trains_on_two_ranks_and_ends_with_equal_weights(case, ranks):
    first, second = (rank[case] for rank in ranks)
    torch.testing.assert_close(first["weights"], second["weights"], atol=0, rtol=0)
    assert all(weights.isfinite().all() for weights in first["weights"].values())


def test_lightning_gives_the_ranks_disjoint_rows_and_a_new_order_each_epoch(ranks):
    first, second = (rank["AngryBERT"]["rows"] for rank in ranks)
    for epoch in (0, 1):
        assert not any(set(a) & set(b) for a, b in zip(first[epoch], second[epoch], strict=True))
    assert first[0] != first[1]


@pytest.mark.parametrize("balancing", two_ranks.SAME_STEP)
def test_two_ranks_step_and_score_as_one_does_on_the_joined_batch(balancing, ranks, encoder, vectors):
    alone = two_ranks.without_dropout(encoder, vectors, balancing, 8)
    for rank in ranks:
        shared = rank["step", balancing]
        assert shared["posts"] == alone["posts"] == 5
        assert shared["scores"] == pytest.approx(alone["scores"], abs=1e-5)
        torch.testing.assert_close(shared["gradients"], alone["gradients"], atol=1e-4, rtol=1e-3)


def check_run(folder, run):
    assert json.loads(Path(folder, "run.json").read_text())["devices"] == 2
    for name in ("test/hate.csv", "val/target.csv"):
        assert pd.read_csv(Path(folder, "predictions", name))["id"].equals(
            pd.read_csv(run / "predictions" / name)["id"]
        )


def test_angry_fit_starts_its_own_processes(config, run):
    run_together([[sys.executable, "-m", "angry", "fit", "--config", config, "--trainer.devices=2"]])
    (folder,) = Path("runs").iterdir()
    check_run(folder, run)


def test_a_two_node_torchrun_launch_finishes(config, run):
    fit, port = ["-m", "angry", "fit", "--config", config, "--out=run", "--trainer.num_nodes=2"], free_port()
    run_together([torchrun(port, "--nnodes=2", f"--node-rank={node}", *fit) for node in range(2)])
    check_run("run", run)


def test_the_slurm_script_runs_under_slurms_variables(encoder, vectors):
    """A stand-in for srun runs its arguments, with tiny sources added, in each of two tasks."""
    Path("srun").write_text(
        f'#!/bin/sh\nexec "$@" --model.encoder={encoder} --model.vectors={vectors} --report=false\n'
    )
    Path("srun").chmod(0o755)
    job = {"SLURM_NNODES": "2", "SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "1", "SLURM_JOB_NAME": "fit"}
    job |= {"SLURM_JOB_ID": "1", "SLURM_LOCALID": "0", "SLURM_NODELIST": "127.0.0.1", "MASTER_PORT": free_port()}
    job["PATH"] = os.pathsep.join([os.getcwd(), str(Path(sys.executable).parent), os.environ["PATH"]])
    tasks = [job | {"SLURM_PROCID": str(task), "SLURM_NODEID": str(task)} for task in range(2)]
    run_together([["bash", str(shipped("configs") / "fit.slurm")]] * 2, environments=tasks)
    assert json.loads(Path("runs/multi_gpu/run.json").read_text())["devices"] == 2
    assert Path("runs/multi_gpu/metrics.json").is_file()
