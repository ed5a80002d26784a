"""Speed and tokens on Mono's mscorlib, and agreement with Microsoft's libraries on the .NET SDK from conda-forge."""

import json
import os
import shutil
import statistics
import tempfile
from hashlib import sha256
from pathlib import Path

from bench.containers import watched
from tests.support.cli import REA, Cli
from tests.support.commands import output_of
from tests.support.dotnet import MSCORLIB, Method, differences, our_methods
from tests.support.ilasm import member_name

ORACLE = Path(__file__).with_name("dotnet_tools") / "Oracle.cs"
SDK = Path.home() / ".cache/rea-dev/dotnet-sdk"
DOTNET = SDK / "lib/dotnet"
ASSEMBLIES = [
    "shared/Microsoft.NETCore.App/*/System.Private.CoreLib.dll",
    "shared/Microsoft.NETCore.App/*/System.Net.Http.dll",
    "shared/Microsoft.NETCore.App/*/System.Text.Json.dll",
    "shared/Microsoft.NETCore.App/*/Microsoft.VisualBasic.Core.dll",
    "sdk/*/Newtonsoft.Json.dll",
    "sdk/*/FSharp/FSharp.Core.dll",
]


def in_sdk(pattern: str) -> Path:
    return max(DOTNET.glob(pattern))


def print_speed(rea: Cli) -> None:
    os.environ["REA_HOME"] = str(rea.home)
    search = [str(REA), "search", str(MSCORLIB), "--kind", "functions", "--pattern", "Path.GetExtension(string"]
    ours, peers = [], []
    for _ in range(3):
        shutil.rmtree(rea.home, ignore_errors=True)
        ours.append(watched(*search)[0])
        peers.append(watched("monodis", str(MSCORLIB))[0])
    seconds, peer = statistics.median(ours), statistics.median(peers)
    print(f"mscorlib indexed: {seconds:.2f} s (aim 0.5), monodis {peer:.2f} s, ratio {seconds / peer:.2f}")

    found = rea.text(*search[1:])
    name = rea.data(*search[1:])["items"][0]["name"]
    for label, facets in [("pseudocode", ["--facets", "pseudocode"]), ("the default facets", [])]:
        size = len(found) + len(rea.text("function", MSCORLIB, name, *facets))
        print(f"{name} found and read as {label}: 2 calls, {size} bytes, about {size // 3} tokens (aim 1,000)")


def build_oracle(folder: Path) -> list[str | Path]:
    host_model = Path(shutil.copy(in_sdk("sdk/*/Microsoft.NET.HostModel.dll"), folder))
    references = [
        f"-r:{path}" for path in [host_model, *in_sdk("packs/Microsoft.NETCore.App.Ref/*/ref/*").glob("*.dll")]
    ]
    compiler = in_sdk("sdk/*/Roslyn/bincore/csc.dll")
    output_of(DOTNET / "dotnet", compiler, "-nologo", "-optimize", f"-out:{folder}/Oracle.dll", *references, ORACLE)
    framework = {"name": "Microsoft.NETCore.App", "version": in_sdk("shared/Microsoft.NETCore.App/*").name}
    (folder / "Oracle.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {"framework": framework}}))
    return [DOTNET / "dotnet", folder / "Oracle.dll"]


def their_methods(listing: str) -> list[Method]:
    methods: list[Method] = []
    for line in listing.splitlines():
        first, rest = line.split(" ", 1)
        if first == "method":
            methods.append(Method(member_name(rest)))
        elif first == "region":
            kind, *numbers = rest.lower().split()
            start, size, handler, handler_size = map(int, numbers)
            methods[-1].guarded.add((start, start + size))
            methods[-1].handlers.add((kind, handler, handler + handler_size))
        else:
            methods[-1].instructions.append((int(first), *rest.split(" ", 1)))
    return methods


def print_agreement(rea: Cli, oracle: list[str | Path]) -> None:
    print("| Assembly | Form | Methods | Instructions | Differences | Gaps |\n|---|---|---|---|---|---|")
    for assembly in map(in_sdk, ASSEMBLIES):
        ours = our_methods(assembly)
        found = differences(ours, their_methods(output_of(*oracle, "list", assembly)))
        form = rea.data("analyze", assembly)["dotnet"]["form"]
        gaps = rea.json("search", assembly, "--kind", "functions", "--pattern", "\t")["coverage"].get("gaps", [])
        count = sum(len(method.instructions) for method in ours)
        print(f"| {assembly.name} | {form} | {len(ours):,} | {count:,} | {len(found)} | {len(gaps)} |", flush=True)
        for difference in [*found[:5], *gaps]:
            print("   ", difference)


def print_bundle(rea: Cli, oracle: list[str | Path], folder: Path) -> None:
    files = {path.name: sha256(path.read_bytes()).hexdigest() for path in folder.iterdir()}
    shutil.copy(in_sdk("packs/Microsoft.NETCore.App.Host.*/*/runtimes/*/native/apphost"), folder / "Oracle")
    application = folder.with_name("bundled") / "Oracle"
    output_of(*oracle, "bundle", "Oracle", folder, application.parent)
    members = rea.data("inspect-artifact", application, "--detail", "complete")["members"]
    same = sum(files.get(row["member"]) == row.get("sha256") for row in members)
    main = rea.data("analyze", application)["dotnet"]["main_member"]
    entry = rea.data("analyze", f"{application}!{main}")["dotnet"]["entry_point"]
    print(f"The SDK's compressed bundle: {same} of {len(files)} files come out the same; it starts at {main}#{entry}")


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        rea = Cli(Path(name, "home"))
        print_speed(rea)
        if not DOTNET.exists() and shutil.which("micromamba") is None:
            print("The .NET SDK was skipped: micromamba is needed to install it.")
            return
        if not DOTNET.exists():
            output_of("micromamba", "create", "-y", "-p", SDK, "-c", "conda-forge", "dotnet-sdk")
        os.environ["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"] = "1"
        folder = Path(name, "oracle")
        folder.mkdir()
        oracle = build_oracle(folder)
        print_agreement(rea, oracle)
        print_bundle(rea, oracle, folder)
