#include "tests/unit/disasm/x86_64/generator.h"

enum {
	MAX_PIECES = 24,
	CASES = 4,
};

enum reference {
	TO_NOTHING,
	TO_NEXT_SHORT,
	TO_NEXT,
	TO_EARLIER_SHORT,
	TO_EARLIER,
	TO_FUNCTION,
	TO_VARIABLE,
	TO_TABLE,
	TO_POINTER,
};

/* Instructions that belong together. A displacement lies between `before` and `after`. */
struct form {
	const char *before;
	const char *after;
	enum reference reference;
	unsigned immediate_len; /* how much of `after` is in the displacement's instruction */
};

/* None leaves a flag undefined that another reads. */
static const struct form middles[] = {
	{ .before = "4801f8" }, /* add %rdi,%rax */
	{ .before = "4811f0" }, /* adc %rsi,%rax */
	{ .before = "19c2" }, /* sbb %eax,%edx */
	{ .before = "31c7" }, /* xor %eax,%edi */
	{ .before = "ffc1" }, /* inc %ecx */
	{ .before = "96" }, /* xchg %eax,%esi */
	{ .before = "f5" }, /* cmc */
	{ .before = "4839f7" }, /* cmp %rsi,%rdi */
	{ .before = "0f90c1" }, /* seto %cl */
	{ .before = "480f4cd7" }, /* cmovl %rdi,%rdx */
	{ .before = "488d84c2 78563412" }, /* lea 0x12345678(%rdx,%rax,8),%rax */
	{ .before = "7401 c3" }, /* return unless zero */
	{ .before = "7804 c3 0f1f00" }, /* the same, with padding */
	{ .before = "eb02 c3c3" }, /* data */
	/* Both ends of the red zone, and the flags, are live across a load of the stack pointer. */
	{ .before = "4889742480 48897c24f8 4989e1 4c89cc 4813442480 48335424f8" },
	{ "74", "", TO_NEXT_SHORT, 0 },
	{ "72", "", TO_NEXT_SHORT, 0 },
	{ "7a", "", TO_NEXT_SHORT, 0 },
	{ "70", "", TO_NEXT_SHORT, 0 },
	{ "e3", "", TO_NEXT_SHORT, 0 }, /* jrcxz */
	{ "e1", "", TO_NEXT_SHORT, 0 }, /* loope */
	{ "7c02 eb", "", TO_NEXT_SHORT, 0 },
	{ "0f88", "", TO_NEXT, 0 },
	{ "0f87", "", TO_NEXT, 0 },
	{ "7305 e9", "", TO_NEXT, 0 },
	{ "49ffc8 7f", "", TO_EARLIER_SHORT, 0 }, /* dec %r8; jg */
	{ "49ffc8 0f8f", "", TO_EARLIER, 0 },
	{ "e8", "", TO_FUNCTION, 0 },
	{ "0f8e", "", TO_FUNCTION, 0 },
	{ "4c8d15", "41ffd2", TO_FUNCTION, 0 }, /* lea f,%r10; call *%r10 */
	{ "4c8d15", "4152 ff1424 415a", TO_FUNCTION, 0 }, /* ...push %r10; call *(%rsp); pop %r10 */
	{ "480305", "", TO_VARIABLE, 0 }, /* add v,%rax */
	{ "48893d", "", TO_VARIABLE, 0 }, /* mov %rdi,v */
	{ "803d", "40", TO_VARIABLE, 1 }, /* cmpb $64,v */
	{ "668115", "3412", TO_VARIABLE, 2 }, /* adcw $0x1234,v */
	/* A switch on the low bits of %edi. */
	{ "4189fb 4183e303 4c8d15", "4f631c9a 4d01d3 41ffe3", TO_TABLE, 0 },
	{ "7506 ff25", "", TO_POINTER, 0 }, /* a computed goto */
};

static const struct form endings[] = {
	{ .before = "c3" },
	{ .before = "f3c3" },
	{ "e9", "", TO_FUNCTION, 0 },
	{ "4c8d15", "41ffe2", TO_FUNCTION, 0 },
};

struct piece {
	const struct form *form;
	int32_t start; /* these two are vaddrs */
	int32_t displacement_end;
};

struct generator {
	GRand *random;
	struct piece pieces[GENERATED_FUNCTIONS][MAX_PIECES];
	int counts[GENERATED_FUNCTIONS];
	const char *paddings[GENERATED_FUNCTIONS];
	uint8_t data[GENERATED_DATA_SIZE];
	int table_count;
	int pointer_count;
};

static int hex_len(const char *hex)
{
	g_autoptr(GByteArray) bytes = sample_bytes(hex);

	return bytes->len;
}

static int displacement_len(const struct form *form)
{
	if (form->reference == TO_NEXT_SHORT || form->reference == TO_EARLIER_SHORT)
		return 1;
	return form->reference == TO_NOTHING ? 0 : 4;
}

static const struct form *pick_form(GRand *random, bool is_ending, bool is_leaf)
{
	const struct form *form;

	do
		form = is_ending ? &endings[g_rand_int_range(random, 0, G_N_ELEMENTS(endings))]
				 : &middles[g_rand_int_range(random, 0, G_N_ELEMENTS(middles))];
	while (is_leaf && form->reference == TO_FUNCTION);
	return form;
}

static void lay_out(struct generator *generator)
{
	static const char *const paddings[] = { "", "", "90", "0f1f4000", "cccccccccccccccccc" };
	GRand *random = generator->random;
	int32_t at = SAMPLE_TEXT;

	for (int function = 0; function < GENERATED_FUNCTIONS; function++) {
		int count = g_rand_int_range(random, 1, MAX_PIECES + 1);

		for (int i = 0; i < count; i++) {
			const struct form *form = pick_form(random, i == count - 1,
							    function == GENERATED_FUNCTIONS - 1);
			int32_t end = at + hex_len(form->before) + displacement_len(form);

			generator->pieces[function][i] = (struct piece){ form, at, end };
			at = end + hex_len(form->after);
		}
		generator->counts[function] = count;
		generator->paddings[function] =
			paddings[g_rand_int_range(random, 0, G_N_ELEMENTS(paddings))];
		at += hex_len(generator->paddings[function]);
	}
	g_assert(at <= SAMPLE_DATA);
}

static int32_t pick_label(struct generator *generator, int function, int index)
{
	const struct piece *pieces = generator->pieces[function], *from = &pieces[index];
	bool is_loop =
		from->form->reference == TO_EARLIER || from->form->reference == TO_EARLIER_SHORT;
	int first = is_loop ? 0 : index + 1,
	    end = is_loop ? index + 1 : generator->counts[function];
	int32_t label;

	do
		label = pieces[g_rand_int_range(generator->random, first, end)].start;
	while (displacement_len(from->form) == 1 && ABS(label - from->displacement_end) > INT8_MAX);
	return label;
}

static int32_t pick_target(struct generator *generator, int function, int index)
{
	int32_t offsets[CASES], at;
	uint64_t pointer;

	switch (generator->pieces[function][index].form->reference) {
	case TO_NOTHING:
		return 0;
	case TO_FUNCTION:
		at = g_rand_int_range(generator->random, function + 1, GENERATED_FUNCTIONS);
		return generator->pieces[at][0].start;
	case TO_VARIABLE:
		return SAMPLE_DATA +
		       8 * g_rand_int_range(generator->random, 0, GENERATED_VARIABLES_END / 8);
	case TO_TABLE:
		at = GENERATED_TABLES + sizeof(offsets) * generator->table_count++;
		for (int i = 0; i < CASES; i++)
			offsets[i] = pick_label(generator, function, index) - SAMPLE_DATA - at;
		memcpy(generator->data + at, offsets, sizeof(offsets));
		return SAMPLE_DATA + at;
	case TO_POINTER:
		at = GENERATED_POINTERS + sizeof(pointer) * generator->pointer_count++;
		pointer = pick_label(generator, function, index);
		memcpy(generator->data + at, &pointer, sizeof(pointer));
		return SAMPLE_DATA + at;
	default:
		return pick_label(generator, function, index);
	}
}

static void append_hex(GString *hex, const void *bytes, size_t len)
{
	for (const uint8_t *byte = bytes; len--; byte++)
		g_string_append_c(g_string_append_c(hex, "0123456789abcdef"[*byte / 16]),
				  "0123456789abcdef"[*byte % 16]);
}

struct sample_code *generator_sample(GRand *random)
{
	struct generator generator = { .random = random };
	g_autoptr(GString) text = g_string_new("");
	g_autoptr(GString) data = g_string_new("");

	lay_out(&generator);
	for (int function = 0; function < GENERATED_FUNCTIONS; function++) {
		g_string_append_c(text, '[');
		for (int i = 0; i < generator.counts[function]; i++) {
			const struct piece *piece = &generator.pieces[function][i];
			int32_t distance = pick_target(&generator, function, i) -
					   piece->displacement_end - piece->form->immediate_len;

			g_string_append(text, piece->form->before);
			append_hex(text, &distance, displacement_len(piece->form));
			g_string_append(text, piece->form->after ?: "");
		}
		g_string_append_printf(text, "]%s", generator.paddings[function]);
	}
	append_hex(data, generator.data, sizeof(generator.data));
	return sample_new(&(struct source){ .text = text->str, .data = data->str });
}
