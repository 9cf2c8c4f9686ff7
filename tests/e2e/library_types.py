"""Writes programs in C++, Rust and Go that pass and return random values of the library's types."""
import collections
import json
import random

from signatures import UNAVAILABLE

# `make` returns an expression, and the JSON that stands for its value.
Type = collections.namedtuple("Type", "name make")


class Language:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.definitions = []

    def number(self, name, low, high, form="{}"):
        def make():
            value = self.random.randint(low, high)
            return form.format(value), value
        return Type(name, make)

    def real(self, name, form="{}"):
        def make():
            value = self.random.randint(-999, 999) / 4
            return form.format(value), value
        return Type(name, make)

    def truth(self):
        return Type("bool", lambda: self.random.choice([("true", True), ("false", False)]))

    def text(self, name, form):
        def make():
            value = "".join(self.random.choices("abcxyz é", k=self.random.choice([0, 1, 7, 15])))
            return form.format(json.dumps(value, ensure_ascii=False)), value
        return Type(name, make)

    def wrapped(self, name, inner, form, empty=None):
        def make():
            if empty and self.random.random() < 0.3:
                return empty, None
            expression, value = inner.make()
            return form.format(expression), value
        return Type(name, make)

    def sequence(self, name, item, before, after, least=0):
        def make():
            items = [item.make() for _ in range(self.random.randint(least, 3))]
            return before + ", ".join(text for text, _ in items) + after, [v for _, v in items]
        return Type(name, make)

    def record(self, depth, definition, field, before, entry, after):
        fields = {f"f{i}": self.type(depth - 1) for i in range(self.random.randint(1, 3))}
        name = f"S{len(self.definitions)}"
        self.definitions.append(definition.format(name, "".join(
            field.format(key, kind.name) for key, kind in fields.items())))

        def make():
            made = {key: kind.make() for key, kind in fields.items()}
            return (before.format(name) + ", ".join(entry.format(key, text) for key, (text, _)
                                                    in made.items()) + after,
                    {key: value for key, (_, value) in made.items()})
        return Type(name, make)

    def choice(self, name, alternatives):
        """Each alternative is its name, its content's type, and the form of its expression."""
        def make():
            key, kind, form = self.random.choice(alternatives)
            expression, value = kind.make()
            return form.format(expression), {key: value}
        return Type(name, make)

    def type(self, depth=2):
        if depth and self.random.random() < 0.6:
            return self.compound(depth)
        return self.random.choice(self.simple())

    def write(self, path, count):
        """Returns each call's function, arguments and result."""
        functions, calls, expected = [], [], []
        for number in range(count):
            kinds, result = [self.type() for _ in range(self.random.randint(1, 5))], self.type()
            returned, arguments = result.make(), [kind.make() for kind in kinds]
            function, call = self.function(f"take_{number}", kinds, result, returned[0],
                                           [text for text, _ in arguments])
            functions.append(function)
            calls.append(call)
            expected.append((f"take_{number}", [value for _, value in arguments], returned[1]))
        path.write_text("\n".join([self.prelude, *self.definitions, *functions, self.main, *calls,
                                   "}\n"]))
        return expected


class Cpp(Language):
    prelude = "".join(f"#include <{name}>\n" for name in (
        "list", "map", "memory", "optional", "set", "string", "variant", "vector")) + """
        using namespace std;
        template <class T> void use(const T &value) { asm volatile("" : : "r"(&value) : "memory"); }
        template <class T> T hide(T value) { use(value); return value; }"""
    main = "int main() {"

    def simple(self):
        return [self.number("int", -99999, 99999), self.real("double"), self.truth(),
                self.number("short", -999, 999, "short({})"), self.text("string", "string({})"),
                self.number("unsigned long", 0, 2**64 - 1, "{}UL"),
                self.text("string_view", "string_view({})")]

    def ordered(self, name, item, has_values):
        def make():
            keys = self.random.sample(range(99), self.random.randint(0, 4))
            made = {key: item.make() for key in keys}
            texts = [f"{{{key}, {made[key][0]}}}" if has_values else str(key) for key in keys]
            return (f"{name}{{{', '.join(texts)}}}",
                    [[key, made[key][1]] if has_values else key for key in sorted(keys)])
        return Type(name, make)

    def compound(self, depth):
        inner = self.type(depth - 1)
        name, number, text = inner.name, self.simple()[0], self.simple()[4]
        items = self.simple()[0] if name == "bool" else inner
        return self.random.choice([
            lambda: self.sequence(f"vector<{items.name}>", items,
                                  f"vector<{items.name}>(initializer_list<{items.name}>{{", "})"),
            lambda: self.sequence(f"list<{name}>", inner,
                                  f"list<{name}>(initializer_list<{name}>{{", "})"),
            lambda: self.ordered(f"map<int, {name}>", inner, True),
            lambda: self.ordered("set<int>", inner, False),
            lambda: self.wrapped(f"shared_ptr<{name}>", inner, f"make_shared<{name}>({{}})",
                                 f"shared_ptr<{name}>()"),
            lambda: self.wrapped(f"optional<{name}>", inner, f"optional<{name}>(in_place, {{}})",
                                 f"optional<{name}>()"),
            lambda: self.choice("variant<int, string>", [
                (kind.name, kind, "variant<int, string>({})") for kind in (number, text)]),
            lambda: self.record(depth, "struct {} {{ {} }};", "{1} {0}; ", "{}{{", "{1}", "}"),
        ])()

    def function(self, name, kinds, result, returned, arguments):
        forms = [self.random.choice(["{} p{}", "const {} &p{}"]) for _ in kinds]
        parameters = ", ".join(form.format(kind.name, i)
                               for i, (form, kind) in enumerate(zip(forms, kinds)))
        uses = "".join(f"use(p{i}); " for i in range(len(kinds)))
        return (f"__attribute__((noinline)) {result.name} {name}({parameters}) "
                f"{{ {uses}return hide({returned}); }}",
                f"use({name}({', '.join(f'hide({text})' for text in arguments)}));")


class Rust(Language):
    prelude = """#![allow(warnings)]
        fn hide<T>(value: T) -> T {
            unsafe { std::arch::asm!("/* {0} */", in(reg) &value as *const T) };
            value
        }"""
    main = "fn main() {"

    def simple(self):
        return [self.number("i32", -99999, 99999, "{}i32"), self.number("u8", 0, 255, "{}u8"),
                self.number("u64", 0, 2**64 - 1, "{}u64"), self.real("f64", "{}f64"), self.truth(),
                self.text("String", "String::from({})"), self.text("&'static str", "{}")]

    def enum(self, first, second):
        name = f"E{len(self.definitions)}"
        self.definitions.append(
            f"pub enum {name} {{ Left({first.name}), Right({second.name}), No }}")
        return self.choice(name, [("Left", first, name + "::Left({})"),
                                  ("Right", second, name + "::Right({})")])

    def compound(self, depth):
        inner, other = self.type(depth - 1), self.type(0)
        name, both = inner.name, f"{inner.name}, {other.name}"
        return self.random.choice([
            lambda: self.sequence(f"Vec<{name}>", inner, f"Vec::<{name}>::from([", "])"),
            lambda: self.sequence(f"&'static [{name}]", inner, f"&*Vec::<{name}>::from([",
                                  "]).leak()"),
            lambda: self.wrapped(f"Box<{name}>", inner, "Box::new({})"),
            lambda: self.wrapped(f"Option<{name}>", inner, "Some({})", f"None::<{name}>"),
            lambda: self.choice(f"Result<{both}>", [("Ok", inner, f"Ok::<{both}>({{}})"),
                                                    ("Err", other, f"Err::<{both}>({{}})")]),
            lambda: self.enum(inner, other),
            lambda: self.record(depth, "pub struct {} {{ {} }}", "{}: {}, ", "{} {{", "{}: {}",
                                "}"),
        ])()

    def function(self, name, kinds, result, returned, arguments):
        signs = [self.random.choice(["", "&"]) for _ in kinds]
        parameters = ", ".join(f"p{i}: {signs[i]}{kind.name}" for i, kind in enumerate(kinds))
        uses = "".join(f"hide(p{i}); " for i in range(len(kinds)))
        passed = ", ".join(f"{sign}hide({text})" for sign, text in zip(signs, arguments))
        return (f"#[inline(never)] pub fn {name}({parameters}) -> {result.name} "
                f"{{ {uses}hide({returned}) }}", f"hide({name}({passed}));")


class Go(Language):
    prelude = "package main\nvar kept []interface{}"
    main = "func main() {"

    def simple(self):
        return [self.number("int", -99999, 99999), self.number("int8", -128, 127), self.truth(),
                self.number("uint64", 0, 2**64 - 1), self.real("float64"), self.real("float32"),
                self.text("string", "{}")]

    def compound(self, depth):
        inner = self.type(depth - 1)
        if self.random.random() < 0.5:
            return self.sequence(f"[]{inner.name}", inner, f"[]{inner.name}{{", "}")
        return self.record(depth, "type {} struct {{ {} }}", "{} {}; ", "{}{{", "{}: {}", "}")

    def function(self, name, kinds, result, returned, arguments):
        names = [f"p{i}" for i in range(len(kinds))]
        parameters = ", ".join(f"{key} {kind.name}" for key, kind in zip(names, kinds))
        return (f"//go:noinline\nfunc {name}({parameters}) {result.name} "
                f"{{ kept = append(kept, {', '.join(names)}); return {returned} }}",
                f"kept = append(kept, {name}({', '.join(arguments)}))")


def count_right(shown, value):
    """How many of its leaves are shown, out of how many. Fails on a wrong one."""
    if isinstance(value, (dict, list)) and value and type(shown) is type(value):
        assert len(shown) == len(value), (shown, value)
        keys = value if isinstance(value, dict) else range(len(value))
        counts = [count_right(shown[key], value[key]) for key in keys]
        return sum(right for right, _ in counts), sum(total for _, total in counts)
    if shown == UNAVAILABLE or str(shown).startswith("0x"):
        return 0, 1
    assert shown == value and isinstance(shown, bool) == isinstance(value, bool), (shown, value)
    return 1, 1
