import re
import subprocess
import sys
from pathlib import Path

CASES = Path(__file__).parent / "typing_cases"


def run_mypy(module, *arguments, folder):
    (folder / "mypy.ini").write_text("[mypy]\n")
    done = subprocess.run([sys.executable, "-m", module, *arguments], capture_output=True, text=True, cwd=folder)
    return done.returncode, done.stdout + done.stderr


def test_the_stubs_match_the_modules(tmp_path):

    allowlist = CASES / "stubtest_allowlist.txt"
    code, output = run_mypy("mypy.stubtest", "--concise", "--allowlist", allowlist, "cuda.bindings", folder=tmp_path)
    assert code == 0, output[:5000]


def test_results_have_precise_types_and_misuse_is_rejected(tmp_path):
    files = sorted(CASES.glob("*.py"))
    _, output = run_mypy("mypy", "--strict", "--show-absolute-path", *files, folder=tmp_path)
    found = {(Path(path).name, int(line)) for path, line in re.findall(r"(?m)^(.+?):(\d+): error", output)}
    marked = {
        (path.name, number)
        for path in files
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if line.endswith("# misuse")
    }
    assert marked
    assert found == marked, output
