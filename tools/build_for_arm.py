"""Cross-build spx for aarch64 on Debian: ``python tools/build_for_arm.py FOLDER``.

``FOLDER/python`` is then Debian's arm64 Python under qemu, with spx and the test tools installed. All that is fetched
stays in the folder, so this needs neither root nor binfmt. A second run only rebuilds what has changed.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
COMPILER, EMULATOR = "aarch64-linux-gnu-gcc", "qemu-aarch64"
HOST_PACKAGES = "gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
TARGET_PACKAGES = "python3", "libpython3-dev", "libgomp1", "libstdc++6"
TEST_TOOLS = "pytest", "pytest-xdist", "hypothesis"
WHEEL_PLATFORMS = "manylinux_2_28_aarch64", "manylinux2014_aarch64"
PROCESSOR = "neoverse-n1"  # a common server core. qemu's default has SVE, which it emulates slowly


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def unpack_system(root: Path) -> None:
    """Unpack the arm64 packages and all that they need. apt gets a state of its own, in which nothing is installed."""
    state, unfinished = root.with_name("apt"), root.with_suffix(".partial")
    for folder in "lists", "archives":
        (state / folder / "partial").mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "APT::Install-Recommends": "false",
        "Dir::Cache": state,
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Debug::NoLocking": "true",
    }
    apt = ["apt-get", "-qq", *(f"--option={name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=False)  # a third party's source may fail, and is not needed
    run(*apt, "install", "--download-only", *TARGET_PACKAGES)
    for package in sorted((state / "archives").glob("*.deb")):
        run("dpkg-deb", "--extract", package, unfinished)
    if not (unfinished / "lib").exists():  # Debian 13 keeps the loader under /usr
        (unfinished / "lib").symlink_to("usr/lib")
    unfinished.rename(root)


def install_wheels(site: Path, version: str) -> None:
    needed = tomllib.loads((SOURCE / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    target = [f"--python-version={version}", *(f"--platform={name}" for name in WHEEL_PLATFORMS)]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:"]
    run(*pip, *target, "--target", site, *needed, *TEST_TOOLS)


def write_launcher(launcher: Path, root: Path, site: Path) -> None:
    """`-0` makes the launcher `sys.executable`, so that the tests' subprocesses are emulated too."""
    command = [EMULATOR, "-cpu", PROCESSOR, "-L", root, "-0", launcher, root / "usr/bin/python3"]
    launcher.write_text(
        "#!/bin/sh\n"
        f"export PYTHONHOME={shlex.quote(str(root / 'usr'))}\n"
        f'export PYTHONPATH={shlex.quote(str(site))}"${{PYTHONPATH:+:$PYTHONPATH}}"\n'
        f'exec {shlex.join(map(str, command))} "$@"\n'
    )
    launcher.chmod(0o755)


def write_cross_file(path: Path, launcher: Path, root: Path, site: Path) -> None:
    """Cython runs on the host, but reads the declarations of the target's NumPy and scipy."""
    binaries = {
        "c": [*(["ccache"] if shutil.which("ccache") else []), COMPILER],
        "cython": [sys.executable, "-m", "cython", "--include-dir", str(site)],
        "python": str(launcher),
    }
    options = {
        "c_args": ["-idirafter", str(root / "usr/include")],
        "python.platlibdir": str(site),
        "python.purelibdir": str(site),
    }
    machine = {"system": "linux", "cpu_family": "aarch64", "cpu": "aarch64", "endian": "little"}
    lines = []
    for section, entries in {"binaries": binaries, "built-in options": options, "host_machine": machine}.items():
        lines += [f"[{section}]", *(f"{name} = {value!r}" for name, value in entries.items())]
    path.write_text("\n".join(lines) + "\n")


def main(folder: Path) -> None:
    if not all(map(shutil.which, (COMPILER, EMULATOR, "apt-get"))):
        sys.exit(f"This needs Debian's cross compiler and qemu: apt-get install {HOST_PACKAGES}")
    root, site, launcher, cross_file, build = (folder / name for name in ("root", "site", "python", "cross", "meson"))
    if not root.exists():
        unpack_system(root)
    if not site.exists():
        install_wheels(site, os.readlink(root / "usr/bin/python3").removeprefix("python"))
    if not (build / "build.ninja").exists():
        write_launcher(launcher, root, site)
        write_cross_file(cross_file, launcher, root, site)
    # Setting up anew each time finds the Python files that have been added.
    run("meson", "setup", "--reconfigure", "--cross-file", cross_file, "-Dopenmp=enabled", build, SOURCE)
    run("meson", "compile", "-C", build, "--jobs", str(len(os.sched_getaffinity(0))))
    shutil.rmtree(site / "spx", ignore_errors=True)
    run("meson", "install", "--quiet", "--no-rebuild", "-C", build)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
