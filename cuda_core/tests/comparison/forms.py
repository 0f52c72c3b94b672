"""Reads a file of calls, and spells each out in all its forms.

A line is Python whose last expression is its result. Indented lines continue it.

    > line            prepares names for the lines after it
    ! line            is a call that NVIDIA's refuses
    gpu: line         needs hardware
    simulator: line   needs the simulator or the pretend NVML
    <<a | b>>         stands for each choice in turn, in every combination with the line's others
    $name(...)        stands for each form that the function below gives, while the line's others keep their first
"""

import dataclasses
import itertools
import re
from typing import NamedTuple


class Line(NamedTuple):
    text: str
    is_setup: bool
    is_refused: bool


def integer(number):
    return [form.format(number) for form in ("{}", "np.int32({})", "np.int64({})", "{}.0", "np.float32({})")]


def on():
    return ["True", "1", "np.True_"]


def off():
    return ["False", "None", "0", "np.False_"]


def switch():
    return on() + off()


def stream():
    return ["s", "Stream.from_handle(int(s.handle))", "Foreign(s)", "PER_THREAD_DEFAULT_STREAM", "d.default_stream"]


def device():
    return ["d", "0", "np.int64(0)"]


def member(kind):
    return [form for each in kind for form in (f"{kind.__name__}.{each.name}", repr(each.value))]


def field(kind):
    return [each.name for each in dataclasses.fields(kind)]


def read_lines(path, machine):
    for text in re.sub(r"\n +", " ", path.read_text("utf-8")).splitlines():
        needs, mark, text = re.fullmatch(r"(?:(gpu|simulator): )?(?:([>!]) )?(.*)", text).groups()
        if text and not text.startswith("#") and needs in (None, machine):
            yield Line(text, mark == ">", mark == "!")


def _fill(parts, choices):
    return "".join(itertools.chain(*zip(parts, [*choices, ""], strict=True)))


def spell_out(text, names):
    parts = re.split(r"<<(.*?)>>", text)
    for choices in itertools.product(*(part.split(" | ") for part in parts[1::2])):
        pieces = re.split(r"\$(\w+\([^()]*\))", _fill(parts[::2], choices))
        forms = [eval(piece, names | globals()) for piece in pieces[1::2]]
        firsts = [each[0] for each in forms]
        yield _fill(pieces[::2], firsts)
        for index, each in enumerate(forms):
            for form in each[1:]:
                yield _fill(pieces[::2], [*firsts[:index], form, *firsts[index + 1 :]])
