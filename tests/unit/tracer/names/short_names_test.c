#include "tracer/names/short_names.h"

#include "tests/unit/suites.h"

/* Each row is one report: names in the order that they are met, and then their short names. */
static const char *const rows[][6] = {
	{ "std::__cxx11::basic_string<char, std::allocator<char> >::size", NULL, NULL,
	  "std::basic_string::size" },
	{ "(anonymous namespace)::name[abi:cxx11].isra.0", "name.part.0", NULL, "name",
	  "name.part" },
	{ "a::operator<< <int>", "a::operator-><b<c> >", "a::operator()<int>", "a::operator<<",
	  "a::operator->", "a::operator()" },
	{ "v<int, x<int> >::f", "v<long, x<int> >::f", "v<int, x<char> >::f", "v::f", "v<long>::f",
	  "v<x<char>>::f" },
	{ "f(int)", "f(std::vector<int, std::allocator<int> > const&)", "f(int) const", "f(int)",
	  "f(std::vector const&)", "f(int) const" },
	{ "main(int, char**)::{lambda(int)#1}::operator()", NULL, NULL,
	  "main::{lambda#1}::operator()" },
	{ "<alloc::vec::Vec<T> as core::ops::Drop>::drop", "<T as core::convert::Into<U>>::into",
	  "app::_::<impl serde::Read for app::Order>::read", "alloc::vec::Vec::drop",
	  "core::convert::Into::into", "app::Order::read" },
	{ "<a::B as c::Debug>::fmt", "<a::B as c::Display>::fmt", "a::f::<u8>", "a::B::fmt",
	  "<a::B as c::Display>::fmt", "a::f" },
	{ "net/http.(*conn).serve", "math/rand.Int", "crypto/rand.Int", "http.(*conn).serve",
	  "rand.Int", "crypto/rand.Int" },
	{ "main.Sum[go.shape.int_0]", "hash", "hash", "main.Sum", "hash", "hash#2" },
	{ "f<<<", ">)f(", "<>", "f<<<", ">)f(", "<>" },
};

TEST_LOOP(names_are_short_and_unlike, G_N_ELEMENTS(rows))
{
	struct short_names *names = short_names_new(false, false);

	for (int i = 0; i < 3 && rows[_i][i]; i++) {
		struct function function = { rows[_i][i], .module = "app" };

		short_names_give(names, &function, false);
		ck_assert_str_eq(function.short_name, rows[_i][3 + i]);
	}
	short_names_free(names);
}

TEST(random_names_never_share_a_short_one)
{
	static const char *const parts[] = { "a",     "b",	 "::",	  "<",	 ">",  "(",
					     ")",     "[",	 "]",	  "/",	 ", ", " as ",
					     "impl ", " for ",	 "&",	  "__1", ".",  "operator",
					     "#2",    ".isra.0", " const" };
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct short_names *names = short_names_new(false, false);

	for (int i = 0; i < 20000; i++) {
		g_autoptr(GString) name = g_string_new(NULL);

		for (int count = g_rand_int_range(random, 1, 12); count--;)
			g_string_append(name,
					parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))]);
		struct function function = { name->str, .module = "app" };

		short_names_give(names, &function, false);
		ck_assert(g_hash_table_add(seen, (char *)function.short_name));
	}
	short_names_free(names);
}
