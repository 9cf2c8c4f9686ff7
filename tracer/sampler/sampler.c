#include "tracer/sampler/sampler.h"

#include <errno.h>
#include <glib.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tracer/sampler/perf_regs.h"

enum {
	/* Buffers are locked in memory, so a smaller one is tried when the limit refuses this. */
	ALL_STACK_BUFFERS = 8 << 20,
	LEAST_STACK_BUFFER = 512 << 10,
	PLAIN_BUFFER = 64 << 10,
};

struct buffer {
	int fd; /* -1 until the processor has an event */
	struct perf_event_mmap_page *page;
};

struct sampler {
	struct perf_event_attr attr;
	struct buffer *buffers;
	int count;
	int at; /* the buffer that is being read */
	GArray *fds;
	uint64_t lost;
	uint64_t record[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static struct sampler *new_for(const struct perf_event_attr *attr)
{
	struct sampler *sampler = g_new0(struct sampler, 1);

	sampler->attr = *attr;
	sampler->attr.type = PERF_TYPE_SOFTWARE;
	sampler->attr.size = sizeof(*attr);
	sampler->attr.exclude_hv = true;
	/* Nothing waits for a wake-up, so there should be few. */
	sampler->attr.watermark = true;
	sampler->attr.wakeup_watermark = ALL_STACK_BUFFERS;
	sampler->count = (int)sysconf(_SC_NPROCESSORS_CONF);
	sampler->buffers = g_new(struct buffer, sampler->count);
	for (int i = 0; i < sampler->count; i++)
		sampler->buffers[i] = (struct buffer){ .fd = -1 };
	sampler->fds = g_array_new(false, false, sizeof(int));
	/* The kernel's first event and the buffers take long, so idle events of our own get them.
	 */
	sampler->attr.disabled = true;
	sampler->attr.inherit = false;
	sampler_add(sampler, 0);
	sampler->attr.disabled = false;
	sampler->attr.inherit = true;
	return sampler;
}

struct sampler *sampler_new(unsigned hz, unsigned stack_size)
{
	return new_for(&(struct perf_event_attr){
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 1000000000 / hz,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER |
			       (stack_size ? PERF_SAMPLE_STACK_USER : 0),
		.sample_regs_user = perf_regs_mask,
		.sample_stack_user = stack_size,
	});
}

struct sampler *sampler_new_for_switches(void)
{
	return new_for(&(struct perf_event_attr){
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.exclude_kernel = true,
		.sample_id_all = true,
		.context_switch = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	});
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	for (int i = 0; i < sampler->count; i++) {
		struct perf_event_mmap_page *page = sampler->buffers[i].page;

		if (page)
			munmap(page, page->data_offset + page->data_size);
	}
	for (guint i = 0; i < sampler->fds->len; i++)
		close(g_array_index(sampler->fds, int, i));
	g_array_unref(sampler->fds);
	g_free(sampler->buffers);
	g_free(sampler);
}

static int open_event(struct sampler *sampler, int tid, int cpu)
{
	int fd = (int)syscall(SYS_perf_event_open, &sampler->attr, tid, cpu, -1,
			      PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0 || errno != EACCES || sampler->attr.exclude_kernel)
		return fd;
	sampler->attr.exclude_kernel = true;
	return open_event(sampler, tid, cpu);
}

static bool map_buffer(const struct sampler *sampler, struct buffer *buffer, int fd)
{
	size_t size = sampler->attr.sample_stack_user || sampler->attr.context_switch
			      ? MAX(ALL_STACK_BUFFERS >> g_bit_storage(sampler->count),
				    LEAST_STACK_BUFFER)
			      : PLAIN_BUFFER;

	for (; size >= PLAIN_BUFFER;
	     size = size > LEAST_STACK_BUFFER ? LEAST_STACK_BUFFER : size / 2) {
		void *page =
			mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (page != MAP_FAILED) {
			*buffer = (struct buffer){ fd, page };
			return true;
		}
	}
	return false;
}

bool sampler_add(struct sampler *sampler, int tid)
{
	for (int cpu = 0; cpu < sampler->count; cpu++) {
		struct buffer *buffer = &sampler->buffers[cpu];
		int fd = open_event(sampler, tid, cpu);

		if (fd < 0 && errno == ENODEV && cpu)
			continue; /* it is offline */
		if (fd < 0)
			return false;
		g_array_append_val(sampler->fds, fd);
		if (buffer->page ? ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd)
				 : !map_buffer(sampler, buffer, fd))
			return false;
	}
	return true;
}

/* Copies the buffer's next record, which may wrap around its end. Returns its type, or 0. */
static unsigned take_record(struct sampler *sampler, struct perf_event_mmap_page *page)
{
	if (!page || __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) == page->data_tail)
		return 0;
	const uint8_t *data = (const uint8_t *)page + page->data_offset;
	size_t at = page->data_tail % page->data_size;
	struct perf_event_header header = *(const struct perf_event_header *)(data + at);
	size_t first = MIN(header.size, page->data_size - at);

	memcpy(sampler->record, data + at, first);
	memcpy((uint8_t *)sampler->record + first, data, header.size - first);
	__atomic_store_n(&page->data_tail, page->data_tail + header.size, __ATOMIC_RELEASE);
	return header.type;
}

/* The words are the header, pid and tid, the ABI, the registers, and the stack between two sizes.
 */
static bool read_sample(const struct sampler *sampler, struct cpu_sample *sample)
{
	const uint64_t *word = sampler->record;
	unsigned misc = (uint16_t)(word[0] >> 32);

	if (word[2] != PERF_SAMPLE_REGS_ABI_64)
		return false;
	*sample = (struct cpu_sample){ (int)(word[1] >> 32), sampler->attr.sample_period,
				       .is_in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
						       PERF_RECORD_MISC_KERNEL };
	word += 3;
	for (int i = 0; i < __builtin_popcountll(perf_regs_mask); i++)
		sample->regs[perf_regs_number(i)] = *word++;
	if (sampler->attr.sample_stack_user && *word) {
		sample->stack = (const uint8_t *)(word + 1);
		sample->stack_size = word[1 + *word / sizeof(*word)];
	}
	return true;
}

static bool find_record(struct sampler *sampler, unsigned wanted)
{
	while (sampler->at < sampler->count) {
		unsigned type = take_record(sampler, sampler->buffers[sampler->at].page);

		if (type == wanted)
			return true;
		if (type == PERF_RECORD_LOST)
			sampler->lost += sampler->record[2];
		sampler->at += !type;
	}
	sampler->at = 0;
	return false;
}

bool sampler_next(struct sampler *sampler, struct cpu_sample *sample)
{
	while (find_record(sampler, PERF_RECORD_SAMPLE))
		if (read_sample(sampler, sample))
			return true;
	return false;
}

/* The words are the header, pid and tid, and the time. */
bool sampler_next_switch(struct sampler *sampler, struct cpu_switch *change)
{
	if (!find_record(sampler, PERF_RECORD_SWITCH))
		return false;
	unsigned misc = (uint16_t)(sampler->record[0] >> 32);

	*change = (struct cpu_switch){ sampler->record[2], (int)(sampler->record[1] >> 32),
				       !(misc & PERF_RECORD_MISC_SWITCH_OUT)	    ? CPU_RUNNING
				       : misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? CPU_RUNNABLE
										    : CPU_BLOCKED };
	return true;
}

uint64_t sampler_lost(const struct sampler *sampler)
{
	return sampler->lost;
}

bool sampler_sees_kernel(const struct sampler *sampler)
{
	return !sampler->attr.exclude_kernel;
}
