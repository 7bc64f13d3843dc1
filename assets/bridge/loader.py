"""Builds the bridge's package from the first line of stdin, and has its last module serve requests."""

import json
import sys
import types

PACKAGE = "steward_bridge"


def main() -> None:
    # The working directory must not shadow Hermes's packages.
    sys.path[:] = [entry for entry in sys.path if entry]
    package = sys.modules[PACKAGE] = types.ModuleType(PACKAGE)
    package.__path__ = []
    # Each module comes after those that it imports.
    modules = json.loads(sys.stdin.buffer.readline())
    for name, source in modules:
        module = sys.modules[f"{PACKAGE}.{name}"] = types.ModuleType(f"{PACKAGE}.{name}")
        module.__package__ = PACKAGE
        setattr(package, name, module)
        exec(compile(source, f"<steward>/{name}.py", "exec"), module.__dict__)  # noqa: S102 (Steward's own code)
    getattr(package, modules[-1][0]).serve(timeout=int(sys.argv[1]))


main()
