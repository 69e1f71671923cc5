import subprocess
import sys


def test_log_warning_reaches_stderr_without_logging_configuration():
    program = "from tctoolkit.runtime import log_warning; log_warning('line 3: dropped')"
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (process.stdout, process.stderr) == ("", "line 3: dropped\n")
