#include "tracer/view/watch/display.h"

#include <curses.h>
#include <locale.h>

#include "tracer/view/text/format.h"

#define SORT_KEYS "stc59m" /* in the order of enum sort_key */
#define HELP "q quit  s t c 5 9 m sort  / filter  Enter callers  a add probes  d drop probes"

enum {
	CONTROL_C = 3,
	ESCAPE = 27,
	DELETE = 127,
	ESCAPE_MS = 25,
	WIDTH = 9,
	LINES_AROUND = 3,
};

struct display {
	const struct view_options *options;
	FILE *terminal;
	SCREEN *screen;
	GArray *rows;
	GArray *edges;
	GPtrArray *listed; /* the rows or edges on the screen */
	enum sort_key sort;
	const struct function *chosen;
	const struct function *opened; /* whose callers and callees are shown, or NULL */
	GString *filter;
	GString *typed;
	int prompt; /* the key that began it, or 0 */
	char *message;
};

static double figure_of(const struct watched_row *row, enum sort_key key)
{
	const double figures[] = { row->self_ns,	row->total_ns,	     row->calls,
				   (double)row->p50_ns, (double)row->p99_ns, (double)row->max_ns };

	return figures[MIN(key, SORT_MAX)];
}

static bool is_caller(const struct display *display, const struct watched_row *row)
{
	return display->opened && row->function == display->opened &&
	       row->caller != display->opened;
}

static const struct function *function_of(const struct display *display,
					  const struct watched_row *row)
{
	return is_caller(display, row) ? row->caller : row->function;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct display *display = context;
	const struct watched_row *a = *(void *const *)left, *b = *(void *const *)right;
	enum sort_key key = display->opened ? SORT_TOTAL : display->sort;

	return is_caller(display, b) - is_caller(display, a)
		       ?: (figure_of(a, key) < figure_of(b, key)) -
				  (figure_of(a, key) > figure_of(b, key));
}

static void list_rows(struct display *display)
{
	const GArray *all = display->opened ? display->edges : display->rows;

	g_ptr_array_set_size(display->listed, 0);
	for (guint i = 0; all && i < all->len; i++) {
		struct watched_row *row = &g_array_index(all, struct watched_row, i);

		if (display->opened
			    ? row->caller && (row->caller == display->opened ||
					      row->function == display->opened)
			    : strcasestr(row->function->name, display->filter->str) ||
				      strcasestr(row->function->module, display->filter->str))
			g_ptr_array_add(display->listed, row);
	}
	g_ptr_array_sort_with_data(display->listed, compare_rows, display);
}

static guint find_chosen(const struct display *display)
{
	for (guint i = 0; i < display->listed->len; i++)
		if (function_of(display, display->listed->pdata[i]) == display->chosen)
			return i;
	return 0;
}

static void put_line(int y, const char *text, attr_t style)
{
	g_autoptr(GString) line = g_string_new(NULL);

	format_printable(line, text);
	format_spaces(line, COLS - format_width(line->str));
	attrset(style);
	mvaddnstr(
		y, 0, line->str,
		(int)(g_utf8_offset_to_pointer(line->str, MIN(COLS, g_utf8_strlen(line->str, -1))) -
		      line->str));
}

static void put_row(const struct display *display, int y, const struct watched_row *row,
		    bool is_chosen)
{
	const uint64_t times[] = { row->p50_ns, row->p99_ns, row->max_ns };
	g_autoptr(GString) line = g_string_new(NULL);

	if (display->opened)
		g_string_printf(line, "%7s", "");
	else
		g_string_printf(line, "%7.1f", row->self_ns / 1e7);
	g_string_append_printf(line, "%8.1f%12.*f", row->total_ns / 1e7, row->calls < 10,
			       row->calls);
	for (size_t i = 0; i < G_N_ELEMENTS(times) && !display->opened; i++)
		format_duration(line, times[i], WIDTH);
	if (display->opened)
		g_string_append(line, is_caller(display, row) ? "  <-" : "  ->");
	g_string_append_printf(line, "  %s [%s]", function_of(display, row)->name,
			       function_of(display, row)->module);
	put_line(y, line->str, is_chosen ? A_REVERSE : A_NORMAL);
}

static void draw(struct display *display)
{
	static const char *const sorts[] = { "self", "total", "calls", "p50", "p99", "max" };
	g_autoptr(GString) text = g_string_new("ctrace  ");
	guint room = MAX(LINES - LINES_AROUND, 1);

	list_rows(display);
	guint chosen = find_chosen(display), first = chosen - MIN(chosen, room - 1);

	if (display->opened)
		g_string_append_printf(text, "callers and callees of %s", display->opened->name);
	else
		g_string_append_printf(text, "%u functions called, by %s%s%s", display->listed->len,
				       sorts[MIN(display->sort, SORT_MAX)],
				       display->filter->len ? ", with " : "", display->filter->str);
	erase();
	put_line(0, text->str, A_BOLD);
	put_line(1,
		 display->opened
			 ? "         total%     calls/s      function"
			 : "  self%  total%     calls/s      p50      p99      max  function",
		 A_UNDERLINE);
	for (guint i = first; i < MIN(display->listed->len, first + room); i++)
		put_row(display, (int)(2 + i - first), display->listed->pdata[i], i == chosen);
	g_string_printf(text, "%s: %s_",
			display->prompt == '/'	 ? "filter"
			: display->prompt == 'a' ? "add the probes of"
						 : "drop the probes of",
			display->typed->str);
	put_line(LINES - 1, display->prompt ? text->str : display->message ?: HELP, A_BOLD);
	refresh();
}

static void type(struct display *display, int key)
{
	GString *typed = display->typed;

	if (key == KEY_BACKSPACE || key == DELETE || key == '\b')
		g_string_truncate(typed, typed->len - !!typed->len);
	else if (key >= ' ' && key <= UINT8_MAX)
		g_string_append_c(typed, (char)key);
	if (display->prompt == '/')
		g_string_assign(display->filter, key == ESCAPE ? "" : typed->str);
	else if (key == '\n' && typed->len)
		display->message = display->options->change_probes(
			display->options->context, typed->str, display->prompt == 'a');
	if (key == '\n' || key == ESCAPE)
		display->prompt = 0;
}

static void press(struct display *display, int key)
{
	guint count = display->listed->len, at = find_chosen(display);
	const struct function *chosen =
		count ? function_of(display, display->listed->pdata[at]) : NULL;

	if (key > 0 && key <= INT8_MAX && strchr(SORT_KEYS, key))
		display->sort = strchr(SORT_KEYS, key) - SORT_KEYS;
	if (count && (key == KEY_DOWN || key == 'j' || key == KEY_UP || key == 'k')) {
		at = key == KEY_DOWN || key == 'j' ? MIN(at + 1, count - 1) : at - !!at;
		display->chosen = function_of(display, display->listed->pdata[at]);
	}
	if (key == '\n' || key == ESCAPE)
		display->opened = key == '\n' ? chosen : NULL;
	if (key == '/' || key == 'a' || key == 'd') {
		display->prompt = key;
		g_string_assign(display->typed,
				key == 'd' && chosen ? chosen->full_name ?: chosen->name : "");
	}
}

bool display_take_keys(struct display *display)
{
	for (int key; (key = getch()) != ERR; draw(display)) {
		if (key == CONTROL_C || (key == 'q' && !display->prompt))
			return false;
		g_clear_pointer(&display->message, g_free);
		(display->prompt ? type : press)(display, key);
	}
	return true;
}

void display_show(struct display *display, GArray *rows, GArray *edges)
{
	g_clear_pointer(&display->rows, g_array_unref);
	g_clear_pointer(&display->edges, g_array_unref);
	display->rows = rows;
	display->edges = edges;
	/* A warning may have been printed over it. */
	redrawwin(stdscr);
	draw(display);
}

struct display *display_open(const struct view_options *options)
{
	FILE *terminal = fopen("/dev/tty", "r+e");

	setlocale(LC_CTYPE, "");
	SCREEN *screen = terminal ? newterm(NULL, terminal, terminal) : NULL;

	if (terminal && !screen)
		fclose(terminal);
	if (!screen)
		return NULL;
	struct display display = { options,
				   terminal,
				   screen,
				   .listed = g_ptr_array_new(),
				   .sort = options->sort,
				   .filter = g_string_new(NULL),
				   .typed = g_string_new(NULL) };

	raw();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_MS);
	draw(&display);
	return g_memdup2(&display, sizeof(display));
}

void display_close(struct display *display)
{
	endwin();
	delscreen(display->screen);
	fclose(display->terminal);
	g_clear_pointer(&display->rows, g_array_unref);
	g_clear_pointer(&display->edges, g_array_unref);
	g_ptr_array_unref(display->listed);
	g_string_free(display->filter, true);
	g_string_free(display->typed, true);
	g_free(display->message);
	g_free(display);
}
