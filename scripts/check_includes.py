"""Checks that every #include points the way that docs/architecture.md describes."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder of src/ may include itself and those on earlier lines, but not those beside it.
LAYERS = (
    ("util",),
    ("platform",),
    ("core",),
    ("cache", "ir"),
    ("eval",),
    ("import", "passes", "backend"),
    ("specialize",),
    ("partition",),
    ("execute",),
    ("api",),
)
DEPTH = {folder: depth for depth, folders in enumerate(LAYERS) for folder in folders}
FRONT_ENDS = ("cli", "examples", "plugins", "python")
# The public headers, and the few that the library and the front ends share.
OPEN_TO_ALL = ("include", "common")
REGISTRY = Path("src/backend/registry.cpp")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
SYSTEM_HEADER = re.compile(r"(sys|linux|asm)/.*|(cpuid|dlfcn|fcntl|pthread|sched|signal|unistd)\.h")


def violation(source: Path, header: Path) -> str | None:
    """Why `source` may not include `header`, if it may not. Both are relative to the root."""
    if header.parts[0] == "include" or (
        header.parts[0] == "common" and source.parts[0] != "include"
    ):
        return None
    if source.parts[0] != header.parts[0]:
        return f"{source.parts[0]}/ may include nothing from {header.parts[0]}/"
    if source.parts[0] != "src":
        return None

    layer, other = source.parts[1], header.parts[1]
    for folder in (layer, other):
        if folder not in DEPTH:
            return f"src/{folder} is not one of the layers"
    if layer != other and DEPTH[other] >= DEPTH[layer]:
        return f"{other} is not below {layer}"
    in_a_backend = other == "backend" and len(header.parts) > 3 and header.parts[2] != "common"
    if in_a_backend and source.parts[:3] != header.parts[:3] and source != REGISTRY:
        return f"the {header.parts[2]} backend is private to itself and {REGISTRY}"
    return None


def resolve(root: Path, source: Path, name: str) -> Path | None:
    """The project's file that an #include means, or None for one from outside the project."""
    for folder in (source.parent, source.parts[0], *OPEN_TO_ALL, "src", *FRONT_ENDS):
        header = (root / folder / name).resolve()
        if header.is_file() and header.is_relative_to(root):
            return header.relative_to(root)
    return None


def check(root: Path, source: Path, name: str) -> str | None:
    """What is wrong with `source` including `name`, if anything."""
    if header := resolve(root, source, name):
        reason = violation(source, header)
        return reason and f"includes {header}, but {reason}"
    if source.parts[0] == "src" and source.parts[1] != "platform" and SYSTEM_HEADER.fullmatch(name):
        return f"includes {name}, but only src/platform may call the operating system"
    return None


def findings(root: Path) -> Iterator[str]:
    """A line for each #include under `root` that points the wrong way."""
    for folder in (*OPEN_TO_ALL, "src", *FRONT_ENDS):
        for path in sorted((root / folder).rglob("*")):
            if path.suffix not in (".c", ".cpp", ".h"):
                continue
            source = path.relative_to(root)
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                if (match := INCLUDE.match(line)) and (fault := check(root, source, match[1])):
                    yield f"{source}:{number}: {fault}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]
    found = list(findings(root.resolve()))
    for finding in found:
        print(finding)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
