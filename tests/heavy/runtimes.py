"""Builds the programs of fixtures/managed, each of which gives the command that runs it."""
import contextlib
import json
import os
import re
import select
from pathlib import Path

from harness import CTRACE, FIXTURES, ROOT, TIMEOUT_S, Trace, must, start

SOURCES = FIXTURES / "managed"
DOTNET = Path(os.environ.get("DOTNET", ROOT / "build/dotnet/lib/dotnet/dotnet"))
FETCHED = Path(os.environ.get("RUNTIMES", ROOT / "build/runtimes"))
DOTNET_ENVIRONMENT = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
                      "DOTNET_CLI_TELEMETRY_OPTOUT": "1"}


def build_native(folder):
    must("gcc", "-O2", "-shared", "-fPIC", "-o", folder / "libnative.so", SOURCES / "native.c")
    return folder / "libnative.so"


def build_python(folder):
    return ["/usr/bin/python3", SOURCES / "app.py", build_native(folder)]


def build_jvm(folder):
    must("javac", "-d", folder, SOURCES / "App.java")
    return ["java", "-XX:-UsePerfData", "-cp", folder, "demo.App", build_native(folder)]


def build_dotnet(folder):
    [compiler] = DOTNET.parent.glob("sdk/*/Roslyn/bincore/csc.dll")
    [references] = DOTNET.parent.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*")
    must(DOTNET, compiler, "-nologo", "-optimize+", f"-out:{folder}/App.dll", SOURCES / "App.cs",
         *(f"-r:{library}" for library in references.glob("System.*.dll")),
         env={**os.environ, **DOTNET_ENVIRONMENT})
    framework = {"name": "Microsoft.NETCore.App", "version": "8.0.0"}
    (folder / "App.runtimeconfig.json").write_text(
        json.dumps({"runtimeOptions": {"framework": framework, "rollForward": "Major"}}))
    build_native(folder)
    return [DOTNET, folder / "App.dll"]


def with_peak(folder, *words, **options):
    """A trace, and the most memory that the tracer had while the program ran."""
    output, peak = folder / "peak.json", 0
    with start(CTRACE, "--json", "-o", output, *words, **options) as front:
        ended = os.pidfd_open(front.pid)
        while not select.select([ended], [], [], 0.05)[0]:
            for child in Path(f"/proc/{front.pid}/task/{front.pid}/children").read_text().split():
                with contextlib.suppress(OSError):
                    status = Path(f"/proc/{child}/status").read_text()
                    sizes = re.findall(r"^RssAnon:\s*(\d+)", status, re.MULTILINE)
                    if sizes and status.startswith("Name:\tctrace"):
                        peak = max(peak, int(sizes[0]) << 10)
        os.close(ended)
        assert front.wait(TIMEOUT_S) == 0 and peak, front.stderr.read()
    return Trace(output.read_text()), peak
