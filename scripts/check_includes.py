"""Checks that every #include points the way that docs/architecture.md describes."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder of src/ may include itself and those on earlier lines, but not those beside it.
LAYERS = (
    ("base",),
    ("ir",),
    ("eval",),
    ("import", "passes", "backend"),
    ("plan",),
    ("runtime",),
)
DEPTH = {folder: depth for depth, folders in enumerate(LAYERS) for folder in folders}
FRONT_ENDS = ("cli", "examples", "python")
REGISTRY = Path("src/backend/registry.cpp")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def objection(source: Path, header: Path) -> str | None:
    """Why `source` may not include `header`, if it may not. Both are relative to the root."""
    if header.parts[0] == "include":
        return None
    if source.parts[0] != header.parts[0]:
        return f"{source.parts[0]}/ may include only itself and include/"
    if source.parts[0] != "src":
        return None

    layer, other = source.parts[1], header.parts[1]
    for folder in (layer, other):
        if folder not in DEPTH:
            return f"src/{folder} is not one of the layers"
    if layer != other and DEPTH[other] >= DEPTH[layer]:
        return f"{other} is not below {layer}"
    in_a_backend = other == "backend" and len(header.parts) > 3
    if in_a_backend and source.parts[:3] != header.parts[:3] and source != REGISTRY:
        return f"the {header.parts[2]} backend is private to itself and {REGISTRY}"
    return None


def resolve(root: Path, source: Path, name: str) -> Path | None:
    """The project's file that an #include means, or None for one from outside the project."""
    for folder in (source.parent, source.parts[0], "include", "src", *FRONT_ENDS):
        header = (root / folder / name).resolve()
        if header.is_file() and header.is_relative_to(root):
            return header.relative_to(root)
    return None


def findings(root: Path) -> Iterator[str]:
    """A line for each #include under `root` that points the wrong way."""
    for folder in ("include", "src", *FRONT_ENDS):
        for path in sorted((root / folder).rglob("*")):
            if path.suffix not in (".c", ".cpp", ".h"):
                continue
            source = path.relative_to(root)
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                match = INCLUDE.match(line)
                header = resolve(root, source, match[1]) if match else None
                if header and (reason := objection(source, header)):
                    yield f"{source}:{number}: includes {header}, but {reason}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]
    found = list(findings(root.resolve()))
    for finding in found:
        print(finding)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
