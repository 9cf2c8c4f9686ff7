/* The refusals that only a whole module can give. */
#include "tracer/patch/loaded_modules.h"

#include "tests/unit/disasm/sample.h"
#include "tests/unit/suites.h"
#include "tracer/catalog/reading.h"
#include "tracer/image/elf_file.h"

/* A file of one segment and no tables. Its first function is then given the name "first". */
static struct image *image_of(const struct sample_code *sample)
{
	struct {
		Elf64_Ehdr file;
		Elf64_Phdr text;
	} headers = {
		.file = { .e_ident = ELFMAG "\2\1\1",
			  .e_type = ET_DYN,
			  .e_machine = EM_X86_64,
			  .e_phoff = sizeof(Elf64_Ehdr),
			  .e_phnum = 1 },
		.text = { .p_type = PT_LOAD,
			  .p_flags = PF_X,
			  .p_offset = sizeof(headers),
			  .p_vaddr = SAMPLE_TEXT,
			  .p_filesz = sample->text->len },
	};
	struct symbol symbol = { .name = "first", .vaddr = SAMPLE_TEXT, .type = STT_FUNC };
	size_t size = sizeof(headers) + sample->text->len;
	uint8_t *bytes = g_malloc(size);

	memcpy(mempcpy(bytes, &headers, sizeof(headers)), sample->text->data, sample->text->len);
	struct image *image = elf_file_open_memory(bytes, size, "sample", NULL);

	ck_assert_ptr_nonnull(image);
	g_array_append_val(image->symbols, symbol);
	g_array_append_vals(image->code.extents, sample->code.extents->data,
			    sample->code.extents->len);
	return image;
}

static const struct {
	const char *text;
	char *pattern;
	enum refusal refusal;
} cases[] = {
	{ "[N" MOV "c3]", "f*@sample", REFUSE_MAY_BE_DATA },
	{ "[N" MOV "c3]", "first@sample", REFUSE_NONE },
	{ "[" MOV "c3]", "f*@sample", REFUSE_NONE },
	/* Tail calls: to bytes that cannot be decoded, at one remove, and in a circle. */
	{ "[e9 00000000] [06]", "first@sample", REFUSE_TAIL_CALLEE },
	{ "[e9 00000000] [e9 00000000] [06]", "first@sample", REFUSE_TAIL_CALLEE },
	{ "[e9 00000000] [e9 f6ffffff]", "first@sample", REFUSE_NONE },
};

TEST_LOOP(function_is_skipped_unless_it_is_code_whose_exits_show, G_N_ELEMENTS(cases))
{
	g_autoptr(sample_t) sample = sample_new(&(struct source){ .text = cases[_i].text });
	struct selection *selection =
		selection_new((char *[]){ cases[_i].pattern, NULL }, NULL, NULL);
	struct catalog *catalog = catalog_new(selection, PROBES_AUTO, 0);
	struct module *module = module_new(reading_survey(image_of(sample)),
					   (struct module_origin){ .name = "sample" });

	module_select(module, selection);
	struct loaded_modules *modules = loaded_modules_new(catalog);
	const struct loaded_module *loaded = loaded_modules_add(modules, module, 0);

	ck_assert_pstr_eq(module->routines[0].skip_reason, plan_refusal_text(cases[_i].refusal));
	ck_assert_int_eq(loaded->probes[0].wanted != NULL, cases[_i].refusal == REFUSE_NONE);
	loaded_modules_free(modules);
	module_free(module);
	catalog_free(catalog);
}
