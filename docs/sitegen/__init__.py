"""What the site adds to Sphinx: the API reference, and pages for files outside docs/."""

import tomllib
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1]
ROOT = DOCS.parent
BUILD = ROOT / "build" / "docs"
MAJORS = sorted(tomllib.loads((ROOT / "shared_codegen" / "toolkits.toml").read_text("utf-8-sig")), key=int)
NEWEST = MAJORS[-1]
