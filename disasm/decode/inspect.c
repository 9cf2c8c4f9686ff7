#include "disasm/decode/inspect.h"

#include "disasm/decode/inspector.h"

struct inspector *inspect_new(void)
{
	struct inspector *inspector = g_new0(struct inspector, 1);

	inspector->capstone = operands_open();
	return inspector;
}

void inspect_free(struct inspector *inspector)
{
	if (!inspector)
		return;
	operands_close(&inspector->capstone);
	g_free(inspector);
}

int inspect_version(void)
{
	return (int)cs_version(NULL, NULL);
}
