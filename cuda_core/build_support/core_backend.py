"""Setuptools' backend, which also asks for the header wheel of the major being built."""

from core_target import build_major, header_requirement
from setuptools.build_meta import *  # noqa: F403


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:  # type: ignore[no-redef]
    return [header_requirement(build_major())]


get_requires_for_build_editable = get_requires_for_build_wheel
