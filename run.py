"""Set up `.venv`, then run the demo or the tests: `python run.py demo|test [arguments]`."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 14):  # noqa: UP036
    sys.exit("streamid needs Python 3.14 or later.")

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
WORKERS = min(os.process_cpu_count() or 1, 4)
COMMANDS = {
    "demo": (".", ["streamid", "demo"]),
    "test": (".[test]", ["pytest", "--numprocesses", str(WORKERS), "--dist", "loadfile"]),
}


def install(requirement: str) -> None:
    """Once for each state of pyproject.toml."""
    digest = hashlib.sha256(requirement.encode() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = ENVIRONMENT / f"installed-{digest[:16]}"
    if not stamp.exists():
        print(f"Installing into {ENVIRONMENT} ...", file=sys.stderr)
        if not PYTHON.exists():
            subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        # Most of the time would go on compiling modules that are never imported.
        pip = [PYTHON, "-m", "pip", "install", "--quiet", "--prefer-binary", "--no-compile"]
        if subprocess.call([*pip, "--editable", requirement], cwd=ROOT):
            sys.exit("The installation failed.")
        stamp.touch()


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    requirement, module = COMMANDS[sys.argv[1]]
    install(requirement)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle threads spin, and slow the other workers
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of the tests' processes compiles every import
    sys.exit(subprocess.call([PYTHON, "-m", *module, *sys.argv[2:]], cwd=ROOT))
