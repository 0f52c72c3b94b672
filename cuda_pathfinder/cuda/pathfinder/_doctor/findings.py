"""Turns what was seen into findings. A problem stops programs from running, a warning stops some, a note none."""

import os
import re
from collections.abc import Iterator

from .._products import MAJORS
from . import remedies
from .libraries import COMPILERS
from .report import Finding, Module, Report, Severity

_SEVERITIES = ("problem", "warning", "note")
_FILES_NAMED = 3


def _release(version: str | None) -> tuple[int, int] | None:
    numbers = re.match(r"(\d{1,4})\.(\d{1,4})", version or "")
    return (int(numbers[1]), int(numbers[2])) if numbers else None


def _module(report: Report, name: str) -> Module | None:
    return next((module for module in report.modules if module.name == name), None)


def _package_name(module: Module) -> str:
    return module.name.replace(".", "-")


def _driver(report: Report) -> Iterator[Finding]:
    driver = report.driver
    if driver.status == "missing":
        message = (
            "No NVIDIA driver was found, so code can be compiled but not run. Install it or, in a container, start "
            "the container with the GPU (docker run --gpus all)."
        )
        yield Finding("problem", "no-driver", message, remedies.install_driver())
    elif driver.status == "broken":
        message = f"The driver ({driver.path}) does not work: {driver.error}. "
        if "stubs" in (driver.path or "").split(os.sep):
            message += "That file is a toolkit's stub, only for linking. Take its folder out of LD_LIBRARY_PATH."
            yield Finding("problem", "broken-driver", message, ["unset LD_LIBRARY_PATH"])
        else:
            message += "If it has just been updated, reboot. Otherwise, install it again."
            yield Finding("problem", "broken-driver", message, remedies.install_driver())
    elif not driver.gpus:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        if visible is None:
            yield Finding("problem", "no-gpu", "The driver sees no GPU. Check that the machine does.", ["nvidia-smi"])
        else:
            message = f"The driver sees no GPU, and CUDA_VISIBLE_DEVICES is {visible!r}."
            yield Finding("problem", "no-gpu", message, ["unset CUDA_VISIBLE_DEVICES"])


def _old_driver(report: Report) -> Iterator[Finding]:
    bindings = _module(report, "cuda.bindings")
    ours, driver = _release(bindings.version if bindings else None), _release(report.driver.cuda_version)
    if not ours or not driver or driver >= ours:
        return
    message = f"The driver is for CUDA {report.driver.cuda_version}, and the bindings are for {ours[0]}.{ours[1]}. "
    if driver[0] == ours[0]:
        yield Finding("note", "old-driver", message + "They work. Only the functions added since are missing.", [])
    elif driver[0] in MAJORS:
        commands = remedies.switch_major(driver[0], with_core=bool(_module(report, "cuda.core")))
        yield Finding("problem", "old-driver", f"{message}Update the driver, or move to CUDA {driver[0]}.", commands)
    else:
        yield Finding("problem", "old-driver", message + "Update the driver.", remedies.install_driver())


def _majors_differ(report: Report) -> bool:
    core = _module(report, "cuda.core")
    return bool(core and core.cuda_major and report.cuda_major and core.cuda_major != report.cuda_major)


def _mixed_majors(report: Report) -> Iterator[Finding]:
    core, major = _module(report, "cuda.core"), report.cuda_major
    if major is None:
        return
    if core and _majors_differ(report):
        message = f"cuda-core was built for CUDA {core.cuda_major}, and cuda-bindings are for CUDA {major}."
        yield Finding("problem", "mixed-majors", message, remedies.switch_major(major, with_core=True))
    others = [each for each in report.libraries if each.name in COMPILERS and each.cuda_major not in (None, major)]
    if others:
        names = [library.name for library in others]
        message = (
            f"The bindings load only libraries of CUDA {major}, and these are here only for CUDA "
            f"{others[0].cuda_major}: {', '.join(names)}."
        )
        severity: Severity = "problem" if core and "nvrtc" in names else "warning"
        yield Finding(severity, "mixed-majors", message, [remedies.install_compilers(major)])


def _new_compiler(report: Report) -> Iterator[Finding]:
    driver = _release(report.driver.cuda_version)
    newer = {
        library.name: release
        for library in report.libraries
        if library.name in ("nvrtc", "nvvm", "nvJitLink") and report.cuda_major in (None, library.cuda_major)
        if driver and (release := _release(library.version)) and release > driver
    }
    if not driver or not newer:
        return
    names = ", ".join(f"{name} {major}.{minor}" for name, (major, minor) in newer.items())
    message = f"The driver is for CUDA {report.driver.cuda_version}, and these compilers are newer: {names}. "
    if max(newer.values())[0] == driver[0]:
        message += (
            "Their cubins run, and cuda.core makes those by default, but the driver refuses their PTX. To load PTX, "
            "update the driver or install the compilers of its release."
        )
        yield Finding("warning", "new-compiler", message, [remedies.install_compilers(*driver)])
    else:
        message += "Nothing that they compile will run. Update the driver, or install the compilers of its release."
        commands = [remedies.install_compilers(*driver)] if driver[0] in MAJORS else remedies.install_driver()
        yield Finding("problem", "new-compiler", message, commands)


def _files(report: Report, module: Module) -> Iterator[Finding]:
    name = _package_name(module)
    owners = [package for package in report.packages if package.metadata in module.owners]
    reinstall = remedies.reinstall(name, report.cuda_major)
    if len(owners) > 1 or module.foreign_files:
        if len(owners) > 1:
            listed = (f"{each.name} {each.version} ({'ours' if each.ours else 'not ours'})" for each in owners)
            message = f"{module.path} holds files of {' and '.join(listed)}: one was installed over another."
        else:
            files = module.foreign_files
            more = f" and {len(files) - _FILES_NAMED} more" if len(files) > _FILES_NAMED else ""
            message = (
                f"{module.path} is not as our {name} left it, as when NVIDIA's is unpacked in the same place. "
                f"Added, changed or missing: {', '.join(files[:_FILES_NAMED])}{more}."
            )
        uninstall = [f"pip uninstall --yes {each.name}" for each in owners if each.name != name]
        remove = remedies.remove([module.path, *(each.metadata for each in owners if each.name == name)])
        yield Finding("problem", "mixed-files", message, [*uninstall, remove, reinstall])
    elif module.error and not (module.name == "cuda.core" and _majors_differ(report)):
        commands = [reinstall]
        if module.name == "cuda.core" and not _module(report, "cuda.bindings"):
            major = module.cuda_major if module.cuda_major in MAJORS else MAJORS[0]
            commands = remedies.switch_major(major, with_core=True)
        message = f"{module.name} cannot be imported: {module.error.splitlines()[0]}"
        yield Finding("problem", "broken-package", message, commands)
    elif owners and not owners[0].ours and not owners[0].error:
        message = f"{name} {owners[0].version} is NVIDIA's, beside packages of ours. To have ours throughout:"
        yield Finding("warning", "mixed-packages", message, [reinstall])


def _packages(report: Report) -> Iterator[Finding]:
    for module in report.modules:
        yield from _files(report, module)
    names = [_package_name(module) for module in report.modules]
    for package in report.packages:
        if package.error:
            message = f"The record of {package.name} in {package.metadata} is damaged: {package.error}. "
            message += "Remove it, and install the package again."
            again = remedies.reinstall(package.name, report.cuda_major) if package.name in names else None
            commands = [remedies.remove([package.metadata]), *([again] if again else [])]
            yield Finding("warning", "broken-metadata", message, commands)


def _libraries(report: Report) -> Iterator[Finding]:
    major = report.cuda_major or MAJORS[0]
    versions = {package.name: package.version for package in report.packages}
    for library in report.libraries:
        if library.status == "broken":
            message = f"The library {library.name} ({library.path}) does not work: {library.error}."
            if library.package and re.fullmatch(r"[\w.+-]+", version := versions[library.package] or ""):
                commands = [f'pip install --force-reinstall --no-deps "{library.package}=={version}"']
            elif library.name in COMPILERS and library.found_via != "site-packages":
                commands = [remedies.install_compilers(major)]  # Wheels come first in the search.
            else:
                message, commands = f"{message} Install it again.", []
            needed = library.name in COMPILERS and library.cuda_major in (None, major)
            yield Finding("problem" if needed else "warning", "broken-library", message, commands)
        elif library.status == "missing" and library.name == "nvrtc" and _module(report, "cuda.core"):
            message = "NVRTC was not found, so cuda.core cannot compile C++."
            yield Finding("warning", "no-compiler", message, [remedies.install_compilers(major)])


def diagnose(report: Report) -> list[Finding]:
    checks = (_driver, _old_driver, _mixed_majors, _new_compiler, _packages, _libraries)
    findings = [finding for check in checks for finding in check(report)]
    return sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))
