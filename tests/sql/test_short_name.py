"""short_name()."""

import random

import pytest

from support.db import connect

NAMES = {
    # C and C++
    "main": "main",
    "parse.isra.0": "parse.isra.0",
    "std::vector<int, std::allocator<int> >::push_back(int const&)": "std::vector::push_back",
    "void std::sort<int*, bool (*)(int, int)>(int*, int*, bool (*)(int, int))": "std::sort",
    "unsigned long ns::Table<((3)>(2))>::find(char const*) const &": "ns::Table::find",
    "(anonymous namespace)::Parser::name[abi:cxx11]() const [clone .cold]": "Parser::name",
    "Point::operator<(Point const&) const": "Point::operator<",
    "std::ostream& std::operator<< <char>(std::ostream&, char)": "std::operator<<",
    "Handle<Foo>::operator->() const": "Handle::operator->",
    "Ratio::operator/(Ratio)": "Ratio::operator/",
    "operator new(unsigned long)": "operator new",
    "run(int)::{lambda(auto:1)#2}::operator()<int>(int) const": "run::{lambda#2}::operator()",
    "non-virtual thunk to File::close()": "non-virtual thunk to File::close",
    "v8::internal::compiler::turboshaft::detail::GraphVisitor<A, B>::VisitAllBlocksInOrder": (
        "turboshaft::detail::GraphVisitor::VisitAllBlocksInOrder"
    ),
    # Rust
    "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop": "alloc::vec::Vec::drop",
    "<app::Tree>::insert::<fn(u8) -> u8>": "app::Tree::insert",
    "core::fmt::num::<impl core::fmt::Debug for u8>::fmt": "core::fmt::num::fmt",
    "app[3c1c0f5a9d2e41b7]::main::{{closure}}::h0123456789abcdef": "app::main::{{closure}}",
    # Java
    "java.util.concurrent.ConcurrentHashMap$Node.<init>": "ConcurrentHashMap$Node.<init>",
    "int java.lang.String.indexOf(java.lang.String, int)": "String.indexOf",
    "Ljava/util/HashMap;::get": "HashMap::get",
    "com.example.Main$$Lambda$14/0x0000000800c01200.run": "Main$$Lambda.run",
    # JavaScript, Python and Go
    "JS:*parse /srv/app/node_modules/lib/index.js:12:3": "JS:*parse index.js:12:3",
    "JS:~ file:///srv/app/main.mjs:1:1": "JS:~ main.mjs:1:1",
    "render https://example.com:8080/js/app.js:7": "render app.js:7",
    "py::<module>:/srv/app/main.py": "py::<module>:main.py",
    "load (app/models/user.py:40)": "load (user.py:40)",
    "github.com/someone/project/store.(*DB).Open": "store.(*DB).Open",
    # What only looks like these
    "[libc.so.6]": "[libc.so.6]",
    "(anonymous)": "(anonymous)",
    "<unknown>": "<unknown>",
    "cut<off, std::pair<a": "cut<off, std::pair<a",
    "RegExp:a(b|c)/d": "RegExp:a(b|c)/d",
    "é" * 100: "é" * 60 + "…",
    "": "",
    None: None,
}


@pytest.mark.parametrize("name", NAMES)
def test_names(name):
    assert connect().value("SELECT short_name(?)", name) == NAMES[name]


def test_any_text_gives_short_valid_text():
    db, chance = connect(), random.Random(1)
    pieces = [*"<>()[]{}/:. é$a", "::", "operator", " as ", "->", "[abi:", "0x12345678", "://"]
    for _ in range(5000):
        name = "".join(chance.choices(pieces, k=chance.randrange(1, 60)))
        assert 0 < len(db.value("SELECT short_name(?)", name)) <= min(len(name), 121)
