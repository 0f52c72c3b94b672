"""Gathers the whole report."""

import sys
from concurrent.futures import ThreadPoolExecutor

from .. import _platform
from .._libraries import LIBRARIES, is_available
from .._majors import majors_to_try
from .findings import diagnose
from .libraries import examine_driver, examine_library
from .packages import PARTS, examine_part, read_distributions
from .report import Report

_PROBES_AT_ONCE = 4


def examine(timeout: float) -> Report:
    distributions = read_distributions()
    major = majors_to_try(None)[0]
    names = [name for name in LIBRARIES if name not in ("cuda", "nvcudla") and is_available(name)]
    with ThreadPoolExecutor(_PROBES_AT_ONCE) as pool:
        driver = pool.submit(examine_driver, timeout)
        parts = pool.map(lambda name: examine_part(name, distributions, timeout), PARTS)
        libraries = pool.map(lambda name: examine_library(name, major, distributions, timeout), names)
    report = Report(
        python=sys.version.split()[0],
        executable=sys.executable,
        platform=_platform.current.tag,
        cuda_major=major,
        driver=driver.result(),
        modules=[part for part in parts if part],
        packages=[distribution.package for distribution in distributions],
        libraries=[library for library in libraries if library],
    )
    report.findings = diagnose(report)
    return report
