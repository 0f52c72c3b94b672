"""An entry of the reference as HTML, with the classes that Sphinx themes style.

Sphinx's own directives parse each signature and resolve each type, which is too slow for tens of thousands of names.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from html import escape

from sitegen.model import Code, Entry, Signature

_WIDEST_LINE = 80
_LABELLED = {"class", "classmethod", "enum", "exception", "handle", "staticmethod", "struct"}


def _inline(text: str) -> str:
    text = re.sub(r"`([^`]+)`", r'<code class="literal">\1</code>', escape(text, quote=False))
    return re.sub(r"https://[\w./#-]*[\w/]", r'<a href="\g<0>">\g<0></a>', text)


def prose(doc: str) -> str:
    """Docstrings are paragraphs, in which a line that starts with `name: ` describes that argument or field."""
    parts = []
    for paragraph in filter(None, map(str.strip, doc.split("\n\n"))):
        for block in re.split(r"\n(?=\w+: |Returns the outputs)", paragraph):
            if described := re.fullmatch(r"(\w+): (.*)", block, re.DOTALL):
                parts.append(f'<p class="argument"><code>{described[1]}</code>: {_inline(described[2])}</p>')
            else:
                parts.append(f"<p>{_inline(block)}</p>")
    return " ".join(parts) + " "


def _text(code: Code) -> str:
    return "".join(text for text, _ in code)


def _without_repeats(entry: Entry) -> str:
    """For the sake of `help`, the bindings' docstrings repeat what the signature shows here."""
    signature = entry.signatures[-1]
    result = _text(signature.tail).removeprefix(" → ")
    repeats = {f"The C {entry.kind} {entry.name}.", f"Returns {result}."}
    doc = entry.doc.replace(f"Returns {result}, with the outputs", "Returns the outputs")
    for parameter in signature.parameters or ():
        name, typed = parameter[0][0], _text(parameter).partition(" = ")[0]
        doc = doc.replace(f"\n{typed}.", f"\n{name}:")
        repeats.add(f"{name}:")
    return "\n".join(line for line in doc.splitlines() if line.strip() not in repeats)


@dataclass
class Writer:
    url_of: Callable[[str], str | None]

    def code(self, code: Code) -> str:
        pieces = ((escape(text), origin and self.url_of(origin)) for text, origin in code)
        return "".join(f'<a href="{url}">{text}</a>' if url else text for text, url in pieces)

    def signature(self, entry: Entry, signature: Signature) -> str:
        label = f'<span class="property">{entry.kind} </span>' if entry.kind in _LABELLED else ""
        call = ""
        if signature.parameters is not None:
            width = len(entry.name) + sum(len(_text(code)) for code in (*signature.parameters, signature.tail))
            parameters = [self.code(parameter) for parameter in signature.parameters]
            if parameters and width > _WIDEST_LINE:
                call = "({})".format("".join(f'<span class="parameter">{text},</span>' for text in parameters))
            else:
                call = f"({', '.join(parameters)})"
        return f'{label}<span class="sig-name">{entry.name}</span>{call}{self.code(signature.tail)}'

    def body(self, entry: Entry, anchor: str) -> str:
        bases = f"<p>Derives from <code>{', '.join(map(self.code, entry.bases))}</code>.</p>" if entry.bases else ""
        plain, described = [], []
        for member in entry.members:
            lines = "<br>".join(self.signature(member, signature) for signature in member.signatures)
            if entry.kind == "struct" and member.kind == "attribute" and member.doc:
                plain.append(
                    f'<li id="{anchor}.{member.name}">{lines} <span class="in-c">{escape(member.doc)}</span></li>'
                )
            elif member.doc or member.kind != "attribute":
                head = f'<dt class="sig sig-object py" id="{anchor}.{member.name}">{lines}</dt>'
                described.append(f'<dl class="py {member.kind}">{head}<dd>{prose(member.doc)}</dd></dl>')
            else:
                plain.append(f'<li id="{anchor}.{member.name}">{lines}</li>')
        fields = f'<ul class="members">{" ".join(plain)}</ul>' if plain else ""
        return prose(_without_repeats(entry)) + bases + fields + " ".join(described)
