/*
 * Takes bytes as the lines of a paths file. What reads well must print, and then read
 * back as the same paths. The two halves of the input are also compared with each other.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tracer/view/diff/changes.h"
#include "tracer/view/diff/diff_input.h"
#include "tracer/view/diff/findings.h"
#include "tracer/view/paths/paths.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static FILE *new_file(void)
{
	return fdopen(memfd_create("paths", 0), "r+");
}

static bool read_from_start(struct diff_input *input, FILE *file)
{
	g_autoptr(GError) error = NULL;

	fseek(file, 0, SEEK_SET);
	bool is_read = diff_input_read(input, file, NULL, &error);

	g_assert(is_read == !error);
	fclose(file);
	return is_read;
}

static bool read_bytes(struct diff_input *input, const uint8_t *data, size_t size, bool is_framed)
{
	FILE *file = new_file();

	fputs(is_framed ? "# ctrace paths 2\n" : "", file);
	fwrite(data, 1, size, file);
	fputs(is_framed ? "\n# end lost=0 counted=syscalls,allocations,loops whole=1\n" : "", file);
	return read_from_start(input, file);
}

static void check_round_trip(const struct diff_input *input)
{
	FILE *file = new_file();
	struct output *output = output_new(dup(fileno(file)), true);
	struct diff_input again;

	paths_print(output, &input->work);
	output_close(output, NULL);
	bool is_read = read_from_start(&again, file);
	g_autoptr(GArray) changes = compare_paths(input->work.paths, again.work.paths,
						  &(struct limits){ .time_percent = -1 });

	g_assert(is_read && !changes->len);
	diff_input_clear(&again);
}

static char *copy(const char *name)
{
	return g_strdup(name);
}

static struct diff_form open_form(uint8_t flags)
{
	return (struct diff_form){ output_new(open("/dev/null", O_WRONLY), true),
				   { .json = flags & 4 },
				   flags & 32,
				   copy };
}

static void compare(const struct call_paths *before, const struct call_paths *after, uint8_t flags)
{
	struct limits limits = { .calls_percent = flags & 1 ? 50 : -1, .is_exact = flags & 2 };
	g_autoptr(GArray) changes = compare_paths(before, after, &limits);
	struct diff_form form = open_form(flags);

	changes_print(&form, changes, &(struct stats){ 0 });
	output_close(form.output, NULL);
}

static void compare_work(const struct work *before, const struct work *after, uint8_t flags)
{
	struct diff_form form = open_form(flags);
	struct verdict verdict;
	int faulty;

	if (verdict_reach(&verdict, (const struct work *[]){ before, after }, &(struct limits){ 0 },
			  &faulty, NULL))
		g_assert(!findings_print(&form, &verdict, after) || before != after);
	verdict_clear(&verdict);
	output_close(form.output, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct diff_input inputs[2];

	if (!size--)
		return 0;
	uint8_t flags = *data++;
	bool has_first = read_bytes(&inputs[0], data, size / 2, flags & 8);
	bool has_second = read_bytes(&inputs[1], data + size / 2, size - size / 2, true);

	if (has_second)
		check_round_trip(&inputs[1]);
	if (has_first && has_second) {
		struct call_paths *flat = compare_flatten(inputs[1].work.paths);

		compare(inputs[0].work.paths, flags & 16 ? flat : inputs[1].work.paths, flags);
		compare_work(&inputs[0].work, &inputs[1].work, flags);
		compare_work(&inputs[1].work, &inputs[1].work, flags);
		call_paths_free(flat);
	}
	diff_input_clear(&inputs[0]);
	diff_input_clear(&inputs[1]);
	return 0;
}
