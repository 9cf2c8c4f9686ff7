#include "tracer/syscall/kinds.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include "tracer/syscall/sockets.h"
#include "tracer/syscall/structs.h"
#include "tracer/value/value_numbers.h"

enum {
	LONGEST_COPIED_PATH = 1024,
	MOST_WORDS = 32,
};

static uint64_t previous(const struct argument *argument)
{
	return argument->call->args[argument->index - 1];
}

static void put_int(const struct argument *argument)
{
	argument_put_number(argument->detail, NULL, (int32_t)argument->value);
}

static void put_uint(const struct argument *argument)
{
	argument_put_number(argument->detail, NULL, (uint32_t)argument->value);
}

static void put_long(const struct argument *argument)
{
	argument_put_number(argument->detail, NULL, (int64_t)argument->value);
}

static void put_size(const struct argument *argument)
{
	static const struct type size = { TYPE_UNSIGNED, sizeof(size_t), .alignment = 1 };

	value_numbers_put_integer(argument->detail, &size, argument->value, 8 * sizeof(size_t),
				  false);
}

static void put_pointer(const struct argument *argument)
{
	argument_put_address(argument->detail, NULL, argument->value);
}

static void put_hex(const struct argument *argument)
{
	(argument->value ? put_pointer : put_long)(argument);
}

static void put_mode(const struct argument *argument)
{
	detail_printf(argument->detail, TOKEN_WORD, "%#03o", (uint16_t)argument->value);
}

static bool creates(const struct syscall *call, unsigned index)
{
	uint64_t flags = call->args[index - 1];

	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
}

static void put_from(const struct argument *argument, const char *set)
{
	argument_put_constants(argument->detail, NULL, constants_find(set), argument->value);
}

static void put_constants(const struct argument *argument)
{
	argument_put_constants(argument->detail, NULL, argument->constants, argument->value);
}

static void put_signal(const struct argument *argument)
{
	constants_spell_signal(argument_begin_word(argument->detail, NULL), (int)argument->value);
	argument_end_word(argument->detail);
}

static void put_fd(const struct argument *argument)
{
	argument_put_fd(argument, NULL, (int)argument->value);
}

static void put_folder(const struct argument *argument)
{
	if ((int)argument->value == AT_FDCWD)
		detail_put(argument->detail, TOKEN_WORD, "AT_FDCWD");
	else
		put_fd(argument);
}

static void put_string(const struct argument *argument, uint64_t addr, size_t most)
{
	g_autofree char *text = g_malloc(most + 1);
	size_t count = argument_peek(argument, addr, text, most);

	text[count] = '\0';
	if (count)
		detail_put(argument->detail, strlen(text) < count ? TOKEN_STRING : TOKEN_CUT_STRING,
			   text);
	else
		argument_put_address(argument->detail, NULL, addr);
}

static void put_path(const struct argument *argument)
{
	put_string(argument, argument->value, LONGEST_COPIED_PATH);
}

static void put_text(const struct argument *argument)
{
	argument_put_string(argument, argument->value, UINT64_MAX);
}

/* Nothing is written if the size after it is 0. */
static void put_sized_text(const struct argument *argument)
{
	argument_put_string(argument, argument->value, argument_next(argument));
}

/* It need not end within the size that the last argument gives. */
static void put_bounded_text(const struct argument *argument)
{
	argument_put_string(argument, argument->value, argument->call->args[2]);
}

static void put_compared(const struct argument *argument)
{
	argument_put_bytes(argument, NULL, argument->value, argument->call->args[2]);
}

static void put_items(const struct argument *argument)
{
	const struct syscall *call = argument->call;

	argument_put_bytes(argument, NULL, argument->value,
			   call->args[1] *
				   (argument->is_output ? (uint64_t)call->result : call->args[2]));
}

static void put_character(const struct argument *argument)
{
	int32_t code = (int32_t)argument->value;

	if (code > 0 && code <= INT8_MAX)
		detail_printf(argument->detail, TOKEN_STRING, "%c", code);
	else
		put_int(argument);
}

static void put_double(const struct argument *argument)
{
	value_numbers_put_float(argument->detail, (uint64_t[2]){ argument->value }, sizeof(double));
}

static void put_float(const struct argument *argument)
{
	value_numbers_put_float(argument->detail, (uint64_t[2]){ argument->value }, sizeof(float));
}

static void put_buffer(const struct argument *argument)
{
	uint64_t size = argument_next(argument);

	argument_put_bytes(argument, NULL, argument->value,
			   argument->is_output ? MIN(size, (uint64_t)argument->call->result)
					       : size);
}

static void put_words(const struct argument *argument)
{
	uint64_t words[MOST_WORDS + 1];
	size_t count =
		argument_peek(argument, argument->value, words, sizeof(words)) / sizeof(*words);
	size_t at = 0;

	if (!count) {
		put_pointer(argument);
		return;
	}
	detail_put(argument->detail, TOKEN_LIST, "");
	for (; at + 1 < count && words[at]; at++)
		put_string(argument, words[at], argument->source->max_string + 1);
	detail_put(argument->detail, TOKEN_END, words[at] ? "..." : "");
}

static void put_fcntl(const struct argument *argument)
{
	int command = (int)previous(argument);

	if (command == F_SETFD || command == F_SETFL)
		put_from(argument, command == F_SETFD ? "FD" : "OPEN");
	else if (command == F_DUPFD || command == F_DUPFD_CLOEXEC || command == F_SETOWN ||
		 command == F_SETPIPE_SZ)
		put_int(argument);
	else
		put_hex(argument);
}

static bool is_fcntl_used(const struct syscall *call, unsigned index)
{
	int command = (int)call->args[index - 1];

	return command != F_GETFD && command != F_GETFL && command != F_GETOWN &&
	       command != F_GETPIPE_SZ && command != F_GET_SEALS;
}

static void put_protocol(const struct argument *argument)
{
	int family = (int)argument->call->args[0];

	if (family == AF_INET || family == AF_INET6)
		put_from(argument, "PROTOCOL");
	else
		put_int(argument);
}

static void put_option(const struct argument *argument)
{
	int level = (int)previous(argument);

	if (level == SOL_SOCKET || level == IPPROTO_TCP)
		put_from(argument, level == SOL_SOCKET ? "SOL_SOCKET" : "SOL_TCP");
	else
		put_int(argument);
}

static void put_futex(const struct argument *argument)
{
	put_from(argument, "FUTEX");
}

static bool futex_waits(const struct syscall *call, unsigned index G_GNUC_UNUSED)
{
	int operation = (int)call->args[1] & FUTEX_CMD_MASK;

	return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
	       operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2;
}

#define COPY(bytes) .size = (bytes)

static const struct kind kinds[] = {
	{ "int", .put = put_int },
	{ "uint", .put = put_uint },
	{ "long", .put = put_long },
	{ "size", .put = put_size },
	{ "ptr", .put = put_pointer },
	{ "hex", .put = put_hex },
	{ "mode", .put = put_mode },
	{ "newmode", put_mode, .is_used = creates },
	{ "constants", .put = put_constants },
	{ "signal", .put = put_signal },
	{ "fd", .put = put_fd },
	{ "at", .put = put_folder },
	{ "fcntl", put_fcntl, .is_used = is_fcntl_used },
	{ "protocol", .put = put_protocol },
	{ "option", .put = put_option },
	{ "futex", .put = put_futex },
	{ "timeout", structs_put_timespec, COPY(16), .is_used = futex_waits },
	{ "path", put_path, COPY(LONGEST_COPIED_PATH) },
	{ "buf", put_buffer, COPY(COPY_STRING) },
	{ "str", put_text, COPY(COPY_STRING) },
	{ "strz", put_sized_text, COPY(COPY_STRING) },
	{ "strn", put_bounded_text, COPY(COPY_STRING) },
	{ "format", put_text, COPY(LONGEST_COPIED_PATH) },
	{ "bufn", put_compared, COPY(COPY_STRING) },
	{ "items", put_items, COPY(COPY_STRING) },
	{ "char", .put = put_character },
	{ "double", .put = put_double },
	{ "float", .put = put_float },
	{ "longp", structs_put_long, COPY(sizeof(long)) },
	{ "dirent", structs_put_dirent, COPY(sizeof(struct dirent)) },
	{ "tm", structs_put_tm, COPY(6 * sizeof(int)) },
	{ "argv", put_words, COPY(COPY_BY_STOP) },
	{ "intp", structs_put_int, COPY(sizeof(int)) },
	{ "room", structs_put_int, COPY(sizeof(int)) },
	{ "pair", structs_put_pair, COPY(COPY_BY_STOP) },
	{ "timespec", structs_put_timespec, COPY(16) },
	{ "timeval", structs_put_timeval, COPY(16) },
	{ "stat", structs_put_stat, COPY(sizeof(struct stat)) },
	{ "statx", structs_put_statx, COPY(sizeof(struct statx)) },
	{ "rlimit", structs_put_rlimit, COPY(16) },
	{ "status", structs_put_status, COPY(sizeof(int)) },
	{ "clone", structs_put_clone, COPY(sizeof(uint64_t)) },
	{ "sigset", structs_put_sigset, COPY(sizeof(uint64_t)) },
	{ "sigaction", structs_put_sigaction, COPY(4 * sizeof(uint64_t)) },
	{ "pollfds", structs_put_pollfds, COPY(STRUCTS_MOST_ITEMS * sizeof(uint64_t)) },
	{ "fdset", structs_put_fdset, COPY(sizeof(fd_set)) },
	{ "event", structs_put_event, COPY(sizeof(struct epoll_event)) },
	{ "events", structs_put_events, COPY(STRUCTS_MOST_ITEMS * sizeof(struct epoll_event)) },
	{ "iov", sockets_put_vector, STRUCTS_MOST_ITEMS * sizeof(struct iovec),
	  .copy_more = sockets_copy_vector },
	{ "message", sockets_put_message, sizeof(struct msghdr),
	  .copy_more = sockets_copy_message },
	{ "address", sockets_put_address, COPY(sizeof(struct sockaddr_storage)) },
	{ "optval", sockets_put_option, COPY(sizeof(int)) },
};

const struct kind *kinds_find(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (g_str_equal(kinds[i].name, name))
			return &kinds[i];
	return NULL;
}
