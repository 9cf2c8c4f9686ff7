#include "tracer/target/proc/family.h"

#include <linux/kcmp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracer/target/proc/proc.h"

/* Not every kernel lists a thread's children, so each process is asked for its parent. */
static GHashTable *list_children(void)
{
	GHashTable *children =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		int pid = (int)strtol(name, NULL, 10);
		gpointer parent = GINT_TO_POINTER(pid ? proc_parent(pid) : 0);

		if (!parent)
			continue;
		if (!g_hash_table_contains(children, parent))
			g_hash_table_insert(children, parent,
					    g_array_new(false, false, sizeof(int)));
		g_array_append_val((GArray *)g_hash_table_lookup(children, parent), pid);
	}
	return children;
}

GArray *family_descendants(const GArray *roots)
{
	g_autoptr(GHashTable) children = list_children();
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	GArray *found = g_array_copy((GArray *)roots);

	for (guint i = 0; i < roots->len; i++)
		g_hash_table_add(known, GINT_TO_POINTER(g_array_index(roots, int, i)));
	for (guint i = 0; i < found->len; i++) {
		const GArray *pids = g_hash_table_lookup(
			children, GINT_TO_POINTER(g_array_index(found, int, i)));

		for (guint j = 0; pids && j < pids->len; j++) {
			int pid = g_array_index(pids, int, j);

			if (g_hash_table_add(known, GINT_TO_POINTER(pid)) && proc_live_thread(pid))
				g_array_append_val(found, pid);
		}
	}
	return g_array_remove_range(found, 0, roots->len);
}

bool family_shares_memory(int tid, int other)
{
	return !syscall(SYS_kcmp, tid, other, KCMP_VM, 0, 0);
}

int family_find_sharer(int pid, int tid)
{
	g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		int other = (int)strtol(name, NULL, 10);

		if (other && other != pid && family_shares_memory(tid, other))
			return other;
	}
	return 0;
}
