/* A wrong guess here costs a frame in some stack, and never an allocation. */
#include "tracer/feature/heap/cannot_allocate.h"

#include "disasm/decode/import.h"

struct node {
	uint32_t first_caller; /* one more than an index in `edges` */
	bool may_allocate;
	bool may_be_on_stack;
};

struct edge {
	uint32_t caller;
	uint32_t next;
};

struct graph {
	const struct module *module;
	struct node *nodes;
	GArray *edges;
	GArray *fresh; /* functions that may allocate, whose callers are yet to be marked */
};

static void reach(struct graph *graph, uint32_t function, bool is_on_stack)
{
	struct node *node = &graph->nodes[function];

	node->may_be_on_stack |= is_on_stack;
	if (!node->may_allocate)
		g_array_append_val(graph->fresh, function);
	node->may_allocate = true;
}

static void add_edge(struct graph *graph, uint32_t caller, uint64_t vaddr)
{
	const struct routine *callee = module_find(graph->module, vaddr);

	if (!callee)
		return reach(graph, caller, true);
	struct edge edge = { caller, graph->nodes[callee->index].first_caller };

	if (callee->index == caller)
		return;
	g_array_append_val(graph->edges, edge);
	graph->nodes[callee->index].first_caller = graph->edges->len;
}

static void follow(struct graph *graph, uint32_t caller, const struct insn *insn)
{
	const struct module *module = graph->module;
	const struct code *code = module->survey->code;
	bool is_direct = insn_has_direct_target(insn);
	uint64_t slot_vaddr = is_direct		  ? import_slot(code, insn->target)
			      : insn->pc_relative ? insn->target
						  : 0;
	const struct slot *slot =
		g_hash_table_lookup(module->image->slots, GSIZE_TO_POINTER(slot_vaddr));

	if (slot && (!slot->name || allocators_is_never_reached_from(slot->name)))
		return;
	if (slot && slot->vaddr)
		add_edge(graph, caller, slot->vaddr);
	else if (is_direct && !slot)
		add_edge(graph, caller, insn->target);
	else if (slot || insn_is_call(insn))
		reach(graph, caller, true);
	/* An indirect jump is a switch if a frame is set up, and otherwise a tail call. */
	else if (code_frame_is_empty(code, insn->vaddr))
		reach(graph, caller, false);
}

static void read_range(struct graph *graph, const struct range *range)
{
	const struct code *code = graph->module->survey->code;
	uint64_t available;
	struct insn insn;

	for (uint64_t at = range->vaddr; at < range->end; at += insn.len) {
		const uint8_t *bytes = code_bytes(code->texts, at, &available);

		if (!insn_decode(bytes, available, at, &insn))
			return reach(graph, range->owner, true);
		if (insn_is_direct_jump(&insn) && insn.target >= range->vaddr &&
		    insn.target < range->end)
			continue;
		if (insn_has_direct_target(&insn) || insn.kind == INSN_CALL_INDIRECT ||
		    insn.kind == INSN_JUMP_INDIRECT)
			follow(graph, range->owner, &insn);
	}
}

static bool is_known_harmless(const struct routine *routine)
{
	for (const GSList *at = routine->symbols; at; at = at->next)
		if (allocators_is_never_reached_from(((const struct symbol *)at->data)->name))
			return true;
	return false;
}

static void mark_callers(struct graph *graph)
{
	const struct edge *edges = (const struct edge *)graph->edges->data;

	for (guint i = 0; i < graph->fresh->len; i++)
		for (uint32_t at =
			     graph->nodes[g_array_index(graph->fresh, uint32_t, i)].first_caller;
		     at; at = edges[at - 1].next)
			reach(graph, edges[at - 1].caller, true);
}

void cannot_allocate_deselect(struct module *module, const struct allocator_role *roles)
{
	struct node *nodes = g_new0(struct node, module->count);
	g_autoptr(GArray) edges = g_array_new(false, false, sizeof(struct edge));
	g_autoptr(GArray) fresh = g_array_new(false, false, sizeof(uint32_t));
	struct graph graph = { module, nodes, edges, fresh };

	for (uint32_t i = 0; i < module->count; i++) {
		const struct range *range = module_range(&module->routines[i]);
		const struct routine *owner =
			range->owner == NO_RANGE ? NULL : &module->routines[range->owner];

		if (!owner || is_known_harmless(owner))
			continue;
		const struct allocator *allocator = roles[owner->index].allocator;

		if (allocators_hands_out(allocator) || (allocator && allocator->kind == MAPS))
			reach(&graph, owner->index, false);
		/* So few of the runtime's functions are probed that it is not worth reading. */
		else if (module->role == ROLE_RUNTIME)
			reach(&graph, owner->index, true);
		else
			read_range(&graph, range);
	}
	mark_callers(&graph);
	for (uint32_t i = 0; i < module->count; i++) {
		struct match *match = &module->routines[i].match;

		if (!nodes[i].may_be_on_stack && match->level != MATCH_NAMED && !match->is_focus)
			match->level = MATCH_NO;
	}
	g_free(nodes);
}
