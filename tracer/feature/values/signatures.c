#include "tracer/feature/values/signatures.h"

#include "disasm/decode/insn.h"
#include "disasm/decode/uses.h"
#include "tracer/catalog/definitions.h"
#include "tracer/catalog/functions.h"
#include "tracer/catalog/spellings.h"
#include "tracer/image/declaration.h"
#include "tracer/image/dwarf/layouts.h"
#include "tracer/image/dwarf/prototype.h"
#include "tracer/query/fitting.h"

struct declared {
	char *name;
	struct signature *signature;
	bool has_matched;
};

struct signatures {
	const struct feature_options *options;
	GArray *by_routine; /* struct known, by routine number */
	GArray *declared;
	GPtrArray *declared_types;
	struct types *types;
	GPtrArray *from_dwarf;
	GHashTable *reads; /* the code after a call, to the registers that it reads */
};

static void clear_declared(void *declared)
{
	g_free(((struct declared *)declared)->name);
	signature_free(((struct declared *)declared)->signature);
}

static void clear_known(void *data)
{
	struct known *known = data;

	g_free(known->libc);
	g_clear_pointer(&known->routes, g_array_unref);
}

struct signatures *signatures_new(const struct feature_options *options, GError **error)
{
	const GPtrArray *declarations = options->signatures;
	struct signatures *signatures = g_new(struct signatures, 1);

	*signatures = (struct signatures){
		.options = options,
		.by_routine = g_array_new(false, true, sizeof(struct known)),
		.declared = g_array_new(false, false, sizeof(struct declared)),
		.declared_types = signature_new_types(),
		.types = types_new(layouts_recognise),
		.from_dwarf = g_ptr_array_new_with_free_func((GDestroyNotify)signature_free),
		.reads = g_hash_table_new(NULL, NULL),
	};
	g_array_set_clear_func(signatures->by_routine, clear_known);
	g_array_set_clear_func(signatures->declared, clear_declared);
	for (guint i = 0; i < declarations->len; i++) {
		struct declared declared = { 0 };

		declared.signature = declaration_parse(
			declarations->pdata[i], signatures->declared_types, &declared.name, error);
		if (!declared.signature) {
			g_prefix_error(error, "--signature: ");
			signatures_free(signatures);
			return NULL;
		}
		/* The feature that owns those says if one names no probe. */
		declared.has_matched = g_str_has_prefix(declared.name, "usdt:");
		g_array_append_val(signatures->declared, declared);
	}
	return signatures;
}

void signatures_free(struct signatures *signatures)
{
	if (!signatures)
		return;
	g_array_unref(signatures->by_routine);
	g_array_unref(signatures->declared);
	g_ptr_array_unref(signatures->declared_types);
	g_ptr_array_unref(signatures->from_dwarf);
	g_hash_table_unref(signatures->reads);
	types_free(signatures->types);
	g_free(signatures);
}

struct types *signatures_types(const struct signatures *signatures)
{
	return signatures->types;
}

static const struct signature *find_declared(struct signatures *signatures,
					     const struct routine *routine)
{
	if (!signatures->declared->len || (routine->symbols && definitions_cloning(routine)))
		return NULL;
	g_autoptr(GArray) spellings = spellings_new();

	module_spell(routine, spellings);
	for (guint i = 0; i < signatures->declared->len; i++) {
		struct declared *declared =
			&g_array_index(signatures->declared, struct declared, i);

		for (guint j = 0; j < spellings->len; j++) {
			if (g_str_equal(declared->name,
					g_array_index(spellings, struct spelling, j).text)) {
				declared->has_matched = true;
				return declared->signature;
			}
		}
	}
	return NULL;
}

static const struct signature *read_signature(struct signatures *signatures,
					      const struct routine *routine)
{
	struct debug *debug = routine->module->debug;
	struct signature *signature = NULL;
	struct definition definition;
	bool is_exported = false;
	Dwarf_Die die;

	if (!debug || debug_is_folded(debug, module_range(routine)->vaddr))
		return NULL;
	if (definitions_find(routine, &definition))
		signature = prototype_of_definition(signatures->types, &definition);
	/* A library calls its own exports by hidden aliases, so any alias may be the declared one.
	 */
	for (const GSList *at = routine->symbols; at; at = at->next)
		is_exported |= ((const struct symbol *)at->data)->binding != STB_LOCAL;
	for (const GSList *at = routine->symbols; at && !signature; at = at->next) {
		const struct symbol *symbol = at->data;

		if (is_exported && debug_find_declaration(debug, symbol->name, &die))
			signature = prototype_of_declaration(signatures->types, &die);
	}
	if (signature)
		g_ptr_array_add(signatures->from_dwarf, signature);
	return signature;
}

static struct known *known_of(const struct signatures *signatures, const struct routine *routine)
{
	uint32_t number = module_routine_number(routine);

	if (number >= signatures->by_routine->len)
		g_array_set_size(signatures->by_routine, number + 1);
	return &g_array_index(signatures->by_routine, struct known, number);
}

static bool is_c_library(const struct module *module)
{
	static const char *const names[] = { "libc.",	"libc-",      "libm.", "libm-",
					     "ld-musl", "libpthread", "libdl." };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (g_str_has_prefix(module->name, names[i]))
			return true;
	return false;
}

/* Some have the same code under several names, and then the one that is shown decides. */
static struct libc_function *find_in_libc(struct catalog *catalog, struct routine *routine)
{
	struct libc_function *found = libc_calls_find(functions_of(catalog, routine)->full_name);

	for (const GSList *at = routine->symbols; at && !found; at = at->next)
		if (((const struct symbol *)at->data)->binding != STB_LOCAL)
			found = libc_calls_find(((const struct symbol *)at->data)->name);
	return found;
}

static void seek(struct signatures *signatures, struct catalog *catalog, struct routine *routine,
		 struct known *known)
{
	const struct image *image = routine->module->image;
	bool is_static = image->is_program && !image->interpreter && !image->code.is_go &&
			 !image->code.is_generated;

	known->signature = find_declared(signatures, routine);
	if (known->signature)
		return;
	if (is_c_library(routine->module) && routine->symbols)
		known->libc = find_in_libc(catalog, routine);
	/* Reading the library's DWARF takes longer than a short program does. */
	if (!known->libc || signatures->options->needs_raw_values)
		known->signature = read_signature(signatures, routine);
	if (is_static && !known->signature && routine->symbols && !definitions_cloning(routine))
		known->libc = find_in_libc(catalog, routine);
}

const struct known *signatures_find(struct signatures *signatures, struct catalog *catalog,
				    struct routine *routine)
{
	struct known *known = known_of(signatures, routine);
	struct query *query = signatures->options->query;

	if (known->has_been_sought)
		return known;
	known->has_been_sought = true;
	known->shows_values = signatures->options->arguments;
	/* Naming every function of a large program is slow, and a rule for -F needs only those. */
	bool may_have_rules = routine->match.is_focus || query->kinds & ~(1U << RULE_FOCUS);
	const struct function *function =
		may_have_rules && query->kinds ? functions_of(catalog, routine) : NULL;
	bool has_rules = function && query_rules_of(query, function);

	if (known->shows_values || has_rules)
		seek(signatures, catalog, routine, known);
	if (has_rules && known->libc)
		fitting_row(query, function, &known->libc->row, known->libc->has_format);
	else if (has_rules)
		known->routes = fitting_routes(query, function, known->signature);
	known->shows_values |= !!known->libc;
	return known;
}

struct known signatures_of(const struct signatures *signatures, const struct routine *routine)
{
	return routine ? *known_of(signatures, routine) : (struct known){ 0 };
}

/* Whether the code at `vaddr`, which a call returns to, reads every register of the result. */
static bool is_read_by(struct signatures *signatures, const struct parameter *result,
		       const struct routine *caller, uint64_t vaddr)
{
	const struct code *code = caller->module->survey->code;
	uint64_t available;
	void *key = (void *)code_bytes(code->texts, vaddr, &available), *read;

	if (!g_hash_table_lookup_extended(signatures->reads, key, NULL, &read)) {
		read = GUINT_TO_POINTER(uses_of_registers(code, definitions_extent(caller), vaddr));
		g_hash_table_insert(signatures->reads, key, read);
	}
	for (unsigned i = 0; i < result->piece_count; i++)
		if (!(GPOINTER_TO_UINT(read) & insn_register_bit(result->pieces[i].where)))
			return false;
	return true;
}

bool signatures_has_result(struct signatures *signatures, const struct routine *routine,
			   const struct loaded_modules *modules, uint64_t return_address)
{
	struct known *known = known_of(signatures, routine);
	struct loaded_module *loaded;

	if (!known->signature || !known->signature->result_needs_reader || known->result_is_read)
		return true;
	const struct routine *caller =
		loaded_modules_find_routine(modules, return_address, &loaded);

	known->result_is_read = caller && is_read_by(signatures, &known->signature->result, caller,
						     return_address - loaded->bias);
	return known->result_is_read;
}

void signatures_warn(const struct signatures *signatures, GPtrArray *warnings)
{
	for (guint i = 0; i < signatures->declared->len; i++) {
		const struct declared *declared =
			&g_array_index(signatures->declared, struct declared, i);

		if (!declared->has_matched)
			g_ptr_array_add(warnings,
					g_strdup_printf("--signature names %s, which is not traced",
							declared->name));
	}
}
