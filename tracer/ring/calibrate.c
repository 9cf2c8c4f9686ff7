#include "tracer/ring/calibrate.h"

#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "disasm/shared.h"
#include "disasm/stub/recorder.h"
#include "tracer/ring/directory.h"

enum {
	CALLS = 256,
	TRIES = 15,
	SLOTS = 128,
	COPY_SHARE = 32, /* a copy takes so long that fewer will do */
};

void calibrate_code_plain(uint64_t count, const void *recorder);
void calibrate_code_probed(uint64_t count, const void *recorder);

static uint64_t quickest(void (*run)(uint64_t, const void *), const void *recorder)
{
	uint64_t least_ns = UINT64_MAX;
	struct timespec start, end;

	for (int i = 0; i < TRIES; i++) {
		clock_gettime(CLOCK_MONOTONIC, &start);
		run(CALLS, recorder);
		clock_gettime(CLOCK_MONOTONIC, &end);
		least_ns = MIN(least_ns, (end.tv_sec - start.tv_sec) * UINT64_C(1000000000) +
						 end.tv_nsec - start.tv_nsec);
	}
	return least_ns;
}

uint32_t calibrate_probe_ns(uint32_t clock)
{
	struct ring_slot slots[SLOTS];
	struct ring_header ring = { .mask = sizeof(slots) - 1,
				    .data = (uintptr_t)slots,
				    .limit = UINT64_MAX };
	struct control control = { .mode = MODE_RING, .clock = clock };
	uint64_t control_addr = (uintptr_t)&control, plain_ns = 0, probed_ns = 0;
	char *code = mmap(NULL, recorder_layout.size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED)
		return 0;
	char *page = g_malloc0(DIRECTORY_SIZE);

	control.owner = (uintptr_t)page;
	memcpy(code, recorder_code, recorder_layout.size);
	memcpy(code, &control_addr, sizeof(control_addr));
	__builtin___clear_cache(code, code + recorder_layout.size);
	if (!mprotect(code, recorder_layout.size, PROT_READ | PROT_EXEC) &&
	    directory_bind_self(page, &ring)) {
		plain_ns = quickest(calibrate_code_plain, NULL);
		probed_ns = quickest(calibrate_code_probed, code + recorder_layout.entry);
		directory_bind_self(page, NULL);
	}
	munmap(code, recorder_layout.size);
	g_free(page);
	return MAX((probed_ns - MIN(plain_ns, probed_ns) + CALLS) / (2 * CALLS), 1);
}

static void copy_words(uint64_t count, const void *word)
{
	uint64_t copy;
	pid_t pid = getpid();

	for (uint64_t i = 0; i < count / COPY_SHARE; i++)
		process_vm_readv(pid, &(struct iovec){ &copy, sizeof(copy) }, 1,
				 &(struct iovec){ (void *)word, sizeof(copy) }, 1, 0);
}

uint32_t calibrate_copy_ns(void)
{
	return quickest(copy_words, &(uint64_t){ 0 }) * COPY_SHARE / CALLS;
}
