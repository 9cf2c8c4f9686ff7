#include "tracer/view/explore/server.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/random.h>

#include "tracer/base/error.h"
#include "tracer/view/explore/page.h"

enum {
	HTTP_FORBIDDEN = 403,
	MOST_HEADERS = 16 << 10, /* bytes */
	WIDEST = 8192,
};

struct server {
	struct explorer *explorer;
	char *folder; /* the token, between slashes */
};

/* A page from elsewhere could have its own name lead here. Any port will do, as through a tunnel.
 */
static bool is_addressed_here(struct evhttp_request *request)
{
	const char *host = evhttp_request_get_host(request);

	return !g_strcmp0(host, "127.0.0.1") || !g_strcmp0(host, "localhost");
}

/* In a time that does not depend on how much of it is right. */
static bool has_token(const struct server *server, const char *path)
{
	size_t len = strlen(server->folder);
	unsigned difference = 0;

	if (!path || strlen(path) < len)
		return false;
	for (size_t i = 0; i < len; i++)
		difference |= path[i] ^ server->folder[i];
	return !difference;
}

static bool read_number(const struct evkeyvalq *query, const char *key, uint64_t most,
			uint64_t *number)
{
	return g_ascii_string_to_unsigned(evhttp_find_header(query, key) ?: "", 10, 0, most, number,
					  NULL);
}

static int answer(const struct server *server, const char *name, const char *query_text,
		  GString *text)
{
	struct range_of_time range = { 0 };
	struct evkeyvalq query;
	uint64_t width = 0;

	evhttp_parse_query_str(query_text ?: "", &query);
	bool has_range = read_number(&query, "from", INT64_MAX, &range.from_ns) &&
			 read_number(&query, "to", INT64_MAX, &range.to_ns) &&
			 range.from_ns <= range.to_ns;

	read_number(&query, "width", WIDEST, &width);
	evhttp_clear_headers(&query);
	if (!*name)
		page_append(text, NULL);
	else if (g_str_equal(name, "meta"))
		explorer_meta(server->explorer, text);
	else if (!g_str_equal(name, "timeline") && !g_str_equal(name, "figures"))
		return HTTP_NOTFOUND;
	else if (has_range && g_str_equal(name, "figures"))
		explorer_figures(server->explorer, range, text);
	else if (has_range && width)
		explorer_timeline(server->explorer, range, width, text);
	return text->len ? HTTP_OK : HTTP_BADREQUEST;
}

static void on_request(struct evhttp_request *request, void *context)
{
	const struct server *server = context;
	const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	const char *path = evhttp_uri_get_path(uri);
	g_autoptr(GString) text = g_string_new(NULL);
	int status = is_addressed_here(request) && has_token(server, path)
			     ? answer(server, path + strlen(server->folder),
				      evhttp_uri_get_query(uri), text)
			     : HTTP_FORBIDDEN;

	if (status != HTTP_OK)
		return evhttp_send_error(request, status, NULL);
	evhttp_add_header(headers, "Content-Type",
			  *text->str == '<' ? "text/html; charset=utf-8" : "application/json");
	evhttp_add_header(headers, "Cache-Control", "no-store");
	evhttp_add_header(headers, "Content-Security-Policy", "frame-ancestors 'none'");
	evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
	evbuffer_add(evhttp_request_get_output_buffer(request), text->str, text->len);
	evhttp_send_reply(request, status, NULL, NULL);
}

static void on_signal(evutil_socket_t number G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *base)
{
	event_base_loopbreak(base);
}

static void serve(struct server *server, struct event_base *base, struct evconnlistener *listener)
{
	struct sockaddr_in address = { 0 };
	struct evhttp *http = evhttp_new(base);
	struct event *signals[] = { evsignal_new(base, SIGINT, on_signal, base),
				    evsignal_new(base, SIGTERM, on_signal, base) };

	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		event_add(signals[i], NULL);
	evhttp_bind_listener(http, listener);
	evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
	evhttp_set_max_headers_size(http, MOST_HEADERS);
	evhttp_set_max_body_size(http, 0);
	evhttp_set_gencb(http, on_request, server);
	getsockname(evconnlistener_get_fd(listener), &address, &(socklen_t){ sizeof(address) });
	printf("http://127.0.0.1:%u%s\n", ntohs(address.sin_port), server->folder);
	fflush(stdout);
	event_base_dispatch(base);
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		event_free(signals[i]);
	evhttp_free(http);
}

bool server_run(struct explorer *explorer, unsigned port, GError **error)
{
	struct sockaddr_in address = { AF_INET, htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	uint64_t random[2];

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return error_set_errno(error, "cannot make a token");
	g_autofree char *folder = g_strdup_printf(
		"/%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x/", random[0], random[1]);
	struct event_base *base = event_base_new();
	struct evconnlistener *listener =
		evconnlistener_new_bind(base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_REUSEABLE,
					-1, (struct sockaddr *)&address, sizeof(address));

	if (listener)
		serve(&(struct server){ explorer, folder }, base, listener);
	else
		error_set_errno(error, "cannot listen on port %u", port);
	event_base_free(base);
	return listener;
}
