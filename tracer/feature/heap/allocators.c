#include "tracer/feature/heap/allocators.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

#include "tracer/image/demangle.h"

/* C's, under any of the prefixes below, and the extensions of glibc, the BSDs and jemalloc. */
static const struct allocator common[] = {
	{ "malloc", .size = 1 },
	{ "valloc", .size = 1 },
	{ "pvalloc", .size = 1 },
	{ "calloc", .size = 2, .count = 1 },
	{ "memalign", .size = 2 },
	{ "aligned_alloc", .size = 2 },
	{ "posix_memalign", STORES_BLOCK, .size = 3 },
	{ "realloc", .size = 2, .old_block = 1 },
	{ "reallocf", .size = 2, .old_block = 1, .frees_on_failure = true },
	{ "reallocarray", .size = 3, .count = 2, .old_block = 1 },
	{ "free?(_sized|_aligned_sized)", FREES, .old_block = 1 },
	{ "cfree", FREES, .old_block = 1 },
	{ "mallocx", .size = 1 },
	{ "rallocx", .size = 2, .old_block = 1 },
	{ "xallocx", RETURNS_SIZE, .size = 2, .old_block = 1 },
	{ "dallocx", FREES, .old_block = 1 },
	{ "sdallocx", FREES, .old_block = 1 },
	{ 0 },
};

/* C++'s new and delete. The placement forms take a void *, or Pv, and are not among them. */
static const struct allocator unprefixed[] = {
	{ "_Zn[wa]m?(St11align_val_t)?(RKSt9nothrow_t)?(12__hot_cold_t)", .size = 1 },
	{ "_Zd[la]Pv?(m)?(St11align_val_t)?(RKSt9nothrow_t)", FREES, .old_block = 1 },
	{ "__size_returning_new?(_aligned)?(_hot_cold)", .size = 1 },
	{ "__posix_memalign", STORES_BLOCK, .size = 3 },
	{ "_aligned_malloc", .size = 2 },
	{ "__cxa_allocate_exception", .kind = STARTS_THROW },
	{ "exit", .kind = ENDS_PROGRAM },
	{ "mmap?(64)", .kind = MAPS },
	{ "mremap", .kind = REMAPS },
	{ "munmap", .kind = UNMAPS },
	{ 0 },
};

static const struct allocator tcmalloc[] = {
	{ "malloc_skip_new_handler", .size = 1 },
	{ "new?(array)?(_aligned)?(_nothrow)", .size = 1 },
	{ "delete?(array)?(_sized)?(_aligned)?(_nothrow)", FREES, .old_block = 1 },
	{ 0 },
};

/* The rest of its functions, such as mi_realpath and mi_reallocarr, call one of these. */
static const struct allocator mimalloc[] = {
	{ "?(u)[mz]alloc?(_small|_aligned|_aligned_at)", .size = 1 },
	{ "@(?(u)calloc?(_aligned|_aligned_at)|mallocn|new_n)", .size = 2, .count = 1 },
	{ "new?(_aligned)?(_nothrow)", .size = 1 },
	{ "@(re?(z)alloc?(_aligned|_aligned_at)|urealloc|new_realloc|?(_)expand)", .size = 2,
	  .old_block = 1 },
	{ "@(recalloc?(_aligned|_aligned_at)|aligned_?(offset_)recalloc|?(new_)reallocn)",
	  .size = 3, .count = 2, .old_block = 1 },
	{ "@(str|mbs)dup", .string = 1 },
	{ "strndup", .string = 1, .size = 2 },
	{ "?(u)free?(_size)?(_aligned)", FREES, .old_block = 1 },
	{ "?(t)heap_@([mz]alloc?(_small|_aligned|_aligned_at)|alloc_new)", .size = 2 },
	{ "?(t)heap_@(calloc?(_aligned|_aligned_at)|mallocn|alloc_new_n)", .size = 3, .count = 2 },
	{ "?(t)heap_re?(z)alloc?(_aligned|_aligned_at)", .size = 3, .old_block = 2 },
	{ "heap_reallocf", .size = 3, .old_block = 2, .frees_on_failure = true },
	{ "heap_@(recalloc?(_aligned|_aligned_at)|reallocn)", .size = 4, .count = 3,
	  .old_block = 2 },
	{ "heap_strdup", .string = 2 },
	{ "heap_strndup", .string = 2, .size = 3 },
	{ "heap_new?(_in_arena|_ex)", .kind = ALLOCATES_FOR_ITSELF },
	{ "heap_destroy", .kind = FREES_WHOLESALE },
	{ 0 },
};

/* Debian's own builds of jemalloc have no prefix, but a program's copy usually does. */
static const struct family {
	const char *prefix;
	const struct allocator *own; /* besides the common ones; may be NULL */
} families[] = {
	{ "mi_", mimalloc }, { "tc_", tcmalloc }, { "je_", NULL },
	{ "_rjem_", NULL },  { "__libc_", NULL }, { "", unprefixed },
};

/* Every symbol comes here, and fnmatch() is slow, so the glob's plain start is compared first. */
static bool matches(const char *glob, const char *symbol)
{
	size_t plain = 0;

	while (glob[plain] && glob[plain] == symbol[plain])
		plain++;
	return strchr("?@[*", glob[plain]) && !fnmatch(glob, symbol, FNM_EXTMATCH);
}

static const struct allocator *find_in(const struct allocator *table, const char *name)
{
	for (; table && table->glob; table++)
		if (matches(table->glob, name))
			return table;
	return NULL;
}

static const struct allocator *find_name(const char *name)
{
	const struct family *family = families;

	while (strncmp(name, family->prefix, strlen(family->prefix)) != 0)
		family++;
	name += strlen(family->prefix);
	return find_in(common, name) ?: find_in(family->own, name);
}

const struct allocator *allocators_find(const char *symbol)
{
	static const struct allocator clone = { .kind = UNREADABLE };
	const char *suffix = symbol + demangle_stem_len(symbol);

	if (!*suffix)
		return find_name(symbol);
	g_autofree char *stem = g_strndup(symbol, suffix - symbol);
	const struct allocator *original = find_name(stem);

	if (!strstr(suffix, ".isra") && !strstr(suffix, ".constprop") && !strstr(suffix, ".part"))
		return original;
	return allocators_hands_out(original) ? &clone : NULL;
}

bool allocators_may_end_in(const char *symbol)
{
	return matches("mem@(set|cpy|move)", symbol);
}

bool allocators_is_never_reached_from(const char *symbol)
{
	static const char *const globs[] = {
		"mem@(set|cpy|move|cmp|chr|rchr|pcpy|mem)",
		"st[rp]?(n)@(len|cmp|casecmp|cpy|cat)",
		"str@(chr|rchr|chrnul|str|spn|cspn|pbrk|tol|toll|toul|toull|tod)",
		"__@(mem|str|stp)*_chk",
		"__@(stack_chk_fail|assert_fail|errno_location|ctype_*_loc)",
		"pthread_@(mutex_*lock|rwlock_*lock|spin_*lock|cond_signal|self|getspecific)",
		"a@(bort|sin|cos|tan|tan2)?(f)",
		"s@(in|incos|qrt)?(f)",
		"c@(os|eil|lock_gettime)?(f)",
		"f@(loor|mod|rexp)?(f)",
		"l@(og|og2|og10|dexp)?(f)",
		"exp?(2)?(f)",
		"pow?(f)",
		"t@(an|runc|ime|olower|oupper)?(f)",
		"bcmp",
		"gettimeofday",
		"malloc_usable_size",
	};
	const struct allocator *allocator = allocators_find(symbol);

	for (size_t i = 0; i < G_N_ELEMENTS(globs); i++)
		if (matches(globs[i], symbol))
			return true;
	return allocator && allocator->kind == FREES;
}
