"""Jobs of many ranks: real Open MPI, and Slurm and torchrun through the variables that they set."""

import shutil
import socket
import subprocess

import pytest
from harness import CUVET, PROGRAMS, check, cuvet, execute, line_of, marks, outline, remarks, run, shown

LEAKS = PROGRAMS / "leaks"
# Everything stays on this machine: no remote agent, no scheduler, and only the loopback interface.
MPIRUN_OPTIONS = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")
MPIRUN_OPTIONS += ("--mca", "oob_tcp_if_include", "lo")
# From 32 ranks on, Open MPI 4.1 starts them on threads, and then sometimes waits for ever for ranks that end at once.
MPIRUN_OPTIONS += ("--mca", "odls_base_cutoff", "1000")
MPIRUN = (*MPIRUN_OPTIONS, "--mca", "plm", "isolated")
needs_mpi = pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")


def slurm(rank, job=1):
    return {"SLURM_PROCID": str(rank), "SLURM_JOB_ID": str(job), "SLURM_STEP_ID": "0"}


def torchrun(rank, job=1):
    return {"RANK": str(rank), "TORCHELASTIC_RUN_ID": str(job), "MASTER_ADDR": "localhost", "MASTER_PORT": "29500"}


def record(trace, env, *command):
    return cuvet("record", "--simulate", 4, "--trace", trace, "--", *(command or [LEAKS]), env=env)


def assert_one_leak_on(report, ranks):
    assert outline(shown(report)) == [("leaks.c", line_of("leaks.c", "cuMemAlloc"), "error", "leak", ranks)]
    processes = shown(report)[0]["processes"]
    assert sorted(int(process["rank"]) for process in processes) == list(range(ranks))
    assert {process["host"] for process in processes} == {socket.gethostname()}
    assert report["summary"]["complete"]


@needs_mpi
@pytest.mark.parametrize(("ranks", "options"), [(64, []), (2, ["-x", "HOME"])])
def test_outside_mpirun(ranks, options, tmp_path):
    result = run(tmp_path, *MPIRUN, *options, "-n", ranks, LEAKS)
    assert_one_leak_on(result.report, ranks)
    assert result.status == 1 and f"in ranks 0-{ranks - 1} on {socket.gethostname()}" in result.stderr


@needs_mpi
@pytest.mark.parametrize("options", [[], ["-x", "HOME"]])
def test_ranks_behind_a_remote_shell(options, tmp_path):
    # Stands in for ssh: it runs the command here, with nothing of cuvet in its environment.
    agent = tmp_path / "agent"
    agent.write_text('#!/bin/sh\nshift; touch "$0.used"; exec env -i CUVET_TRACE= PATH="$PATH" sh -c "$*"\n')
    agent.chmod(0o700)
    remote = ("--mca", "plm", "rsh", "--mca", "plm_rsh_agent", agent, "--host", "127.0.0.2:2")
    result = run(tmp_path, *MPIRUN_OPTIONS, *remote, *options, "-n", 2, LEAKS, timeout=120)
    assert (tmp_path / "agent.used").exists()
    assert_one_leak_on(result.report, 2)


@needs_mpi
def test_inside_mpirun(tmp_path):
    command = (*MPIRUN, "-n", 4, CUVET, "record", "--simulate", 1, "--trace", tmp_path, "--", LEAKS)
    assert execute(*command).returncode == 0
    assert_one_leak_on(check(tmp_path), 4)
    again = execute(*command)
    assert again.returncode == 2 and "another run" in again.stderr
    assert_one_leak_on(check(tmp_path), 4)


@pytest.mark.parametrize("launcher", [slurm, torchrun])
def test_ranks_share_a_directory_with_their_own_job_only(launcher, tmp_path):
    for rank in range(3):
        assert record(tmp_path, launcher(rank)).returncode == 0
    for other in (launcher(0), launcher(3, job=2), {}):
        refused = record(tmp_path, other)
        assert refused.returncode == 2 and "another run" in refused.stderr
    assert_one_leak_on(check(tmp_path), 3)


def test_run_on_one_rank_reports_that_rank(tmp_path):
    record(tmp_path / "trace", slurm(0))
    result = run(tmp_path, LEAKS, "fixed", env=slurm(1))
    assert result.status == 0 and [process["rank"] for process in result.summary["processes"]] == ["1"]


SIZED = {
    "torchrun": lambda rank, size: {**torchrun(rank), "WORLD_SIZE": str(size)},
    "Open MPI": lambda rank, size: {"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": str(size)},
    "PMI": lambda rank, size: {"PMI_RANK": str(rank), "PMI_SIZE": str(size)},
    "Slurm": lambda rank, size: {**slurm(rank), "SLURM_STEP_NUM_TASKS": str(size), "SLURM_NTASKS": "64"},
}


@pytest.mark.parametrize("launcher", SIZED)
def test_missing_ranks_make_the_trace_incomplete(launcher, tmp_path):
    for rank, missing in [(1, "ranks 0, 2-3 of 4 are"), (3, "ranks 0, 2 of 4 are"), (0, "rank 2 of 4 is"), (2, None)]:
        record(tmp_path, SIZED[launcher](rank, 4), LEAKS, "fixed")
        report = check(tmp_path)
        assert report["summary"]["complete"] == (missing is None)
        assert f"gap: {missing} missing" in remarks(report) if missing else remarks(report) == ""


@pytest.mark.parametrize(
    "env",
    [SIZED["Slurm"](1, 4), {"SLURM_PROCID": "0", "SLURM_JOB_ID": "1", "SLURM_NTASKS": "4"}],
    ids=["one rank under its launcher", "a batch script"],
)
def test_run_misses_no_rank_that_it_did_not_start(env, tmp_path):
    assert run(tmp_path, LEAKS, "fixed", env=env, options=["--require-complete"]).status == 0


def test_a_whole_job_does_not_hide_a_rank_that_another_lacks(tmp_path):
    job = "WORLD_SIZE=2 MASTER_PORT={} RANK={} $0 fixed".format
    result = run(tmp_path, "sh", "-c", "; ".join([job(1, 0), job(1, 1), job(2, 0)]), LEAKS)
    assert not result.summary["complete"] and "rank 1 of 2 is missing" in result.stderr


def test_run_misses_a_rank_that_it_started(tmp_path):
    batch = {"SLURM_PROCID": "0", "SLURM_NTASKS": "2"}
    result = run(tmp_path, "env", "RANK=0", "WORLD_SIZE=2", LEAKS, "fixed", env=batch)
    assert result.status == 0 and not result.summary["complete"] and "rank 1 of 2 is missing" in result.stderr


@pytest.mark.parametrize(
    ("env", "ignored", "rank"),
    [
        *(({"RANK": rank, "WORLD_SIZE": "2"}, "RANK", None) for rank in ("-1", "1x", "4194304", "9" * 30)),
        *(({"RANK": "2", "WORLD_SIZE": size}, "WORLD_SIZE", "2") for size in ("0", "2", "many", "4000000000")),
        ({"RANK": "captain", "SLURM_PROCID": "3"}, "RANK", "3"),
    ],
)
def test_an_impossible_rank_or_size_is_ignored(env, ignored, rank, tmp_path):
    assert record(tmp_path, env, LEAKS, "fixed").returncode == 0
    report = check(tmp_path)
    assert remarks(report) == f"{ignored} in the environment has an impossible value, and was ignored"
    assert report["summary"]["complete"] and report["summary"]["processes"][0]["rank"] == rank


def test_a_restarted_torchrun_worker_joins_its_job(tmp_path):
    for restart in "01":
        assert record(tmp_path, {**torchrun(0), "TORCHELASTIC_RESTART_COUNT": restart}).returncode == 0
    assert len(check(tmp_path)["summary"]["processes"]) == 2


@pytest.mark.parametrize(("inner", "rank"), [(torchrun(5), "5"), ({"RANK": ""}, "1")])
def test_the_innermost_launcher_names_the_rank(inner, rank, tmp_path):
    result = run(tmp_path, LEAKS, env={**slurm(1), **inner})
    assert f"rank {rank} on {socket.gethostname()}" in result.stderr


def test_a_directory_is_taken_before_its_first_call(tmp_path):
    script = f'echo ready; cat; "{PROGRAMS}/marks" 1'
    command = [CUVET, "record", "--simulate", "1", "--trace", tmp_path, "--", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert first.stdout.readline() == b"ready\n"
        second = record(tmp_path, {})
        first.communicate()
    assert second.returncode == 2 and "another run" in second.stderr
    assert marks(tmp_path) == [1]


def test_visible_devices_are_mapped_by_uuid(tmp_path):
    record(tmp_path, slurm(0))
    physical = [device["uuid"] for device in check(tmp_path)["summary"]["processes"][0]["devices"]]
    assert len(set(physical)) == 4
    record(tmp_path, {**slurm(1), "CUDA_VISIBLE_DEVICES": "3,1"})
    record(tmp_path, {**slurm(2), "CUDA_VISIBLE_DEVICES": physical[2]})
    devices = {
        process["rank"]: [(device["visible_as"], device["uuid"]) for device in process["devices"]]
        for process in check(tmp_path)["summary"]["processes"]
    }
    assert devices["1"] == [("3", physical[3]), ("1", physical[1])]
    assert devices["2"] == [(physical[2], physical[2])]
