#include "tracer/target/proc/proc.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
	STAT_PARENT = 2,
	STAT_FLAGS = 7,
	STAT_START = 20,
	STAT_ENVIRONMENT = 48,
	CPU_CLOCK_KIND = 3,
	CPU_CLOCK_USER = 1,
	PF_IO_WORKER = 0x10,
	PF_USER_WORKER = 0x4000,
};

static const char *field(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	return found ? found + strlen(key) : "";
}

static uint64_t number(const char *text, const char *key, int base)
{
	return strtoull(field(text, key), NULL, base);
}

/* The number at a place in a list, counted from 1, or else the last. `place` receives where that
 * is. */
static int listed_number(const char *text, const char *key, int *place)
{
	int last = 0, count = 0;

	for (char *at = (char *)field(text, key); *at == '\t' && count < *place; count++)
		last = (int)strtol(at + 1, &at, 10);
	*place = count;
	return last;
}

/* Counted from the first after the name, which may hold anything. 0 if the thread has gone. */
static uint64_t stat_field(int tid, unsigned index)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/stat", tid, tid);
	g_autofree char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	const char *at = text ? strrchr(text, ')') : NULL;

	for (; at && index; index--)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

bool proc_read_status(int tid, struct proc_status *status)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", tid);
	g_autofree char *text = NULL;

	*status = (struct proc_status){ 0 };
	if (!g_file_get_contents(path, &text, NULL, NULL))
		return false;
	status->state = *field(text, "\nState:\t");
	status->pid = (int)number(text, "\nTgid:", 10);
	status->namespace_depth = INT_MAX;
	status->own_pid = listed_number(text, "\nNStgid:", &status->namespace_depth);
	status->own_tid = listed_number(text, "\nNSpid:", &status->namespace_depth);
	status->parent = (int)number(text, "\nPPid:", 10);
	status->tracer = (int)number(text, "\nTracerPid:", 10);
	status->seccomp_mode = (int)number(text, "\nSeccomp:", 10);
	status->seccomp_filters = (int)number(text, "\nSeccomp_filters:", 10);
	status->ignored = number(text, "\nSigIgn:", 16);
	status->caught = number(text, "\nSigCgt:", 16);
	status->blocked = number(text, "\nSigBlk:", 16);
	status->threads = number(text, "\nThreads:", 10);
	status->capabilities = number(text, "\nCapEff:", 16);
	status->has_shadow_stack =
		g_str_has_prefix(field(text, "\nx86_Thread_features:\t"), "shstk");
	return status->pid;
}

bool proc_is_dead(int tid)
{
	struct proc_status status;

	return !proc_read_status(tid, &status) || status.state == 'Z' || status.state == 'X';
}

bool proc_is_kernel_worker(int tid)
{
	return stat_field(tid, STAT_FLAGS) & (PF_IO_WORKER | PF_USER_WORKER);
}

int proc_parent(int pid)
{
	return (int)stat_field(pid, STAT_PARENT);
}

GArray *proc_threads(int pid)
{
	GArray *tids = g_array_new(false, false, sizeof(int));
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		int tid = (int)strtol(name, NULL, 10);

		g_array_append_val(tids, tid);
	}
	return tids;
}

int proc_id_at_depth(int tid, int depth)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", tid);
	g_autofree char *text = NULL;
	int place = depth;
	int id = g_file_get_contents(path, &text, NULL, NULL)
			 ? listed_number(text, "\nNSpid:", &place)
			 : 0;

	return place == depth ? id : 0;
}

bool proc_shares_namespace(int tid, const char *kind)
{
	g_autofree char *their_link = g_strdup_printf("/proc/%d/ns/%s", tid, kind);
	g_autofree char *our_link = g_strconcat("/proc/self/ns/", kind, NULL);
	g_autofree char *theirs = g_file_read_link(their_link, NULL);
	g_autofree char *ours = g_file_read_link(our_link, NULL);

	return !g_strcmp0(theirs, ours);
}

char *proc_program(int tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/exe", tid);

	return g_file_read_link(path, NULL);
}

uint64_t proc_auxv(int tid, uint64_t type)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/auxv", tid);
	g_autofree char *bytes = NULL;
	uint64_t entry[2];
	gsize size = 0;

	g_file_get_contents(path, &bytes, &size, NULL);
	for (gsize at = 0; at + sizeof(entry) <= size; at += sizeof(entry)) {
		memcpy(entry, bytes + at, sizeof(entry));
		if (entry[0] == type)
			return entry[1];
	}
	return 0;
}

char *proc_thread_name(int tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/comm", tid);
	char *name = NULL;

	return g_file_get_contents(path, &name, NULL, NULL) ? g_strchomp(name) : NULL;
}

int proc_live_thread(int pid)
{
	g_autoptr(GArray) tids = proc_threads(pid);

	for (guint i = 0; i < tids->len; i++)
		if (!proc_is_dead(g_array_index(tids, int, i)) &&
		    !proc_is_kernel_worker(g_array_index(tids, int, i)))
			return g_array_index(tids, int, i);
	return 0;
}

char **proc_strings(int tid, const char *file)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, file);
	g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
	g_autofree char *bytes = NULL;
	gsize size = 0;

	g_file_get_contents(path, &bytes, &size, NULL);
	for (gsize at = 0; at < size; at += strlen(bytes + at) + 1)
		g_strv_builder_add(strings, bytes + at);
	return g_strv_builder_end(strings);
}

uint64_t proc_environment_start(int tid)
{
	return stat_field(tid, STAT_ENVIRONMENT);
}

int64_t proc_start_time(int tid)
{
	struct timespec uptime;

	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return time(NULL) - uptime.tv_sec +
	       (int64_t)stat_field(tid, STAT_START) / sysconf(_SC_CLK_TCK) - 2;
}

uint64_t proc_thread_cpu_ns(int tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/schedstat", tid, tid);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? strtoull(text, NULL, 10) : 0;
}

static bool read_clock(clockid_t clock, uint64_t *ns)
{
	struct timespec time;

	if (clock_gettime(clock, &time))
		return false;
	*ns = time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
	return true;
}

/* A process's clock ids differ only in their low bits, which say what each counts. */
bool proc_cpu_time(int pid, struct cpu_time *time)
{
	uint64_t ticked_ns, user_ns;
	clockid_t exact;

	if (clock_getcpuclockid(pid, &exact) || !read_clock(exact, &time->all_ns) ||
	    !read_clock((exact & ~CPU_CLOCK_KIND) | CPU_CLOCK_USER, &user_ns) ||
	    !read_clock(exact & ~CPU_CLOCK_KIND, &ticked_ns))
		return false;
	time->kernel_ns = ticked_ns ? (uint64_t)((double)time->all_ns *
						 (double)(ticked_ns - user_ns) / (double)ticked_ns)
				    : 0;
	return true;
}

uint64_t proc_pid_namespace(int tid, int depth)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/ns/pid", tid);
	struct proc_status status;
	struct stat file = { 0 };
	int fd = proc_read_status(tid, &status) ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	for (; fd >= 0 && depth < status.namespace_depth; depth++) {
		int parent = ioctl(fd, NS_GET_PARENT);

		close(fd);
		fd = parent;
	}
	if (fd >= 0) {
		fstat(fd, &file);
		close(fd);
	}
	return file.st_ino;
}

bool proc_read_call(int tid, struct proc_call *call)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/syscall", tid), *text = NULL;
	g_auto(GStrv) words =
		g_file_get_contents(path, &text, NULL, NULL) ? g_strsplit(text, " ", -1) : NULL;
	size_t count = G_N_ELEMENTS(call->args);

	if (!words || g_strv_length(words) != count + 3)
		return false;
	call->number = g_ascii_strtoll(words[0], NULL, 10);
	for (size_t i = 0; i < count; i++)
		call->args[i] = g_ascii_strtoull(words[i + 1], NULL, 16);
	call->sp = g_ascii_strtoull(words[count + 1], NULL, 16);
	call->pc = g_ascii_strtoull(words[count + 2], NULL, 16);
	return true;
}

bool proc_has_descriptor(int tid, const char *target)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd", tid);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *link = g_build_filename(path, name, NULL);
		g_autofree char *text = g_file_read_link(link, NULL);

		if (!g_strcmp0(text, target))
			return true;
	}
	return false;
}
