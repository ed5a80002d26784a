"""Builds DEX files, APKs, splits and bundles from source, with javac, D8 and aapt2.

Sources and files are given as {path: text, bytes or Path}. The Java tools are those of packages/java/pom.xml.
"""

import fcntl
import functools
import hashlib
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path

from tests.support.commands import output_of

FRAMEWORK = Path("/usr/share/android-framework-res/framework-res.apk")
POM = Path(__file__).resolve().parents[2] / "packages/java/pom.xml"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rea-dev"
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


@functools.cache
def jars() -> Path:
    """The folder of the libraries that the POM names, which Maven fetches the first time."""
    folder = CACHE / f"java-{hashlib.sha256(POM.read_bytes()).hexdigest()[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            goal = ["dependency:copy-dependencies", "-Dmdep.stripVersion", f"-DoutputDirectory={folder}"]
            output_of("mvn", "--batch-mode", "--quiet", "--file", POM, *goal)
            (folder / "ready").touch()
    return folder


def bytes_of(content):
    if isinstance(content, Path):
        return content.read_bytes()
    return content.encode() if isinstance(content, str) else content


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(bytes_of(content))
    return [folder / name for name in files]


def write_zip(path: Path, files: Mapping[str, str | bytes | Path]) -> Path:
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            method = zipfile.ZIP_STORED if name.endswith((".arsc", ".so", ".apk")) else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), bytes_of(content), method)
    return path


def files_in(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def compile_java(folder, sources, *generated):
    """The class files of {"com/example/Main.java": text}, compiled against the platform's classes."""
    classes = folder / "classes"
    flags = [f"-J{flag}" for flag in QUICK_JVM] + ["-g", "--release", "11", "-encoding", "UTF-8", "-nowarn"]
    paths = write_files(folder / "java", sources)
    output_of("javac", *flags, "-cp", jars() / "android.jar", "-d", classes, *paths, *generated)
    return sorted(classes.rglob("*.class"))


def to_dex(folder: Path, inputs: list[Path], *flags: str) -> list[Path]:
    """The DEX files that D8 makes of class files or jars. `flags` are D8's, and by default it keeps debug data."""
    folder.mkdir(parents=True, exist_ok=True)
    d8 = ["java", *QUICK_JVM, "-cp", jars() / "r8.jar", "com.android.tools.r8.D8"]
    flags = flags if "--min-api" in flags else (*flags, "--min-api", "26")
    output_of(*d8, *flags, "--lib", jars() / "android.jar", "--output", folder, *inputs)
    return sorted(folder.glob("classes*.dex"), key=lambda path: (len(path.name), path.name))


def build_dex(folder, sources, *flags):
    return to_dex(folder / "dex", compile_java(folder, sources), *flags)[0]


def manifest(application="", *, package="com.example", before="", attributes=""):
    """The text of a manifest: `application` goes inside that element, and `before` ahead of it."""
    return f"""<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="{package}"
        android:versionCode="7" android:versionName="1.2" {attributes}>
      <uses-sdk android:minSdkVersion="26" android:targetSdkVersion="29"/>{before}
      <application>{application}</application>
    </manifest>"""


def link_resources(folder, manifest_text, resources=None, *flags):
    """An APK with no code, from {"values/strings.xml": text}. R.java is left in folder/generated."""
    [source] = write_files(folder, {"AndroidManifest.xml": manifest_text})
    compiled = []
    if resources:
        write_files(folder / "res", resources)
        compiled = [folder / "compiled.zip"]
        output_of("aapt2", "compile", "--dir", folder / "res", "-o", *compiled)
    linked = folder / "linked.apk"
    places = ["-I", FRAMEWORK, "--manifest", source, "--java", folder / "generated", "-o", linked]
    output_of("aapt2", "link", *places, *flags, *compiled)
    return linked


def build_apk(path, sources=None, *, manifest_text=None, resources=None, files=None, second_dex=(), splits=()):
    """An unsigned APK.

    `files` are added as they are, such as {"lib/x86_64/libx.so": path}. Classes whose names start with one of
    `second_dex`, such as "com/example/util/", go into classes2.dex. For each configuration in `splits`, such as "de",
    its resources go into split_config.de.apk beside `path`.
    """
    folder = path.with_name(f"{path.name}.parts")
    flags = [flag for name in splits for flag in ("--split", f"{path.parent}/split_config.{name}.apk:{name}")]
    members = files_in(link_resources(folder, manifest_text or manifest(), resources, *flags))
    if sources:
        classes = compile_java(folder, sources, *(folder / "generated").rglob("R.java"))
        later = [one for one in classes if str(one.relative_to(folder / "classes")).startswith(tuple(second_dex))]
        members["classes.dex"] = to_dex(folder / "dex", [one for one in classes if one not in later])[0]
        if later:
            members["classes2.dex"] = to_dex(folder / "dex2", later)[0]
    return write_zip(path, members | (files or {}))


def build_bundle(path, apk):
    """The AAB of an APK: aapt2 converts its resources, and the files are laid out as a module named base."""
    converted = path.with_name(f"{path.name}.proto.apk")
    output_of("aapt2", "convert", "--output-format", "proto", "-o", converted, apk)
    members = {"BundleConfig.pb": b"\x0a\x08\x12\x061.15.6"}
    for name, content in files_in(converted).items():
        if name == "AndroidManifest.xml":
            place = "manifest/"
        elif name.endswith(".dex") and "/" not in name:
            place = "dex/"
        else:
            place = "" if name.startswith(("res/", "lib/", "assets/", "resources.pb")) else "root/"
        members[f"base/{place}{name}"] = content
    return write_zip(path, members)
