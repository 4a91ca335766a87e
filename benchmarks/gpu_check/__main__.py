"""Runs the CUDA tests, trains ISG and mPWIM in float32 and bfloat16, and prints the results as one JSON object.

With several GPUs, it also trains on all of them, and gives the speed-up over one.
Run it from the checkout's root. It needs only torch, lightning, torch-geometric, transformers and pytest,
and exits with 1 if anything failed.
"""

import argparse
import importlib.util
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
_SECONDS = {"training": 150, "tests": 320}  # each process is stopped then. Several GPUs add one that trains.


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu_check", description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses the check.")
    parser.add_argument("--steps", type=int, default=60, help="The number of training steps that are timed.")
    parser.add_argument("--devices", type=int, help="How many to time against one. The default is all GPUs.")
    parser.add_argument("--only", choices=list(_SECONDS), help="Run only this part, with no time limit.")
    arguments = parser.parse_args()
    started, report = time.monotonic(), dict[str, Any]()
    limits = {arguments.only: None} if arguments.only else _SECONDS
    with tempfile.TemporaryDirectory() as scratch:
        _make_importable(Path(scratch))
        if "training" in limits:
            train = partial(_training, arguments.device, arguments.steps, Path(scratch), limits["training"])
            report |= train(devices=1)
            if (devices := arguments.devices or report.get("gpus", 1)) > 1 and "error" not in report:
                report |= _against_one(report, train(devices=devices), devices)
        if "tests" in limits and "error" not in report:
            report |= _tests(arguments.device, Path(scratch), limits["tests"])
    report["seconds"] = round(time.monotonic() - started)
    report["ok"] = not any(key.endswith("error") for key in report)
    print(json.dumps(report, indent=2))
    return 0 if report["ok"] else 1


def _make_importable(scratch: Path) -> None:
    """Link the checkout's four source folders into one package, as an install would, for the processes to come."""
    package = scratch / "pairzoo"
    package.mkdir()
    for path in [*(ROOT / "src/pairzoo").iterdir(), ROOT / "models", ROOT / "datamodules", ROOT / "experiments"]:
        (package / path.name).symlink_to(path)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(scratch), os.environ.get("PYTHONPATH")]))
    os.environ |= {"PAIRZOO_CACHE": str(scratch / "cache"), "HF_HUB_OFFLINE": "1"}


def _training(device: str, steps: int, scratch: Path, seconds: int | None, devices: int) -> dict[str, Any]:
    results = scratch / f"training-{devices}.jsonl"
    results.touch()
    failure = _run(["benchmarks.gpu_check.training", device, str(devices), str(steps), str(results)], seconds)
    report = {key: value for line in results.read_text().splitlines() for key, value in json.loads(line).items()}
    return report | ({"training/error": failure} if failure else {})


def _against_one(one: dict[str, Any], several: dict[str, Any], devices: int) -> dict[str, Any]:
    """Return the results of several devices under keys such as `4_devices/isg/bf16/speed_up`."""
    speed_ups = {
        key.replace("pairs_per_second", "speed_up"): round(value / one[key], 2)
        for key, value in several.items()
        if key.endswith("pairs_per_second") and key in one
    }
    return {f"{devices}_devices/{key}": value for key, value in (several | speed_ups).items()}


def _tests(device: str, scratch: Path, seconds: int | None) -> dict[str, Any]:
    if importlib.util.find_spec("pytest") is None:
        return {"tests/error": "pytest is not installed, so the CUDA tests did not run."}
    results = scratch / "tests.xml"
    options = ["--cuda", f"--device={device}", f"--junitxml={results}", "-o", "addopts=-ra --import-mode=importlib"]
    if importlib.util.find_spec("xdist"):
        options += ["--numprocesses=logical", "--maxprocesses=4", "--dist=worksteal"]
    failure = _run(["pytest", "tests/scale/test_cuda.py", *options], seconds)
    report: dict[str, Any] = {"tests/error": failure} if failure else {}
    if results.exists():
        (suite,) = ElementTree.parse(results).getroot()
        total, failures, errors, skipped = (int(suite.attrib[x]) for x in ("tests", "failures", "errors", "skipped"))
        counts = {"passed": total - failures - errors - skipped, "failed": failures + errors, "skipped": skipped}
        report |= {f"tests/{outcome}": count for outcome, count in counts.items()}
    return report


def _run(module: list[str], seconds: int | None) -> str | None:
    """Run a Python module with its output on stderr, and return how it failed, if it did."""
    with subprocess.Popen([sys.executable, "-m", *module], cwd=ROOT, stdout=sys.stderr, process_group=0) as process:
        try:
            code = process.wait(seconds)
        except subprocess.TimeoutExpired:
            return f"It was stopped after {seconds} s. With --only, it runs with no limit."
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    return f"It exited with {code}: see its output on stderr." if code else None


if __name__ == "__main__":
    sys.exit(main())
