#include "tracer/syscall/sockets.h"

#include <arpa/inet.h>
#include <sys/un.h>

#include "tracer/syscall/structs.h"

enum {
	COPIED_PARTS = 4 /* each costs a system call, even if the vector is shorter */
};

struct address {
	int family;
	unsigned port;
	char text[sizeof(((struct sockaddr_un *)NULL)->sun_path) + 1];
};

/* That of an output lies behind a pointer, and may be more than there was room for. */
static uint32_t size_of(const struct argument *argument)
{
	uint32_t size = 0;

	if (!argument->is_output)
		return argument_next(argument);
	argument_peek(argument, argument_next(argument), &size, sizeof(size));
	return size <= argument->call->room ? size : 0;
}

static bool read_address(const struct argument *argument, struct address *address)
{
	union {
		struct sockaddr_storage any;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
		struct sockaddr_un un;
	} raw = { 0 };
	size_t size = MIN(size_of(argument), sizeof(raw));

	if (size < sizeof(sa_family_t) ||
	    argument_peek(argument, argument->value, &raw, size) < size)
		return false;
	*address = (struct address){ raw.any.ss_family, .port = ntohs(raw.in.sin_port) };
	if (address->family == AF_INET)
		inet_ntop(AF_INET, &raw.in.sin_addr, address->text, sizeof(address->text));
	else if (address->family == AF_INET6)
		inet_ntop(AF_INET6, &raw.in6.sin6_addr, address->text, sizeof(address->text));
	else if (address->family == AF_UNIX)
		memcpy(address->text, raw.un.sun_path, sizeof(raw.un.sun_path));
	if (address->family == AF_UNIX && !*address->text && size > sizeof(sa_family_t))
		*address->text = '@';
	return true;
}

char *sockets_name_address(const struct argument *argument)
{
	struct address address;

	if (!read_address(argument, &address) || !*address.text ||
	    (address.family != AF_UNIX && !address.port))
		return NULL;
	if (address.family == AF_UNIX)
		return g_strdup(address.text);
	return g_strdup_printf(address.family == AF_INET ? "%s:%u" : "[%s]:%u", address.text,
			       address.port);
}

void sockets_put_address(const struct argument *argument)
{
	GString *detail = argument->detail;
	struct address address;

	if (!read_address(argument, &address)) {
		argument_put_address(detail, NULL, argument->value);
		return;
	}
	bool is_old = address.family == AF_INET;

	detail_put(detail, TOKEN_RECORD, "");
	argument_put_constants(detail, "sa_family", constants_find("FAMILY"), address.family);
	if (is_old || address.family == AF_INET6)
		argument_put_number(detail, is_old ? "sin_port" : "sin6_port", address.port);
	if (*address.text) {
		detail_put(detail, TOKEN_KEY,
			   is_old		       ? "sin_addr"
			   : address.family == AF_UNIX ? "sun_path"
						       : "sin6_addr");
		detail_put(detail, TOKEN_STRING, address.text);
	}
	detail_put(detail, TOKEN_END, "");
}

void sockets_put_option(const struct argument *argument)
{
	if (size_of(argument) == sizeof(int))
		structs_put_int(argument);
	else
		argument_put_address(argument->detail, NULL, argument->value);
}

static void put_vector(const struct argument *argument, uint64_t addr, uint64_t count)
{
	uint64_t shown = MIN(count, COPIED_PARTS);
	uint64_t left = argument->is_output ? (uint64_t)argument->call->result : UINT64_MAX;
	struct iovec parts[COPIED_PARTS];
	GString *detail = argument->detail;

	if (argument_peek(argument, addr, parts, shown * sizeof(*parts)) < shown * sizeof(*parts)) {
		argument_put_address(detail, NULL, addr);
		return;
	}
	detail_put(detail, TOKEN_LIST, "");
	for (uint64_t i = 0; i < shown; i++) {
		uint64_t size = MIN(left, parts[i].iov_len);

		detail_put(detail, TOKEN_RECORD, "");
		argument_put_bytes(argument, "iov_base", (uint64_t)parts[i].iov_base, size);
		argument_put_number(detail, "iov_len", (int64_t)parts[i].iov_len);
		detail_put(detail, TOKEN_END, "");
		left -= size;
	}
	detail_put(detail, TOKEN_END, shown < count ? "..." : "");
}

void sockets_put_vector(const struct argument *argument)
{
	put_vector(argument, argument->value, (uint32_t)argument_next(argument));
}

void sockets_put_message(const struct argument *argument)
{
	struct msghdr message;

	if (!argument_read(argument, &message, sizeof(message)))
		return;
	detail_put(argument->detail, TOKEN_RECORD, "");
	argument_put_address(argument->detail, "msg_name", (uint64_t)message.msg_name);
	detail_put(argument->detail, TOKEN_KEY, "msg_iov");
	put_vector(argument, (uint64_t)message.msg_iov, message.msg_iovlen);
	argument_put_number(argument->detail, "msg_controllen", (int64_t)message.msg_controllen);
	detail_put(argument->detail, TOKEN_END, "");
}

void sockets_copy_vector(GArray *recipe, struct origin from, uint32_t max_string)
{
	for (size_t i = 0; i < COPIED_PARTS; i++)
		recipe_copy(recipe, recipe_within(from, i * sizeof(struct iovec)), 0, max_string);
}

void sockets_copy_message(GArray *recipe, struct origin from, uint32_t max_string)
{
	struct origin vector = recipe_within(from, offsetof(struct msghdr, msg_iov));

	recipe_copy(recipe, vector, 0, COPIED_PARTS * sizeof(struct iovec));
	sockets_copy_vector(recipe, vector, max_string);
}
