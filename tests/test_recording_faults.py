"""When the trace cannot be written, the program runs as it does without cuvet, and the trace says what it lost."""

import errno
import os
import shlex
import sys

import pytest
from harness import (
    CUVET,
    PROGRAMS,
    check,
    cuvet,
    execute,
    marks,
    preloaded,
    remarks,
    run,
    run_unchanged,
    shown,
    untraced,
)

UNRECORDED = "the program goes on unrecorded"
LONG = shlex.quote(str(PROGRAMS / "errno_kept"))  # prints "done", after 5,000 allocations
SHORT = shlex.quote(str(PROGRAMS / "marks"))  # prints "marked"
FULL = "could not be written (No space left on device)"
DELETED = "deleted or moved while the program ran"


def on_faulty_disk(*command, **faults):
    settings = [f"DISK_{name.upper()}={value}" for name, value in faults.items()]
    return ["env", *settings, "sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{PROGRAMS}/libfaulty_disk.so" "$@"', "-", *command]


def assert_lost(report, why):
    assert why in remarks(report)
    assert not report["summary"]["complete"] and report["summary"]["errors"] == 0


@pytest.mark.parametrize(
    ("faults", "why"),
    [
        ({"full_at": 100_000}, f"recording stopped, since the trace file {FULL}"),
        ({"full_at": 100_000, "fallocate": errno.EOPNOTSUPP}, f"recording stopped, since the trace file {FULL}"),
        ({"mmap": errno.ENOMEM, "mmap_from": 100_000}, "recording stopped, since the trace file could not be mapped"),
    ],
    ids=["full", "full without fallocate", "no more mappings"],
)
@pytest.mark.parametrize("program", [["errno_kept"], ["threads", 1, 4, 3000]], ids=["one thread", "threads"])
def test_a_fault_on_the_way_keeps_the_calls_before_it(program, faults, why, tmp_path):
    result = run_unchanged(tmp_path, *on_faulty_disk(PROGRAMS / program[0], *program[1:], **faults))
    assert_lost(result.report, why)
    assert result.stderr.count(UNRECORDED) == 1 and len(marks(result.trace)) > 100


@pytest.mark.parametrize(
    ("faults", "why"),
    [
        ({"full_at": 100}, f"nothing was recorded, since the trace file {FULL}"),
        ({"full_at": 0}, "cut off"),
        ({"mmap": errno.ENODEV}, "nothing was recorded, since the trace file could not be mapped (No such device)"),
        ({"create": errno.EACCES}, "nothing was recorded, since the trace file could not be written (Permission"),
        ({"reopen": errno.EROFS}, "nothing was recorded, since the trace file could not be written (Read-only"),
    ],
    ids=["nearly full", "full", "no shared mappings", "read-only directory", "read-only from then on"],
)
def test_a_process_that_cannot_record_at_all_is_missed(faults, why, tmp_path):
    faulty = shlex.join(on_faulty_disk(str(PROGRAMS / "errno_kept"), **faults))
    result = run_unchanged(tmp_path, "sh", "-c", f"{SHORT} 1; {faulty}; exit 7")
    assert (result.status, result.stdout, result.stderr.count(UNRECORDED)) == (7, "marked\ndone\n", 1)
    assert_lost(result.report, why)
    assert_lost(check(result.trace), why)
    assert marks(result.trace) == [1]


def test_run_fails_and_says_why_if_nothing_could_be_recorded(tmp_path):
    result = run(tmp_path, *on_faulty_disk(PROGRAMS / "marks", mmap=errno.ENODEV))
    assert (result.status, result.stdout) == (2, "marked\n")
    assert "record on another file system" in result.stderr and "made none" not in result.stderr


@pytest.mark.parametrize("error", [errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL, errno.EPERM], ids=errno.errorcode.get)
def test_nothing_is_lost_without_fallocate(error, tmp_path):
    result = run_unchanged(tmp_path, *on_faulty_disk(PROGRAMS / "errno_kept", fallocate=error))
    assert result.summary["complete"] and len(marks(result.trace)) == 5001


def on_small_disk(folder, options, script):
    """Runs `cuvet record` on a private tmpfs with these mount options, and copies the trace into `folder`."""
    private = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    (folder / "disk").mkdir()
    mount = f"mount -t tmpfs -o {options} none disk"
    if execute(*private, mount, cwd=folder).returncode != 0:
        pytest.skip("may not mount a file system")
    record = shlex.join([str(CUVET), "record", "--simulate", "1", "--trace", "disk/trace", "--", "sh", "-c", script])
    return execute(*private, f"{mount}; {record}; status=$?; cp -r disk/trace .; exit $status", cwd=folder)


@pytest.mark.parametrize(
    ("options", "meanwhile", "why"),
    [
        ("size=128k", ":", f"recording stopped, since the trace file {FULL}"),
        ("size=128k", "cat /dev/zero >disk/filler 2>&-", f"nothing was recorded, since the trace file {FULL}"),
        ("nr_inodes=4", ":", f"nothing was recorded, since the trace file {FULL}"),
    ],
    ids=["fills up", "is full", "has no inodes"],
)
def test_a_real_disk_that(options, meanwhile, why, tmp_path):
    done = on_small_disk(tmp_path, options, f"{SHORT} 1; {meanwhile}; {LONG}; exit 7")
    assert (done.returncode, done.stdout, done.stderr.count(UNRECORDED)) == (7, "marked\ndone\n", 1)
    assert_lost(check(tmp_path / "trace"), why)


def test_a_directory_that_really_becomes_read_only(tmp_path):
    as_any_user = "setpriv --bounding-set -dac_override" if os.geteuid() == 0 else ""
    script = f"{SHORT} 1; chmod a-w trace; {as_any_user} {LONG}; chmod u+w trace"
    result = run(tmp_path, "sh", "-c", script, cwd=tmp_path)
    assert (result.status, result.stdout) == (0, "marked\ndone\n")
    assert_lost(result.report, "could not be written (Permission denied)")


@pytest.mark.parametrize(("blocks", "why"), [(0, "cut off"), *((n, "(File too large)") for n in (1, 8, 64))])
def test_file_size_limit(blocks, why, tmp_path):
    done = untraced("sh", "-c", f"ulimit -f {blocks}; exec {LONG}", env=preloaded(tmp_path))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (0, "done\n", 1)
    assert_lost(check(tmp_path, "--allow-no-cuda"), why)


def test_file_size_limit_on_the_launcher_too(tmp_path):
    record = shlex.join([str(CUVET), "record", "--simulate", "1", "--trace", str(tmp_path), "--"])
    done = execute("sh", "-c", f"ulimit -f 0; exec {record} {LONG}")
    assert (done.returncode, done.stdout, done.stderr.count(UNRECORDED)) == (0, "done\n", 1)


def between_calls(statement):
    """A program that makes a call, runs the statement, and makes enough calls to need more of its file."""
    start = "import ctypes, os, shutil; cuda = ctypes.CDLL('libcuda.so.1'); cuda.cuInit(0)"
    return [sys.executable, "-c", f"{start}; {statement}; print(sum(cuda.cuInit(0) for _ in range(5000)))"]


@pytest.mark.parametrize("statement", ["shutil.rmtree('trace')", "os.rename('trace', 'moved')"])
def test_directory_goes_while_a_process_records(statement, tmp_path):
    result = run(tmp_path, *between_calls(statement), cwd=tmp_path)
    assert (result.stdout, result.stderr.count(UNRECORDED)) == ("0\n", 1)
    assert_lost(result.report, DELETED)
    if "moved" in statement:
        assert_lost(check(tmp_path / "moved"), DELETED)


@pytest.mark.parametrize("deletion", ["rm -r trace", "rm trace/*.cuvet"])
def test_what_is_recorded_after_a_deletion_is_not_taken_for_the_whole(deletion, tmp_path):
    script = f"{SHORT} 1; {deletion}; {SHORT} 2; exit 7"
    done = cuvet("record", "--simulate", 1, "--trace", "trace", "--", "sh", "-c", script, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (7, "marked\nmarked\n") and DELETED in done.stderr
    assert marks(tmp_path / "trace") == [2]
    assert_lost(check(tmp_path / "trace"), DELETED)


def test_a_file_that_takes_the_place_of_the_trace_is_left_alone(tmp_path):
    swap = "[name] = os.listdir('trace'); open('own', 'w').write('mine'); os.rename('own', 'trace/' + name)"
    done = untraced(*between_calls(swap), env=preloaded(tmp_path / "trace"), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count(UNRECORDED)) == (0, "0\n", 1)
    assert [file.read_text() for file in (tmp_path / "trace").iterdir()] == ["mine"]


@pytest.mark.parametrize("by_hand", [False, True], ids=["launcher", "by hand"])
def test_changing_directory(by_hand, tmp_path):
    (tmp_path / "other").mkdir()
    command = between_calls(f"os.chdir('other'); os.system({SHORT + ' 4 >&2'!r})")
    if by_hand:
        done = untraced(*command, env=preloaded("trace"), cwd=tmp_path)
    else:
        done = cuvet("record", "--simulate", 1, "--trace", "trace", "--", *command, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "0\n", "marked\n")
    report = check(tmp_path / "trace")
    assert report["summary"]["complete"] and report["summary"]["calls"] > 5001 and shown(report) == []
    assert marks(tmp_path / "trace") == [4] and list((tmp_path / "other").iterdir()) == []


@pytest.mark.parametrize("trace", ["", "/dev/null/trace"])
def test_says_once_that_it_cannot_record(trace):
    done = untraced(PROGRAMS / "marks", 1, 2, env=preloaded(trace))
    assert (done.returncode, done.stdout) == (0, "marked\n")
    assert done.stderr.startswith("cuvet: ") and done.stderr.count("\n") == 1


@pytest.mark.parametrize("command", ["run", "record"])
@pytest.mark.parametrize("first_by_hand", [False, True], ids=["launched", "preloaded"])
def test_a_second_run_is_refused_and_the_first_kept(first_by_hand, command, tmp_path):
    if first_by_hand:
        untraced(PROGRAMS / "marks", 1, env=preloaded(tmp_path))
    else:
        cuvet("record", "--simulate", 1, "--trace", tmp_path, "--", PROGRAMS / "marks", 1)
    (file,) = tmp_path.iterdir()
    before = file.read_bytes()
    done = cuvet(command, "--simulate", 1, "--trace", tmp_path, "--", PROGRAMS / "marks", 2)
    assert (done.returncode, done.stdout) == (2, "") and "another run" in done.stderr
    assert list(tmp_path.iterdir()) == [file] and file.read_bytes() == before


def test_preloading_by_hand_writes_over_nothing(tmp_path):
    for size in (1, 2):
        untraced(PROGRAMS / "marks", size, env=preloaded(tmp_path))
    assert sorted(marks(file) for file in tmp_path.iterdir()) == [[1], [2]]
