"""Fails if a crate uses one that the architecture does not allow it, or if source files import each other in a circle."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]

# The table of docs/architecture.md. The benchmark and the binary may use any crate.
VALIDATOR = {"ledger", "kernels", "protocol", "format1", "verifier"}
KERNELS = {"kernels", "proving-kernels", "gpu"}
MAY_USE: dict[str, set[str]] = {
    "ledger": set(),
    "kernels": set(),
    "proving-kernels": {"kernels"},
    "gpu": KERNELS,
    "protocol": {"ledger", "kernels"},
    "format1": {"ledger", "kernels"},
    "verifier": VALIDATOR,
    "prover": {"ledger", "kernels", "proving-kernels", "protocol", "verifier"},
    "offchain": {"ledger", "kernels"},
    "hardware": KERNELS,
    "batch": KERNELS | {"ledger", "protocol", "verifier", "prover", "offchain", "hardware"},
    "proto": {"verifier", "kernels"},
    "c": {"proto", "verifier"},
    "python": {"proto", "verifier"},
}

NOT_CODE = re.compile(
    r'//[^\n]*|r#".*?"#|\'\\?"\'|"(?:\\.|[^"\\])*"|^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}', re.DOTALL | re.MULTILINE
)
USE = re.compile(r"(pub(?:\([^)]*\))? )?\buse ([\w{][^;]*);")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


def expand(tree: str) -> Iterator[tuple[Module, str]]:
    """Each path of a `use` tree, with the name that it binds."""
    prefixes: list[Module] = [()]
    for text, delimiter in re.findall(r"([^{},]*)([{},]|$)", tree):
        path, _, alias = text.strip().partition(" as ")
        full = prefixes[-1] + tuple(part for part in path.split("::") if part)
        if delimiter == "{":
            prefixes.append(full)
        elif path:
            full = full[:-1] if full[-1] == "self" else full
            yield full, alias or full[-1]
        if delimiter == "}":
            prefixes.pop()


class Crate:
    """The modules under one `src` folder, and what each imports."""

    def __init__(self, source: Path) -> None:
        self.files: dict[Module, Path] = {}
        self.bindings: dict[Module, dict[str, Module]] = {}
        self.imports: dict[Module, list[Module]] = {}
        for file in source.rglob("*.rs"):
            parts = file.relative_to(source).with_suffix("").parts
            module = parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts
            self.files[module] = file
            self.read(module, NOT_CODE.sub("", file.read_text()))

    def read(self, module: Module, code: str) -> None:
        uses = [(path, name, public) for public, tree in USE.findall(code) for path, name in expand(tree)]
        body = USE.sub("", code)
        words = set(re.findall(r"\w+", body))
        self.bindings[module] = {name: path for path, name, _ in uses}
        # A name that a file only hands on is imported by those who use it.
        self.imports[module] = [path for path, name, public in uses if not public or name in words]
        self.imports[module] += [tuple(path.split("::")) for path in PATH.findall(body)]

    def resolve(self, module: Module, path: Module, followed: int = 0) -> Module | None:
        """The module that defines what `path` means in `module`, if that is in this crate."""
        for at, name in enumerate(path):
            if name == "crate":
                module = ()
            elif name == "super":
                module = module[:-1]
            elif (*module, name) in self.files:
                module = (*module, name)
            elif name in self.bindings[module] and followed < 8:
                return self.resolve(module, self.bindings[module][name] + path[at + 1 :], followed + 1)
            elif name != "self":
                return module if at > 0 else None
        return module

    def circles(self) -> Iterator[list[Path]]:
        graph = {
            module: {target for path in paths if (target := self.resolve(module, path)) not in (None, module)}
            for module, paths in self.imports.items()
        }
        while True:
            try:
                TopologicalSorter(graph).prepare()
                return
            except CycleError as error:
                circle: list[Module] = error.args[1][::-1]
                yield [self.files[module] for module in circle]
                graph[circle[0]].remove(circle[1])


def faults() -> Iterator[str]:
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"]))
    root = Path(metadata["workspace_root"])
    crates: dict[str, set[str]] = {}
    for package in metadata["packages"]:
        name = package["name"].removeprefix("proofhouse-")
        ours = [
            (use["name"].removeprefix("proofhouse-"), use["kind"]) for use in package["dependencies"] if "path" in use
        ]
        linked = {other for other, kind in ours if kind != "dev"}
        crates[name] = linked
        for other in sorted(linked - MAY_USE.get(name, linked)):
            yield f"{name} may not use {other}"
        for circle in Crate(Path(package["manifest_path"]).parent / "src").circles():
            yield "import circle: " + " -> ".join(str(file.relative_to(root)) for file in circle)


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
