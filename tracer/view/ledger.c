#include "tracer/view/ledger.h"

enum {
	FIRST_MOMENT_NS = 1000
};

struct block {
	uint64_t size; /* in a spare one, the number of the next */
	struct account *account;
};

struct ledger *ledger_new(void)
{
	struct ledger *ledger = g_new0(struct ledger, 1);

	ledger->accounts = g_ptr_array_new_with_free_func(g_free);
	ledger->by_site = g_ptr_array_new();
	ledger->spaces =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	ledger->blocks = g_array_new(false, false, sizeof(struct block));
	ledger->moment_ns = FIRST_MOMENT_NS;
	return ledger;
}

void ledger_free(struct ledger *ledger)
{
	if (!ledger)
		return;
	g_hash_table_unref(ledger->spaces);
	g_array_unref(ledger->blocks);
	g_ptr_array_unref(ledger->by_site);
	g_ptr_array_unref(ledger->accounts);
	g_free(ledger);
}

static struct account *account_of(struct ledger *ledger, const struct heap_site *site)
{
	guint index = site ? site->index + 1 : 0;

	if (index >= ledger->by_site->len)
		g_ptr_array_set_size(ledger->by_site, (int)index + 1);
	if (!ledger->by_site->pdata[index]) {
		ledger->by_site->pdata[index] =
			g_memdup2(&(struct account){ .site = site }, sizeof(struct account));
		g_ptr_array_add(ledger->accounts, ledger->by_site->pdata[index]);
	}
	return ledger->by_site->pdata[index];
}

/* An account that has not changed since the peak still holds what it held then. */
static void catch_up(const struct ledger *ledger, struct account *account)
{
	if (account->peak_number != ledger->total.peak_number)
		account->peak_bytes = account->live_bytes;
	account->peak_number = ledger->total.peak_number;
}

static struct block *block_at(const struct ledger *ledger, size_t number)
{
	return &g_array_index(ledger->blocks, struct block, number - 1);
}

static size_t keep(struct ledger *ledger, struct block block)
{
	size_t number = ledger->spare_block;

	if (!number)
		return g_array_append_val(ledger->blocks, block)->len;
	ledger->spare_block = block_at(ledger, number)->size;
	*block_at(ledger, number) = block;
	return number;
}

static struct block release(struct ledger *ledger, size_t number)
{
	struct block block = *block_at(ledger, number);

	block_at(ledger, number)->size = ledger->spare_block;
	ledger->spare_block = number;
	catch_up(ledger, block.account);
	block.account->live_bytes -= block.size;
	ledger->total.live_bytes -= block.size;
	return block;
}

static void free_block(struct ledger *ledger, GHashTable *blocks, uint64_t addr)
{
	gpointer number;

	if (!g_hash_table_steal_extended(blocks, GSIZE_TO_POINTER(addr), NULL, &number))
		return;
	struct block block = release(ledger, GPOINTER_TO_SIZE(number));

	ledger->frees++;
	block.account->leaked_blocks--;
	block.account->leaked_bytes -= block.size;
	ledger->total.leaked_blocks--;
	ledger->total.leaked_bytes -= block.size;
}

static void credit(struct account *account, uint64_t size)
{
	account->allocations++;
	account->leaked_blocks++;
	account->bytes += size;
	account->leaked_bytes += size;
	account->live_bytes += size;
}

static void allocate(struct ledger *ledger, GHashTable *blocks, const struct heap_event *event)
{
	struct block block = { event->size, account_of(ledger, event->site) };

	catch_up(ledger, block.account);
	credit(block.account, block.size);
	credit(&ledger->total, block.size);
	g_hash_table_insert(blocks, GSIZE_TO_POINTER(event->addr),
			    GSIZE_TO_POINTER(keep(ledger, block)));
	if (ledger->total.live_bytes > ledger->total.peak_bytes) {
		ledger->total.peak_bytes = ledger->total.live_bytes;
		ledger->total.peak_number++;
		ledger->peak_ns = ledger->end_ns;
	}
}

static void pass_time(struct ledger *ledger, uint64_t ts_ns)
{
	if (!ledger->moment_count)
		ledger->start_ns = ts_ns;
	ledger->end_ns = MAX(ledger->end_ns, ts_ns);
	while (ledger->end_ns - ledger->start_ns >=
	       ledger->moment_count * (unsigned __int128)ledger->moment_ns) {
		if (ledger->moment_count == LEDGER_MOMENTS) {
			ledger->moment_count /= 2;
			ledger->moment_ns *= 2;
			for (unsigned i = 0; i < ledger->moment_count; i++)
				ledger->moments[i] =
					MAX(ledger->moments[2 * i], ledger->moments[2 * i + 1]);
		}
		ledger->moments[ledger->moment_count++] = ledger->total.live_bytes;
	}
}

static void end_space(struct ledger *ledger, GHashTable *blocks, uint32_t space)
{
	GHashTableIter iter;
	gpointer number;

	for (g_hash_table_iter_init(&iter, blocks); g_hash_table_iter_next(&iter, NULL, &number);)
		release(ledger, GPOINTER_TO_SIZE(number));
	g_hash_table_remove(ledger->spaces, GUINT_TO_POINTER(space));
}

void ledger_add(struct ledger *ledger, const struct heap_event *event)
{
	GHashTable *blocks = g_hash_table_lookup(ledger->spaces, GUINT_TO_POINTER(event->space));

	if (!blocks)
		g_hash_table_insert(ledger->spaces, GUINT_TO_POINTER(event->space),
				    blocks = g_hash_table_new(NULL, NULL));
	pass_time(ledger, event->ts_ns);
	/* An address that is given out again has been freed, whether or not that was seen. */
	if (event->kind == HEAP_END)
		end_space(ledger, blocks, event->space);
	else
		free_block(ledger, blocks, event->addr);
	if (event->kind == HEAP_ALLOCATE)
		allocate(ledger, blocks, event);
	uint64_t *most = &ledger->moments[ledger->moment_count - 1];

	*most = MAX(*most, ledger->total.live_bytes);
}

void ledger_close(struct ledger *ledger)
{
	for (guint i = 0; i < ledger->accounts->len; i++)
		catch_up(ledger, ledger->accounts->pdata[i]);
}

uint64_t ledger_figure(const struct account *account, enum figure figure)
{
	return figure == FIGURE_BYTES  ? account->bytes
	       : figure == FIGURE_PEAK ? account->peak_bytes
				       : account->leaked_bytes;
}

struct contexts *ledger_contexts(const struct ledger *ledger, enum figure figure, bool is_inverted)
{
	static const struct function unknown = { .name = "(unknown stack)", .module = "?" };
	struct contexts *contexts = contexts_new(CONTEXTS_EXACT, UNIT_BYTES);
	g_autoptr(GPtrArray) stack = g_ptr_array_new();

	for (guint i = 0; i < ledger->accounts->len; i++) {
		const struct account *account = ledger->accounts->pdata[i];
		struct context *context = contexts->root;

		if (figure != FIGURE_BYTES && !ledger_figure(account, figure))
			continue;
		g_ptr_array_set_size(stack, 0);
		for (const struct heap_site *site = account->site; site; site = site->caller)
			g_ptr_array_add(stack, (void *)site->function);
		if (!stack->len)
			g_ptr_array_add(stack, (void *)&unknown);
		for (guint j = 0; j < stack->len; j++) {
			const struct function *function =
				stack->pdata[is_inverted ? j : stack->len - 1 - j];

			context =
				contexts_child(contexts, context, function->name, function->module);
		}
		context->calls += account->allocations;
		context->self += ledger_figure(account, figure);
	}
	contexts_add_up(contexts);
	return contexts;
}
