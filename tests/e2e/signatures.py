"""Writes a C program of random functions, which prints what each was passed and returned."""
import collections
import json
import random

UNAVAILABLE = "<unavailable>"
PRELUDE = r"""
#include <stdio.h>
#define APART __attribute__((noinline))
volatile int coin;
enum colour { RED, GREEN = 7, BLUE = -2 };
enum __attribute__((packed)) small { FEW = 1, MANY = 200 };
APART void say(const char *text) { fputs(text, stdout); }
APART void say_float(double value) { printf("%.17g", value); }
APART void say_integer(__int128 value)
{
    if (value < 0)
        putchar('-'), value = -value;
    if (value > 9)
        say_integer(value / 10);
    putchar('0' + (int)(value % 10));
}
"""
INTEGERS = {"signed char": -8, "unsigned char": 8, "short": -16, "unsigned short": 16, "int": -32,
            "unsigned": 32, "long": -64, "unsigned long long": 64}

# `literal` makes an initialiser, and `show` the statements that print an expression as JSON.
Type = collections.namedtuple("Type", "name literal show suffix", defaults=[""])


def say(text):
    return f"say({json.dumps(text)});"


def show_object(fields):
    pairs = (say(f'"{key}":') + kind.show(value) for key, kind, value in fields)
    return say("{") + say(",").join(pairs) + say("}")


class Generator:
    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.lines = [PRELUDE]
        self.floats = [self.real("float", lambda: pick.randint(-999, 999) / 4),
                       self.real("double", lambda: pick.uniform(-1e6, 1e6))]
        self.scalars = 4 * self.floats + [
            *(self.integer(name, bits) for name, bits in INTEGERS.items()),
            self.real("long double", lambda: pick.randint(-99999, 99999) / 8),
            self.named("_Bool", {"0": "false", "1": "true"}),
            self.named("enum colour", {name: f'"{name}"' for name in ("RED", "GREEN", "BLUE")}),
            self.named("enum small", {name: f'"{name}"' for name in ("FEW", "MANY")}),
            Type("__int128", lambda: f"(__int128){pick.randint(-2**62, 2**62)} * 999999999999",
                 lambda value: f"say_integer({value});"),
            Type("const char *", lambda: f'"text {pick.randrange(999)}"',
                 lambda value: say('"') + f"say({value});" + say('"')),
        ]
        self.records = []
        for number in range(16):
            self.records.append(self.record(number))
        self.records.append(self.union())

    def integer(self, name, bits, suffix=""):
        low, high = (0, 2**bits - 1) if bits > 0 else (1 - 2**(-bits - 1), 2**(-bits - 1) - 1)
        return Type(name, lambda: f"{self.random.randint(low, high)}{'U' * (bits > 0)}",
                    lambda value: f"say_integer({value});", suffix)

    def real(self, name, make):
        return Type(name, lambda: repr(make()), lambda value: f"say_float({value});")

    def named(self, name, texts):
        return Type(name, lambda: self.random.choice(list(texts)),
                    lambda value: "".join(f"if ({value} == {constant}) {say(text)}"
                                          for constant, text in texts.items()))

    def array(self, item, count):
        return Type(item.name, lambda: "{%s}" % ", ".join(item.literal() for _ in range(count)),
                    lambda value: say("[") + say(",").join(item.show(f"{value}[{i}]")
                                                           for i in range(count)) + say("]"),
                    f"[{count}]")

    def field(self):
        chance, bits = self.random.random(), self.random.randint(2, 30)
        if chance < 0.15:
            name = self.random.choice(["int", "unsigned", "long"])
            return self.integer(name, bits if name == "unsigned" else -bits, f":{bits}")
        if chance < 0.3:
            return self.array(self.random.choice(self.scalars), self.random.randint(1, 3))
        is_nested = chance < 0.4 and self.records
        return self.random.choice(self.records[:4] if is_nested else self.scalars)

    def define(self, name, body, literal, fields):
        shower = "show_" + name.split()[1]
        shown = show_object((key, kind, f"v->{key}") for key, kind in fields)
        self.lines.append(f"{name} {body};\nAPART void {shower}(const {name} *v) {{ {shown} }}")
        return Type(name, literal, lambda value: f"{{ {name} copy = {value}; {shower}(&copy); }}")

    def record(self, number):
        fields = [(f"m{i}", self.field()) for i in range(self.random.choice([1, 2, 2, 2, 3, 4]))]
        body = " ".join(f"{kind.name} {key}{kind.suffix};" for key, kind in fields)
        return self.define(f"struct s{number}",
                           f"{{ {body} }}" + " __attribute__((packed))" * (number % 5 == 4),
                           lambda: "{%s}" % ", ".join(kind.literal() for _, kind in fields), fields)

    def union(self):
        fields = [("d", self.floats[1]), ("n", self.integer("long", -64))]
        return self.define("union u", "{ double d; long n; }",
                           lambda: "{%s}" % self.floats[1].literal(), fields)

    def pointer(self, record):
        return Type(f"const {record.name} *", lambda: f"&({record.name}){record.literal()}",
                    lambda value: record.show(f"*{value}"))

    def value_type(self):
        return self.random.choice(self.records if self.random.random() < 0.35 else self.scalars)

    def parameter_type(self):
        is_pointer = self.random.random() < 0.1
        return self.pointer(self.random.choice(self.records)) if is_pointer else self.value_type()

    def argument(self, kind):
        return f"({kind.name}){kind.literal()}" if kind in self.records else kind.literal()

    def function(self, name, is_static):
        """Returns its calls. A static one invites the compiler to drop or split parameters."""
        pick = self.random
        kinds = [self.parameter_type() for _ in range(pick.choice([1, 2, 3, 4, 6, 9, 14]))]
        result, is_variadic = self.value_type(), pick.random() < 0.1
        shown = [(f"p{i}", kind, f"p{i}") for i, kind in enumerate(kinds)
                 if not is_static or pick.random() < 0.8]
        parameters = ", ".join(f"{kind.name} p{i}" for i, kind in enumerate(kinds))
        self.lines.append(
            f"{'static ' * is_static}APART {result.name} "
            f"{name}({parameters}{', ...' * is_variadic})\n{{ {show_object(shown)} "
            f"return coin ? {self.argument(result)} : {self.argument(result)}; }}")
        first = [self.argument(kind) for kind in kinds]
        second = [old if pick.random() < 0.3 else self.argument(kind)
                  for old, kind in zip(first, kinds)]
        return [say(f'["{name}",') + f"{{ {result.name} r = {name}({', '.join(arguments)}"
                f"{', 1, 2.5' * is_variadic}); {say(',')} {result.show('r')} }}" + say("]\n")
                for arguments in (first, second)]


def write_program(path, seed, count):
    """Its functions are called exported_N and local_N."""
    generator = Generator(seed)
    calls = [call for number in range(count) for call in generator.function(
        f"{'local' if number % 3 == 2 else 'exported'}_{number}", number % 3 == 2)]
    path.write_text("\n".join([*generator.lines, "int main(void) {", *calls, "}\n"]))


def agrees(shown, printed, may_lack):
    if shown == UNAVAILABLE:
        return may_lack
    if isinstance(printed, dict) and isinstance(shown, dict):
        return all(agrees(shown[key], value, may_lack) for key, value in printed.items())
    if isinstance(printed, list):
        return len(shown) == len(printed) and all(
            agrees(*pair, may_lack) for pair in zip(shown, printed))
    return shown == printed and isinstance(shown, bool) == isinstance(printed, bool)


def disagreements(trace, output, may_lack):
    """`may_lack` says whether a function's values may be unavailable."""
    found = []
    for line, enter, leave in zip(output.splitlines(), trace.of("enter"), trace.of("leave"),
                                  strict=True):
        name, arguments, result = json.loads(line)
        assert enter["function"].split(".")[0] == name
        shown = {**enter["args"], "result": leave["result"]}
        found += [(enter["function"], key, shown[key], value)
                  for key, value in {**arguments, "result": result}.items()
                  if not agrees(shown[key], value, may_lack(name))]
    return found
