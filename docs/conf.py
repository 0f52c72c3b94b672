"""Sphinx's settings. Build with `nox -s docs`, which first describes the wheels for the reference."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent))

project = html_title = "An open CUDA Python"
extensions = ["myst_parser", "sphinx_copybutton", "sitegen.reference", "sitegen.repository"]
source_suffix = {".md": "markdown"}
myst_heading_anchors = 3
pages_that_link_names = [
    *("first-kernel", "kernels", "core", "memory", "compiling", "caching", "graphs", "interop"),
    *("textures", "sharing", "pathfinder"),
]

html_theme = "furo"
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_copy_source = html_show_copyright = html_use_index = html_domain_indices = False
html_search_scorer = str(Path(__file__).parent / "sitegen" / "scorer.js")
