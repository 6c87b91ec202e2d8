"""Each kernel in a folder multiplies on the matrix unit, and touches no scratch memory.

Usage: disassembly.py TARGET FOLDER. Intel's are read by the ocloc in OCLOC, and AMD's by the comgr
under ROCM_PATH, which knows every architecture that its hipRTC does.
"""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

target, folder = sys.argv[1], Path(sys.argv[2])


def run(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def intel_listing(binary):
    dump = binary.with_suffix(".dump")
    run(*os.environ["OCLOC"].split(), "disasm", "-file", binary, "-device", target, "-dump", dump)
    # Arrays that were not given registers lie in private memory. An older binary has its size as
    # the fourth word of token 38.
    notes = "".join(
        path.read_text() for path in dump.iterdir() if path.name in ("PTM.txt", ".ze_info")
    )
    if re.search(r"private_size: *[1-9]|Token 38\s.*\s+Hex( \w+){12}(?! 0 0 0 0)\b ", notes):
        sys.exit(f"{target}: {binary} keeps arrays in private memory")
    return "".join(path.read_text() for path in dump.iterdir() if path.suffix == ".asm")


def amd_listing(binary):
    text = binary.with_suffix(".text")
    run("objcopy", "-I", "elf64-little", "-O", "binary", "-j", ".text", binary, text)
    code, lines = text.read_bytes(), []
    word, pointer = ctypes.c_uint64, ctypes.c_void_p

    @ctypes.CFUNCTYPE(word, word, pointer, word, pointer)
    def read(at, to, size, _):
        piece = code[at : at + size]
        ctypes.memmove(to, piece, len(piece))
        return len(piece)

    show = ctypes.CFUNCTYPE(None, ctypes.c_char_p, pointer)(lambda line, _: lines.append(line))
    annotate = ctypes.CFUNCTYPE(None, word, pointer)(lambda *_: None)
    comgr = ctypes.CDLL(f"{os.environ['ROCM_PATH']}/lib/libamd_comgr.so.2")
    info, size, at = word(), word(), 0
    isa = f"amdgcn-amd-amdhsa--{target}".encode()
    if comgr.amd_comgr_create_disassembly_info(isa, read, show, annotate, ctypes.byref(info)):
        sys.exit(f"comgr does not know {target}")
    while at < len(code):
        if comgr.amd_comgr_disassemble_instruction(info, word(at), None, ctypes.byref(size)):
            sys.exit(f"{binary}: no instruction at byte {at}")
        at += size.value
    return b"\n".join(lines).decode()


if target.startswith("gfx"):
    disassemble = amd_listing
    multiply = "v_mfma" if target.startswith("gfx9") else "v_wmma"
    spill = r"scratch_|buffer_(load|store)"
else:
    disassemble, multiply = intel_listing, "dpas"
    spill = r"\.bti\[251\]|\.ss\[|scratch"

counts = []
for binary in sorted(folder.glob("*.bin")):
    listing = disassemble(binary)
    counts.append(len(re.findall(rf"\b{multiply}", listing)))
    if not counts[-1]:
        sys.exit(f"{target}: {binary} has no {multiply}")
    if found := re.search(rf".*({spill}).*", listing):
        sys.exit(f"{target}: {binary} spills: {found[0]}")
if not counts:
    sys.exit(f"{target}: no matrix kernel was compiled")
print(f"{target}: no spills; {multiply} in each kernel: {counts}")
