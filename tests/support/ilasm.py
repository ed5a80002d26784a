"""Respells ILAsm's types and members, as monodis prints them, in the way that rea does.

A type parameter that is only numbered becomes ANY, since its name is not in the text.
"""

import re
from functools import cache

ANY = "\0"
WORDS = re.compile(r"'(?:\\.|[^'\\])*'|!!?|::|\.\.\.|[\w.$`@?]+|\S")
KEYWORDS = {
    "void": "void", "bool": "bool", "char": "char", "string": "string", "object": "object",
    "int8": "sbyte", "int16": "short", "int32": "int", "int64": "long",
    "unsigned int8": "byte", "unsigned int16": "ushort", "unsigned int32": "uint", "unsigned int64": "ulong",
    "float32": "float", "float64": "double", "native int": "nint", "native unsigned int": "nuint",
    "typedref": "TypedReference",
}  # fmt: skip
SYSTEM_NAMES = {
    "Void": "void", "Boolean": "bool", "Char": "char", "String": "string", "Object": "object", "SByte": "sbyte",
    "Int16": "short", "Int32": "int", "Int64": "long", "Byte": "byte", "UInt16": "ushort", "UInt32": "uint",
    "UInt64": "ulong", "Single": "float", "Double": "double", "IntPtr": "nint", "UIntPtr": "nuint",
    "TypedReference": "TypedReference",
}  # fmt: skip
PARAMETER = re.compile("\1(!!?)(\\d+)\2")


def unquoted(word):
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word.startswith("'") else word


class Reader:
    def __init__(self, text):
        self.words = ["", "", *reversed(WORDS.findall(text))]

    def take(self, *choices):
        return self.words.pop() if self.words[-1] in choices else None

    def skip_group(self, opening, closing):
        """Gives how many items it has."""
        depth, items = 0, 1
        while True:
            word = self.words.pop()
            depth += (word in opening) - (word in closing)
            items += word == "," and depth == 1
            if depth == 0:
                return items

    def list(self, closing):
        types = []
        while not self.take(closing):
            while self.words[-1] == "[" and self.words[-2] in ("in", "out", "opt"):
                self.skip_group("[", "]")
            self.take("...")
            if not self.take(","):
                types.append(self.type()[0])
                while self.words[-1] not in (",", closing):
                    self.skip_group("(", ")")
        return types

    def named(self, is_full):
        if self.words[-1] == "[":
            self.skip_group("[", "]")
        levels = [self.words.pop()]
        while self.words[-1] == "/" or (levels[-1].endswith(".") and self.words[-1].startswith("'")):
            levels.append(self.words.pop() if self.take("/") else levels.pop() + unquoted(self.words.pop()))
        levels = [unquoted(level) for level in levels]
        if not is_full:
            levels[0] = levels[0].rpartition(".")[2]
        arguments = self.list(">") if self.take("<") else []
        rest, spelled = arguments, []
        for number, level in enumerate(levels, 1):
            name, arity = re.fullmatch(r"(.*?)(?:`(\d+))?", level).groups("0")
            count = len(rest) if arguments and number == len(levels) else int(arity)
            own, rest = (rest[:count], rest[count:]) if arguments else ([ANY] * count, [])
            spelled.append(f"{name}<{', '.join(own)}>" if own else name)
        return ".".join(spelled), arguments

    def type(self, is_full=False):
        """Its spelling, and its type arguments."""
        arguments = []
        if mark := self.take("!", "!!"):
            name = unquoted(self.words.pop())
            text = f"\1{mark}{name}\2" if name.isdigit() else name
        elif self.take("method"):
            result = self.type()[0][:-1]
            self.take("(")
            text = f"delegate*<{', '.join([*self.list(')'), result])}>"
        elif self.words[-1] in KEYWORDS or self.words[-1] in ("native", "unsigned"):
            words = [self.take("native"), self.take("unsigned"), self.words.pop()]
            text = KEYWORDS[" ".join(filter(None, words))]
        else:
            self.take("class", "valuetype")
            text, arguments = self.named(is_full)
        return self.suffixed(text), arguments

    def suffixed(self, text):
        while True:
            if self.words[-2] == "(" and self.take("modreq", "modopt", "marshal"):
                self.skip_group("(", ")")
            elif self.words[-1] == "[" and self.words[-2][:1] in "],0123456789":
                text += f"[{',' * (self.skip_group('[', ']') - 1)}]"
            elif self.take("*"):
                text += "*"
            elif self.take("&"):
                text = f"ref {text}"
            else:
                return text

    def member(self, owner=None):
        while self.take("instance", "default", "vararg", "explicit"):
            pass
        self.type()
        given = {"!": [], "!!": []}
        is_declaration = owner is not None
        if not is_declaration:
            owner, given["!"] = self.type(is_full=True)
            self.take("::")
        name = unquoted(self.words.pop())
        if is_declaration and self.words[-1] == "<":
            name += f"<{', '.join([ANY] * self.skip_group('<(', '>)'))}>"
        elif self.take("<"):
            given["!!"] = self.list(">")
            name += f"<{', '.join(given['!!'])}>"
        if not self.take("("):
            return f"{owner}.{name}"

        def argument(found):
            return given[found[1]][int(found[2])] if int(found[2]) < len(given[found[1]]) else ANY

        return f"{owner}.{name}({PARAMETER.sub(argument, ', '.join(self.list(')')))})"


@cache
def type_name(text):
    return PARAMETER.sub(ANY, Reader(text).type(is_full=True)[0])


@cache
def member_name(text, owner=None):
    """With an owner, the text is that of a declaration."""
    return PARAMETER.sub(ANY, Reader(text).member(owner and type_name(f"class {owner}")))


def with_keywords(name):
    """monodis writes `string` for System.String in some places and not in others."""
    return re.sub(r"\b(?:System\.)?(\w+)\b", lambda found: SYSTEM_NAMES.get(found[1], found[0]), name)


@cache
def is_same_name(ours, theirs):
    if ours == theirs:
        return True
    return re.fullmatch(re.escape(with_keywords(theirs)).replace(ANY, r"[\w<>]+"), with_keywords(ours)) is not None
