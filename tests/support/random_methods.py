"""Random methods over integers, in the syntax that C#, Java and C share.

Each is `int mN(int a, int b)`. It may use `int f(int)`, which records its argument and changes `s` and `cells`, and,
but in C, `int g(int)`, which also throws for some arguments. So a change in the order of effects shows in the record.
"""

import random
from dataclasses import dataclass

VARIABLES = ["a", "b", "x", "y"]
EXCEPTIONS = {
    "csharp": ["ArgumentException", "DivideByZeroException", "Exception"],
    "java": ["IllegalArgumentException", "ArithmeticException", "RuntimeException"],
}


@dataclass(frozen=True)
class Place:
    depth: int = 0
    in_loop: bool = False
    in_finally: bool = False

    def inside(self, *, loop: bool = False, cleanup: bool = False) -> "Place":
        return Place(self.depth + 1, (self.in_loop or loop) and not cleanup, self.in_finally or cleanup)


class Writer:
    def __init__(self, language: str, seed: int) -> None:
        self.language = language
        self.random = random.Random(seed)
        self.names = 0

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def fill(self, pattern: str, depth: int) -> str:
        """Puts a variable for each $, a value for each # and a test for each @."""
        parts = {
            "$": lambda: self.pick(*VARIABLES),
            "#": lambda: self.value(depth - 1),
            "@": lambda: self.test(depth - 1),
        }
        return "".join(parts[letter]() if letter in parts else letter for letter in pattern)

    def value(self, depth: int) -> str:
        if depth <= 0:
            return self.pick(*VARIABLES, *VARIABLES, "s", "cells[1]", str(self.random.randrange(40)))
        shared = ["($ + #)", "(# - $)", "(# * $)", "(# ^ #)", "(# & $)", "(# >> 3)", "($ << (# & 7))", "f(#)", "f(#)"]
        shared += ["(@ ? # : #)", "(@ ? 1 : 0)", "cells[# & 3]", "(# / 5)", "(-(# | $))", "(short)(# + $)", "#"]
        managed = ["g(#)", "($++)", "($ = #)", "(# % (# | $))", "(s++)", "(s += #)", "(--$)"]
        own = {
            "c": [
                "(int)((unsigned)# >> 2)",
                "(unsigned char)#",
                "(int)((long long)# * $ >> 9)",
                "(int)((unsigned)# % 7)",
            ],
            "csharp": [*managed, "(int)((uint)(# | $) >> 2)", "(byte)(# | $)", "(int)((long)(uint)(# | $) * $ >> 9)"],
            "java": [*managed, "(# >>> 2)", "(char)#", "(int)((long)# * $ >> 9)"],
        }
        return self.fill(self.pick(*shared, *own[self.language]), depth)

    def test(self, depth: int) -> str:
        order = self.pick("<", "<=", ">", ">=", "==", "!=")
        choices = [f"$ {order} #", f"# {order} $", f"($ & 3) {order} 1", f"(float)$ / $ {order} 1.5f"]
        if self.language != "java":
            unsigned = "uint" if self.language == "csharp" else "unsigned"
            choices.append(f"({unsigned})$ {order} ({unsigned})(# | $)")
        if depth > 0:
            choices += ["(@ && @)", "(@ || @)", "!(@ && @)"]
        return self.fill(self.pick(*choices), depth)

    def jump(self, place: Place) -> str:
        ways = ["break;", "continue;"] * place.in_loop + ["return #;"] * (not place.in_finally)
        return self.fill(f"if (@) {self.pick(*ways)}", 2) if ways else ""

    def loop(self, place: Place) -> str:
        count, body = self.name("n"), self.block(place.inside(loop=True))
        heading = self.pick(
            f"for (int {count} = 0; {count} < ($ & 3) + 1; {count}++) BODY",
            f"int {count} = 0; while ({count}++ < 3 && @) BODY",
            f"int {count} = 0; do BODY while (++{count} < 3 && @);",
        )
        return self.fill(heading, 2).replace("BODY", body)

    def switch(self, place: Place) -> str:
        keys = self.random.sample(range(self.random.choice([6, 16])), 4)
        arms = "".join(f"case {key}: {self.block(place.inside(), 1)} break; " for key in keys[1:])
        rest = self.pick("", f"default: {self.block(place.inside(), 1)} break;")
        return f"switch ({self.value(1)} & 7) {{ case {keys[0]}: {arms}{rest} }}"

    def attempt(self, place: Place) -> str:
        caught = sorted(self.random.sample(range(3), self.random.randrange(3)))
        text = f"try {{ {self.fill('$ = g(#);', 2)} {self.block(place.inside())} }}"
        for kind in caught:
            text += f" catch ({EXCEPTIONS[self.language][kind]} {self.name('e')}) {self.block(place.inside(), 1)}"
        if not caught or self.random.random() < 0.3:
            text += f" finally {self.block(place.inside(cleanup=True), 1)}"
        return text

    def statement(self, place: Place) -> str:
        kind = self.random.randrange(4 if place.depth >= 3 else 10)
        if kind < 3:
            return self.fill(
                self.pick("$ = #;", "$ += #;", "s = #;", "cells[# & 3] = #;", "cells[$ & 3] ^= #;", "f(#);"), 3
            )
        if kind == 3:
            return self.jump(place)
        if kind < 6:
            otherwise = self.pick("", f" else {self.block(place.inside())}")
            return f"if ({self.test(2)}) {self.block(place.inside())}{otherwise}"
        if kind == 6:
            return self.switch(place)
        return self.loop(place) if kind == 7 or self.language == "c" else self.attempt(place)

    def block(self, place: Place, most: int = 2) -> str:
        return "{ " + " ".join(self.statement(place) for _ in range(self.random.randint(1, most))) + " }"

    def method(self, name: str) -> str:
        body = self.block(Place(), 3)
        return f"int {name}(int a, int b) {{ int x = a ^ 5, y = 1; {body} return a + b * 3 + x * 5 + y * 7; }}"


def random_methods(language: str, seeds: range) -> dict[str, str]:
    return {f"m{seed}": Writer(language, seed).method(f"m{seed}") for seed in seeds}
