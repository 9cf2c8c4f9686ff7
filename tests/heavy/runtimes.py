"""Builds the programs of fixtures/managed, each of which gives the command that runs it."""
import json
import os
from pathlib import Path

from harness import FIXTURES, ROOT, must

SOURCES = FIXTURES / "managed"
DOTNET = Path(os.environ.get("DOTNET", ROOT / "build/dotnet/lib/dotnet/dotnet"))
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
