// The kernels of maps and contractions. Like every *_kernels.h here, this is compiled once after
// each instruction set's header.
#pragma once

#include "cpu/simd/codes.h"
#include "cpu/simd/convert.h"
#include "cpu/simd/integers.h"
#include "cpu/simd/lottery.h"
#include "cpu/simd/multiply.h"
#include "cpu/simd/steps.h"

const brz_cpu_kernels FOR_THIS_ISA(brz_kernels) = {
    .read = read_patch,
    .write = write_patch,
    .move_nibbles = move_nibble_patch,
    .step = run_step,
    .draw = draw,
    .multiply[BRZ_ROWS_F32] = rows_f32,
    .multiply[BRZ_ROWS_F16] = rows_f16,
    .multiply[BRZ_ROWS_BF16] = rows_bf16,
    .multiply[BRZ_COLUMNS_F32] = columns_f32,
    .multiply[BRZ_COLUMNS_F16] = columns_f16,
    .multiply[BRZ_COLUMNS_BF16] = columns_bf16,
    .multiply[BRZ_CODES] = multiply_codes,
    .multiply[BRZ_BOTH_SHORTS] = both_shorts,
    .multiply[BRZ_SHORTS_BY_QUADS] = shorts_by_quads,
    .decode = decode_codes,
    .pack_integer_rows = pack_integer_rows,
    .pack_quads = pack_quads,
    .split_quads = split_quads,
    .sum_quads = sum_quads,
    .settle = settle,
#ifdef HAS_DOT_OF_QUADS
    .multiply[BRZ_BOTH_QUADS] = both_quads,
#endif
#ifdef HAS_DOT_OF_PAIRS
    .multiply[BRZ_ROWS_PAIRED] = rows_paired,
    .multiply[BRZ_BOTH_PAIRED] = both_paired,
    .multiply[BRZ_COLUMNS_PAIRED] = columns_paired,
    .pair_rows = pair_rows,
#endif
};
