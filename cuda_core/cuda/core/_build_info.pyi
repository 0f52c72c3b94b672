# The build writes this module.

BUILD_MAJOR: int
BINDINGS_REQUIREMENT: str
