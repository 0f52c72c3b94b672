"""The report, for people."""

import os
import textwrap

from .report import Library, Module, Report

_WIDTH = 100


def _table(title: str, rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return ["", title, *(lines or ["  none"])]


def _module_row(report: Report, module: Module) -> list[str]:
    makers = {"ours" if each.ours else "NVIDIA's" for each in report.packages if each.metadata in module.owners}
    state = "broken" if module.error else "mixed" if len(makers) > 1 else "".join(makers)
    return [
        module.name,
        module.version or "?",
        f"CUDA {module.cuda_major}" if module.cuda_major else "",
        state,
        module.path,
    ]


def _library_row(library: Library) -> list[str]:
    if library.status == "missing":
        return [library.name, "not found", "", ""]
    version = "broken" if library.status == "broken" else library.version or "?"
    return [library.name, version, library.found_via or "", library.path or ""]


def render(report: Report) -> str:
    driver = report.driver
    release = f"CUDA {driver.cuda_version}" if driver.cuda_version else "broken"
    gpus = [
        [str(index), gpu.name, f"compute capability {gpu.compute_capability}", f"{gpu.memory_bytes / 2**30:.1f} GiB"]
        for index, gpu in enumerate(driver.gpus)
    ]
    lines = [f"Python {report.python} for {report.platform}: {report.executable}"]
    lines += _table("Driver", [] if driver.status == "missing" else [[release, driver.path or ""]])
    lines += _table("GPUs", gpus)
    lines += _table("Modules", [_module_row(report, module) for module in report.modules])
    for site in dict.fromkeys(os.path.dirname(package.metadata) for package in report.packages):
        here = [package for package in report.packages if os.path.dirname(package.metadata) == site]
        lines += _table(f"Packages in {site}", [[package.name, package.version or "?"] for package in here])
    lines += _table("Libraries", [_library_row(library) for library in report.libraries])
    for finding in report.findings:
        paragraph = f"{finding.severity.capitalize()} [{finding.code}]: {finding.message}"
        lines += ["", *textwrap.wrap(paragraph, _WIDTH, break_long_words=False, break_on_hyphens=False)]
        lines += [f"    {command}" for command in finding.commands]
    problems = sum(finding.severity == "problem" for finding in report.findings)
    return "\n".join([*lines, "", f"Found {problems or 'no'} problem{'' if problems == 1 else 's'}."])
