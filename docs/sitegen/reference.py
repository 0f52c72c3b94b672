"""The Sphinx extension that lays the API out as pages, indexes it, and fails if a public name is missing."""

import functools
import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.environment.adapters.toctree import document_toc
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.osutil import relative_uri

from sitegen import DOCS, MAJORS, NEWEST, model
from sitegen.markup import Writer, prose
from sitegen.model import Entry, Package

_GROUPS = {
    "Classes": {"class"},
    "Functions": {"function"},
    "Handles": {"handle"},
    "Structs": {"struct"},
    "Enums": {"enum"},
    "Exceptions": {"exception"},
    "Constants and aliases": {"data"},
}
_SPHINX_KINDS = {"handle": "class", "struct": "class", "enum": "class"}
_MOST_ON_ONE_PAGE = 200
_outlines: dict[str, nodes.bullet_list] = {}


@dataclass
class Page:
    name: str
    title: str
    major: str
    module: str
    doc: str
    entries: list[Entry]

    def dotted_name(self, entry: Entry) -> str:
        return f"{self.module}.{entry.name}" if self.module else entry.origin


def _pages_of(package: Package, major: str, folder: str) -> Iterator[Page]:
    is_bindings = package.name == "cuda.bindings"
    suffix = f" (CUDA {major})" * is_bindings
    for module in package.modules:
        short = module.name.removeprefix("cuda.bindings.")
        if len(module.entries) <= _MOST_ON_ONE_PAGE:
            yield Page(f"{folder}/{short}", short + suffix, major, module.name, module.doc, module.entries)
            continue
        for group, kinds in _GROUPS.items():
            if entries := [entry for entry in module.entries if entry.kind in kinds]:
                title = f"{short} {group.lower()}{suffix}"
                yield Page(
                    f"{folder}/{short}-{group.split()[0].lower()}", title, major, module.name, module.doc, entries
                )
    if package.supporting:
        doc = "Signatures name these types. You do not import them, and the modules that hold them may change."
        yield Page(f"{folder}/supporting", f"Supporting types{suffix}", major, "", doc, package.supporting)


@functools.cache
def _packages() -> dict[str, tuple[str, Package]]:
    return {
        "reference/" + package.name.removeprefix("cuda.") + f"-{major}" * (package.name == "cuda.bindings"): (
            major,
            package,
        )
        for major in MAJORS
        for package in model.load(major)
    }


@functools.cache
def _pages() -> dict[str, Page]:
    pages = (page for folder, (major, package) in _packages().items() for page in _pages_of(package, major, folder))
    return {page.name: page for page in pages}


@functools.cache
def _places(major: str) -> dict[str, tuple[str, str]]:
    """The page and anchor for each origin. Where two modules export it, the one that defines it wins."""
    places = {}
    for page in _pages().values():
        for entry in page.entries if page.major == major else ():
            if entry.origin not in places or page.dotted_name(entry) == entry.origin:
                places[entry.origin] = page.name, page.dotted_name(entry)
    return places


def _write_sources(app: Sphinx) -> None:
    shutil.rmtree(DOCS / "reference", ignore_errors=True)
    for folder, (major, package) in _packages().items():
        (DOCS / folder).mkdir(parents=True)
        pages = [page for page in _pages().values() if page.name.startswith(f"{folder}/")]
        contents = "".join(f"{page.title.removesuffix(f' (CUDA {major})')} </{page.name}>\n" for page in pages)
        title = f"{package.name} {package.version.rpartition('.')[0]}"
        index = f"# {title}\n\nVersion {package.version}.\n\n```{{toctree}}\n:maxdepth: 1\n\n{contents}```\n"
        (DOCS / folder / "index.md").write_text(index, "utf-8")
        for page in pages:
            (DOCS / f"{page.name}.md").write_text(f"# {page.title}\n\n```{{api-entries}}\n```\n", "utf-8")


def _html(text: str) -> nodes.raw:
    return nodes.raw("", text, format="html")


class ApiEntries(SphinxDirective):
    """The body of the current page."""

    def _entry(self, page: Page, entry: Entry, writer: Writer) -> addnodes.desc:
        anchor = page.dotted_name(entry)
        for found, name in ((entry, anchor), *((member, f"{anchor}.{member.name}") for member in entry.members)):
            kind = _SPHINX_KINDS.get(found.kind, found.kind)
            self.env.domains.python_domain.note_object(model.search_name(page.major, name), kind, name)
        heads = [addnodes.desc_signature("", "", _html(writer.signature(entry, form))) for form in entry.signatures]
        heads[0].update_all_atts({"ids": [anchor], "_toc_name": entry.name, "_toc_parts": (entry.name,)})
        body = addnodes.desc_content("", _html(writer.body(entry, anchor)))
        return addnodes.desc("", *heads, body, domain="py", objtype=entry.kind, classes=["py", "api"])

    def run(self) -> list[nodes.Node]:
        page = _pages()[self.env.docname]

        @functools.cache
        def url_of(origin: str) -> str | None:
            place = _places(page.major).get(origin)
            return f"{relative_uri(f'{page.name}.html', f'{place[0]}.html')}#{place[1]}" if place else None

        writer = Writer(url_of)
        module = f"<p>In <code>{page.module}</code>.</p>" if page.module not in page.title else ""
        sections = []
        for group, kinds in _GROUPS.items():
            if entries := [self._entry(page, entry, writer) for entry in page.entries if entry.kind in kinds]:
                sections.append(nodes.section("", nodes.title("", group), *entries, ids=[nodes.make_id(group)]))
        return [
            _html(prose(page.doc[:1].upper() + page.doc[1:]) + module),
            *(sections if len(sections) > 1 else sections[0].children[1:]),
        ]


def _check_complete(app: Sphinx, env: BuildEnvironment) -> None:
    indexed = env.domains.python_domain.objects
    for major, package in _packages().values():
        if missing := sorted(n for n in package.names_at_run_time if model.search_name(major, n) not in indexed):
            message = "The reference of %s %s lacks these public names. Add them to its stubs: %s"
            logging.getLogger(__name__).warning(message, package.name, package.version, ", ".join(missing))


@functools.cache
def _guide_targets() -> dict[str, tuple[str, str]]:
    """The classes and functions of core and pathfinder whose bare name cannot be mistaken."""
    found: dict[str, list[tuple[str, str]]] = {}
    for page in _pages().values():
        if page.module.startswith(("cuda.core", "cuda.pathfinder")) and ".system" not in page.module:
            for entry in page.entries:
                found.setdefault(entry.name, []).append(_places(NEWEST)[entry.origin])
    return {name: places[0] for name, places in found.items() if len(set(places)) == 1}


def _link_names(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Link the first mention of a name in a guide to its entry, so that the Markdown stays plain."""
    if docname not in app.config.pages_that_link_names:
        return
    targets = dict(_guide_targets())
    for literal in list(doctree.findall(nodes.literal)):
        text = literal.astext()
        # A plain word, such as `launch`, may be a method or a keyword.
        if not isinstance(literal.parent, nodes.paragraph) or (text.isalpha() and text.islower()):
            continue
        if place := targets.pop(text.partition("(")[0], None):
            url = f"{app.builder.get_relative_uri(docname, place[0])}#{place[1]}"
            literal.replace_self(nodes.reference("", "", literal.deepcopy(), refuri=url, internal=True))


def _set_outlines_aside(app: Sphinx, env: BuildEnvironment) -> None:
    """The side bar copies every page's outline for every page, which takes minutes if they list each entry."""
    for name in _pages():
        _outlines[name] = env.tocs[name].deepcopy()
        del next(env.tocs[name].findall(nodes.list_item))[1:]


def _restore_outline(app: Sphinx, name: str, template: str, context: dict[str, object], doctree: object) -> None:
    if name in _outlines:
        short, app.env.tocs[name] = app.env.tocs[name], _outlines[name]
        context["toc"] = app.builder.render_partial(document_toc(app.env, name, app.tags))["fragment"]  # type: ignore[attr-defined]
        app.env.tocs[name] = short
        context["furo_hide_toc"] = False


def setup(app: Sphinx) -> None:
    app.add_config_value("pages_that_link_names", [], "html")
    app.add_directive("api-entries", ApiEntries)
    app.connect("builder-inited", _write_sources)
    app.connect("env-check-consistency", _check_complete)
    app.connect("env-updated", _set_outlines_aside)
    app.connect("html-page-context", _restore_outline, priority=600)
    app.connect("doctree-resolved", _link_names)
