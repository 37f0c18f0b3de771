"""Whatever befalls a writer, the audit log holds whole lines."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from streamid.service.events.audit import AuditLog
from streamid.service.events.spool import LineWriter

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs limits on a file's size, and locks")

# To a writer, the limit is a full disk: a short write, then an error.
FILL_THE_DISK = """
import pathlib, resource, sys, unittest.mock
from streamid.service.events.audit import AuditLog
resource.setrlimit(resource.RLIMIT_FSIZE, (25, 25))
log = AuditLog(pathlib.Path(sys.argv[1]), metrics := unittest.mock.Mock())
for number in range(5):
    log.put(b'{"n": %d}' % number)
log.close()
print(sum(call.args[0] for call in metrics.audit_failures.inc.call_args_list))
"""


def append(path, *records):
    log = AuditLog(path, Mock())
    for record in records:
        log.put(json.dumps(record).encode())
    log.close()


def test_a_full_disk_leaves_whole_records_and_counts_the_rest(tmp_path):
    command = [sys.executable, "-B", "-c", FILL_THE_DISK, path := tmp_path / "audit"]
    lost = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout
    assert (path.read_text(), int(lost)) == ('{"n": 0}\n{"n": 1}\n', 3)


@pytest.mark.parametrize(
    ("left", "kept"),
    [
        ('{"n": 0}\n{"n": ', '{"n": 0}\n'),
        ("{", ""),
        ('{"n": 0}', '{"n": 0}\n'),
        ("someone's notes", "someone's notes\n"),
    ],
)
def test_what_a_killed_writer_left_does_not_spoil_the_next_record(tmp_path, left, kept):
    (path := tmp_path / "audit").write_text(left)
    append(path, {"n": 1})
    assert path.read_text() == kept + '{"n": 1}\n'


def test_a_record_that_another_worker_is_still_writing_is_left_alone(tmp_path):
    import fcntl

    with ThreadPoolExecutor() as pool, (path := tmp_path / "audit").open("ab", buffering=0) as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        other.write(b'{"n": ')
        with pytest.raises(TimeoutError):
            pool.submit(append, path, {"n": 1}).result(0.2)
        other.write(b"0}\n")
    assert path.read_text() == '{"n": 0}\n{"n": 1}\n'


def test_the_audit_log_may_be_a_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "audit")
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    append(path, {"n": 0})
    with os.fdopen(reader) as pipe:
        assert pipe.read() == '{"n": 0}\n'


def test_a_log_line_that_was_cut_short_does_not_spoil_the_next():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    write = LineWriter(lambda: writer)
    with pytest.raises(BlockingIOError):
        write([b"x" * (1 << 21) + b"\n"])
    cut = os.read(reader, 1 << 21)
    write([b"a\n", b"b\n"])
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        assert (cut + pipe.read()).split(b"\n") == [cut, b"a", b"b", b""]
