#include "tracer/engine/engine.h"

const struct engine *const engine_table[] = { &engine_jvm, &engine_python, &engine_dotnet, NULL };
