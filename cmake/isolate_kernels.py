"""Gives an archive of kernels its own copy of every function that it shares with other code.

An inline function or a template, such as std::min or a Matrix's constructor, is compiled into each
object that uses it, and the linker keeps one copy for all. If that were the AVX-512 kernels' copy,
a processor without AVX-512 would crash in it. So each name that the kernels define gets a suffix,
such as ".avx512", except for their entry points: the names that only they can supply.
"""

import argparse
import subprocess
from pathlib import Path

CPP_PREFIXES = ("_Z", "__Z", "?")  # of C++ names on Linux, macOS and Windows


def cpp_names(nm: str, which: str, files: list[str]) -> set[str]:
    listing = subprocess.check_output([nm, "--portability", which, *files], text=True)
    return {line.split()[0] for line in listing.splitlines() if line.startswith(CPP_PREFIXES)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    for option in ("--nm", "--objcopy", "--suffix", "--kernels", "--output"):
        parser.add_argument(option, required=True)
    parser.add_argument("--callers", nargs="+", required=True, help="all the baseline objects")
    args = parser.parse_args()

    wanted = cpp_names(args.nm, "--undefined-only", args.callers)
    wanted -= cpp_names(args.nm, "--defined-only", args.callers)
    # The callers also want parts of the standard library, which must come from that library.
    entry_points = {name for name in wanted if "hebbpca" in name}
    private = cpp_names(args.nm, "--defined-only", [args.kernels]) - entry_points

    renames = Path(f"{args.output}.renames")
    renames.write_text("".join(f"{name} {name}.{args.suffix}\n" for name in sorted(private)))
    subprocess.check_call([args.objcopy, f"--redefine-syms={renames}", args.kernels, args.output])


if __name__ == "__main__":
    main()
