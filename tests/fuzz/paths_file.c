/*
 * Takes bytes as the lines of a paths file. What reads well must print, and then read
 * back as the same paths. The two halves of the input are also compared with each other.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tracer/view/changes.h"
#include "tracer/view/profile.h"
#include "tracer/view/side.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static FILE *new_file(void)
{
	return fdopen(memfd_create("paths", 0), "r+");
}

static bool read_from_start(struct side *side, FILE *file)
{
	g_autoptr(GError) error = NULL;

	fseek(file, 0, SEEK_SET);
	bool is_read = side_read(side, file, &error);

	g_assert(is_read == !error);
	fclose(file);
	return is_read;
}

static bool read_bytes(struct side *side, const uint8_t *data, size_t size, bool is_framed)
{
	FILE *file = new_file();

	fputs(is_framed ? "# ctrace paths 1\n" : "", file);
	fwrite(data, 1, size, file);
	fputs(is_framed ? "\n# end lost=0\n" : "", file);
	return read_from_start(side, file);
}

static void check_round_trip(const struct side *side)
{
	FILE *file = new_file();
	struct output *output = output_new(dup(fileno(file)), true);
	struct side again;

	paths_print(output, side->contexts, &side->stats);
	output_close(output, NULL);
	bool is_read = read_from_start(&again, file);
	g_autoptr(GArray) changes = compare_contexts(side->contexts, again.contexts,
						     &(struct limits){ .time_percent = -1 });

	g_assert(is_read && !changes->len);
	contexts_free(again.contexts);
}

static void compare(const struct contexts *before, const struct contexts *after, uint8_t choices)
{
	struct limits limits = { .calls_percent = choices & 1 ? 50 : 0, .is_exact = choices & 2 };
	g_autoptr(GArray) changes = compare_contexts(before, after, &limits);
	struct output *output = output_new(open("/dev/null", O_WRONLY), true);

	changes_print(output, &(struct view_options){ .json = choices & 4 }, changes,
		      &(struct stats){ 0 });
	output_close(output, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct side sides[2];

	if (!size--)
		return 0;
	uint8_t choices = *data++;
	bool has_first = read_bytes(&sides[0], data, size / 2, choices & 8);
	bool has_second = read_bytes(&sides[1], data + size / 2, size - size / 2, true);

	if (has_second)
		check_round_trip(&sides[1]);
	if (has_first && has_second) {
		struct contexts *flat = compare_flatten(sides[1].contexts);

		compare(sides[0].contexts, choices & 16 ? flat : sides[1].contexts, choices);
		contexts_free(flat);
	}
	contexts_free(sides[0].contexts);
	contexts_free(sides[1].contexts);
	return 0;
}
