#include "tracer/syscall/structs.h"

#include <dirent.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

static GString *open_items(const struct argument *argument, enum token kind)
{
	detail_put(argument->detail, kind, "");
	return argument->detail;
}

static void close_items(GString *detail, bool has_more)
{
	detail_put(detail, TOKEN_END, has_more ? "..." : "");
}

void structs_put_int(const struct argument *argument)
{
	int number;

	if (!argument_read(argument, &number, sizeof(number)))
		return;
	argument_put_number(open_items(argument, TOKEN_LIST), NULL, number);
	close_items(argument->detail, false);
}

/* The thread is stopped for these, since nothing else tells which pipe it is. */
void structs_put_pair(const struct argument *argument)
{
	int fds[2];

	if (!argument_read(argument, fds, sizeof(fds)))
		return;
	open_items(argument, TOKEN_LIST);
	for (int i = 0; i < 2; i++) {
		if (argument->source->is_stopped)
			descriptors_read(argument->source->descriptors, fds[i]);
		argument_put_fd(argument, NULL, fds[i]);
	}
	close_items(argument->detail, false);
}

static void put_time(const struct argument *argument, const char *fraction)
{
	int64_t parts[2];

	if (!argument_read(argument, parts, sizeof(parts)))
		return;
	argument_put_number(open_items(argument, TOKEN_RECORD), "tv_sec", parts[0]);
	argument_put_number(argument->detail, fraction, parts[1]);
	close_items(argument->detail, false);
}

void structs_put_timespec(const struct argument *argument)
{
	put_time(argument, "tv_nsec");
}

void structs_put_timeval(const struct argument *argument)
{
	put_time(argument, "tv_usec");
}

static void put_file(const struct argument *argument, const char *mode_key, uint32_t mode,
		     const char *size_key, int64_t size)
{
	GString *detail = argument_begin_word(open_items(argument, TOKEN_RECORD), mode_key);

	constants_spell(detail, constants_find("FILE"), mode & ~ACCESSPERMS);
	g_string_append_printf(detail, "|%#03o", mode & ACCESSPERMS);
	argument_end_word(detail);
	argument_put_number(detail, size_key, size);
	/* The rest is never shown, so it does not count as cut. */
	close_items(detail, false);
}

void structs_put_stat(const struct argument *argument)
{
	struct stat file;

	if (argument_read(argument, &file, sizeof(file)))
		put_file(argument, "st_mode", file.st_mode, "st_size", file.st_size);
}

void structs_put_statx(const struct argument *argument)
{
	struct statx file;

	if (argument_read(argument, &file, sizeof(file)))
		put_file(argument, "stx_mode", file.stx_mode, "stx_size", (int64_t)file.stx_size);
}

void structs_put_rlimit(const struct argument *argument)
{
	static const char *const keys[] = { "rlim_cur", "rlim_max" };
	uint64_t limits[2];

	if (!argument_read(argument, limits, sizeof(limits)))
		return;
	GString *detail = open_items(argument, TOKEN_RECORD);

	for (int i = 0; i < 2; i++) {
		detail_put(detail, TOKEN_KEY, keys[i]);
		if (limits[i] == RLIM64_INFINITY)
			detail_put(detail, TOKEN_WORD, "RLIM64_INFINITY");
		else
			argument_put_number(detail, NULL, (int64_t)limits[i]);
	}
	close_items(detail, false);
}

void structs_put_status(const struct argument *argument)
{
	GString *detail = argument->detail;
	int status;

	if (!argument->call->result)
		argument_put_address(detail, NULL, argument->value);
	if (!argument->call->result || !argument_read(argument, &status, sizeof(status)))
		return;
	argument_begin_word(open_items(argument, TOKEN_LIST), NULL);
	if (WIFEXITED(status)) {
		g_string_append_printf(detail, "{WIFEXITED(s) && WEXITSTATUS(s) == %d",
				       WEXITSTATUS(status));
	} else if (WIFSIGNALED(status)) {
		g_string_append(detail, "{WIFSIGNALED(s) && WTERMSIG(s) == ");
		constants_spell_signal(detail, WTERMSIG(status));
	} else if (WIFSTOPPED(status)) {
		g_string_append(detail, "{WIFSTOPPED(s) && WSTOPSIG(s) == ");
		constants_spell_signal(detail, WSTOPSIG(status));
	} else {
		g_string_append(detail, "{WIFCONTINUED(s)");
	}
	argument_end_word(g_string_append_c(detail, '}'));
	close_items(detail, false);
}

void structs_put_clone(const struct argument *argument)
{
	uint64_t flags;

	if (!argument_read(argument, &flags, sizeof(flags)))
		return;
	argument_put_constants(open_items(argument, TOKEN_RECORD), "flags", constants_find("CLONE"),
			       flags);
	close_items(argument->detail, false);
}

/* A set that holds most signals is shown by those that it lacks. */
static void put_signals(GString *detail, const char *key, uint64_t set)
{
	bool is_inverted = __builtin_popcountll(set) > 2 * __SIGRTMAX / 3;

	g_string_append(argument_begin_word(detail, key), is_inverted ? "~[" : "[");
	for (uint64_t left = is_inverted ? ~set : set; left; left &= left - 1) {
		size_t start = detail->len;

		constants_spell_signal(detail, __builtin_ctzll(left) + 1);
		g_string_erase(detail, (gssize)start, sizeof("SIG") - 1);
		g_string_append(detail, left & (left - 1) ? " " : "");
	}
	argument_end_word(g_string_append_c(detail, ']'));
}

void structs_put_sigset(const struct argument *argument)
{
	uint64_t set;

	if (argument_read(argument, &set, sizeof(set)))
		put_signals(argument->detail, NULL, set);
}

void structs_put_sigaction(const struct argument *argument)
{
	struct {
		uint64_t handler, flags, restorer, mask;
	} action;

	if (!argument_read(argument, &action, sizeof(action)))
		return;
	GString *detail = open_items(argument, TOKEN_RECORD);

	detail_put(detail, TOKEN_KEY, "sa_handler");
	if (action.handler <= (uint64_t)SIG_IGN)
		detail_put(detail, TOKEN_WORD, action.handler ? "SIG_IGN" : "SIG_DFL");
	else
		argument_put_address(detail, NULL, action.handler);
	put_signals(detail, "sa_mask", action.mask);
	argument_put_constants(detail, "sa_flags", constants_find("SIGACTION"), action.flags);
	close_items(detail, false);
}

void structs_put_pollfds(const struct argument *argument)
{
	uint32_t count = argument_next(argument), shown = MIN(count, STRUCTS_MOST_ITEMS);
	struct pollfd fds[STRUCTS_MOST_ITEMS];

	if (!argument_read(argument, fds, shown * sizeof(*fds)))
		return;
	GString *detail = open_items(argument, TOKEN_LIST);

	for (uint32_t i = 0; i < shown; i++) {
		open_items(argument, TOKEN_RECORD);
		argument_put_fd(argument, "fd", fds[i].fd);
		argument_put_constants(detail, "events", constants_find("POLL"),
				       (uint16_t)fds[i].events);
		if (argument->is_output && fds[i].revents)
			argument_put_constants(detail, "revents", constants_find("POLL"),
					       (uint16_t)fds[i].revents);
		close_items(detail, false);
	}
	close_items(detail, shown < count);
}

void structs_put_fdset(const struct argument *argument)
{
	int count = CLAMP((int)argument->call->args[0], 0, FD_SETSIZE);
	unsigned shown = 0;
	fd_set set;

	if (!argument_read(argument, &set, (count + NFDBITS - 1) / NFDBITS * sizeof(fd_mask) ?: 1))
		return;
	open_items(argument, TOKEN_LIST);
	for (int fd = 0; fd < count; fd++)
		if (FD_ISSET(fd, &set) && shown++ < STRUCTS_MOST_ITEMS)
			argument_put_fd(argument, NULL, fd);
	close_items(argument->detail, shown > STRUCTS_MOST_ITEMS);
}

static void put_event(const struct argument *argument, const struct epoll_event *event)
{
	GString *detail = open_items(argument, TOKEN_RECORD);

	argument_put_constants(detail, "events", constants_find("EPOLL"), event->events);
	detail_put(detail, TOKEN_KEY, "data");
	detail_printf(detail, TOKEN_WORD, "%#" PRIx64, (uint64_t)event->data.u64);
	close_items(detail, false);
}

void structs_put_event(const struct argument *argument)
{
	struct epoll_event event;

	if (argument_read(argument, &event, sizeof(event)))
		put_event(argument, &event);
}

void structs_put_events(const struct argument *argument)
{
	uint64_t count = argument->call->result, shown = MIN(count, STRUCTS_MOST_ITEMS);
	struct epoll_event events[STRUCTS_MOST_ITEMS];

	if (!argument_read(argument, events, shown * sizeof(*events)))
		return;
	open_items(argument, TOKEN_LIST);
	for (uint64_t i = 0; i < shown; i++)
		put_event(argument, &events[i]);
	close_items(argument->detail, shown < count);
}

void structs_put_long(const struct argument *argument)
{
	int64_t number;

	if (!argument_read(argument, &number, sizeof(number)))
		return;
	argument_put_number(open_items(argument, TOKEN_LIST), NULL, number);
	close_items(argument->detail, false);
}

void structs_put_dirent(const struct argument *argument)
{
	int64_t inode;

	if (!argument_read(argument, &inode, sizeof(inode)))
		return;
	argument_put_number(open_items(argument, TOKEN_RECORD), "d_ino", inode);
	detail_put(argument->detail, TOKEN_KEY, "d_name");
	argument_put_string(argument, argument->value + offsetof(struct dirent, d_name),
			    NAME_MAX + 1);
	close_items(argument->detail, false);
}

void structs_put_tm(const struct argument *argument)
{
	static const char *const keys[] = { "tm_sec",  "tm_min", "tm_hour",
					    "tm_mday", "tm_mon", "tm_year" };
	int parts[G_N_ELEMENTS(keys)];

	if (!argument_read(argument, parts, sizeof(parts)))
		return;
	open_items(argument, TOKEN_RECORD);
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		argument_put_number(argument->detail, keys[i], parts[i]);
	close_items(argument->detail, false);
}
