#include "tracer/probe/lifeline.h"

#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void lifeline_start(struct lifeline *lifeline)
{
	lifeline->head = (struct robust_list_head){ .list.next = &lifeline->head.list,
						    .futex_offset = getpagesize() };
	syscall(SYS_set_robust_list, &lifeline->head, sizeof(lifeline->head));
}

void lifeline_stop(void)
{
	syscall(SYS_set_robust_list, NULL, sizeof(struct robust_list_head));
}

void *lifeline_map(struct lifeline *lifeline, int fd, size_t size)
{
	size_t page = getpagesize();
	char *base =
		mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (base == MAP_FAILED)
		return NULL;
	uint32_t *shared =
		mmap(base + page, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0);
	struct robust_list *node = (struct robust_list *)base;

	if (shared == MAP_FAILED) {
		munmap(base, page + size);
		return NULL;
	}
	*shared = gettid();
	node->next = lifeline->head.list.next;
	__atomic_store_n(&lifeline->head.list.next, node, __ATOMIC_RELEASE);
	return shared;
}

void lifeline_unmap(struct lifeline *lifeline, void *shared, size_t size)
{
	size_t page = getpagesize();
	struct robust_list *node = (struct robust_list *)((char *)shared - page);
	struct robust_list *before = &lifeline->head.list;

	*(uint32_t *)shared = FUTEX_OWNER_DIED;
	while (before->next != node)
		before = before->next;
	before->next = node->next;
	munmap(node, page + size);
}
