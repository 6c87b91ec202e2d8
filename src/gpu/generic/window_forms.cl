// What each form of window reads along one axis, and how it combines what it reads.
enum { MAXIMUM, MEAN, PADDED_MEAN, SQUARES, NEAREST, LINEAR };
#define MINUS_INFINITY brz_as_float(0xff800000u)

// `by` is the stride, or for resampling twice the size that is written.
typedef struct {
    brz_index input, output, taps, stride, dilation, pad;
    divisor by;
    float unit; // 1 / (2 outputs)
    bool is_present;
} axis;
#define AXIS(x, is_present)                                                                        \
    axis_of(args->input_##x, args->output_##x, args->kernel_##x, args->stride_##x,                 \
            args->dilation_##x, args->pad_##x, DIVISOR(divisor_##x), args->unit_##x, is_present)
#define DEPTH AXIS(d, SPATIAL_RANK > 2)
#define HEIGHT AXIS(h, SPATIAL_RANK > 1)
#define WIDTH AXIS(w, true)

BRZ_FN axis axis_of(brz_index input, brz_index output, brz_index taps, brz_index stride,
                    brz_index dilation, brz_index pad, divisor d, float unit, bool is_present) {
    const axis a = {input, output,    is_present ? taps : 1, stride, DILATED ? dilation : 1, pad, d,
                    unit,  is_present};
    return a;
}

// The indices that one written index reads: `count` of them, `step` apart.
typedef struct {
    brz_index first, count, step;
} reach;

BRZ_FN reach reach_of(brz_index first, brz_index count, brz_index step) {
    const reach r = {first, count, step};
    return r;
}

BRZ_FN reach taps_inside(axis a, brz_index output) {
    if (!a.is_present) return reach_of(0, 1, 1);
    const brz_index start = output * a.stride - a.pad, spare = a.dilation - 1;
    const brz_index skipped = (greater(-start, 0) + spare) / a.dilation;
    const brz_index end = lesser((greater(a.input - start, 0) + spare) / a.dilation, a.taps);
    return reach_of(start + skipped * a.dilation, greater(end - skipped, 0), a.dilation);
}

// Where an output samples the input, in units of 1 / (2 outputs).
BRZ_FN brz_index position_of(axis a, brz_index output) {
    return lesser(greater((2 * output + 1) * a.input - a.output, 0), (a.input - 1) * 2 * a.output);
}

// The first output that samples at or past `halves` / 2 - 1 / 2.
BRZ_FN brz_index output_from(axis a, brz_index halves) {
    return lesser(quotient(greater(halves * a.output + a.input - 1, 0), a.by), a.output);
}

BRZ_FN reach reach_back(axis a, brz_index input) {
    brz_index first, end;
    if (FORM == NEAREST) {
        first = output_from(a, 2 * input), end = output_from(a, 2 * input + 2);
    } else if (FORM == LINEAR) {
        first = quotient(greater((2 * input - 1) * a.output + a.input, 0), a.by);
        end = output_from(a, 2 * input + 3);
    } else {
        const brz_index padded = input + a.pad, span = (a.taps - 1) * a.dilation;
        first = quotient(greater(padded - span, 0) + a.stride - 1, a.by);
        end = lesser(quotient(padded, a.by) + 1, a.output);
    }
    return reach_of(first, greater(end - first, 0), 1);
}

// A linear sample that falls on an input takes half of it twice, so that the count is constant,
// and no neighbour's infinity meets a weight of zero.
BRZ_FN reach reach_from(axis a, brz_index written) {
    if (!a.is_present) return reach_of(0, 1, 1);
    if (BACKWARD) return reach_back(a, written);
    if (FORM == NEAREST) return reach_of(quotient((2 * written + 1) * a.input, a.by), 1, 1);
    if (FORM != LINEAR) return taps_inside(a, written);
    brz_index first = position_of(a, written);
    const bool is_between = take_digit(&first, a.by) != 0;
    return reach_of(first, 2, is_between);
}

// The tap that joins two indices; -1 if the dilation steps over it.
BRZ_FN brz_index tap_between(axis a, brz_index written, brz_index read) {
    if (!a.is_present || FORM >= NEAREST) return 0;
    const brz_index offset =
        (BACKWARD ? written - read * a.stride : read - written * a.stride) + a.pad;
    return BACKWARD && offset % a.dilation ? -1 : offset / a.dilation;
}

BRZ_FN float weight_between(axis a, brz_index written, brz_index read) {
    if (!a.is_present) return 1.0f;
    if (FORM == MEAN && BACKWARD)
        return real_reciprocal((float)greater(taps_inside(a, read).count, 1));
    if (FORM != LINEAR) return 1.0f;

    const brz_index distance =
        position_of(a, BACKWARD ? read : written) - (BACKWARD ? written : read) * 2 * a.output;
    const float weight = (float)(2 * a.output - greater(distance, -distance)) * a.unit;
    return !BACKWARD && distance == 0 ? 0.5f : weight;
}

BRZ_FN float empty_total() { return FORM == MAXIMUM && !BACKWARD ? MINUS_INFINITY : 0.0f; }

// Taps must arrive from the last to the first. Then the first NaN or the first of the largest
// wins, even among infinities. Backward, `second` is the tap that won.
BRZ_FN void combine(float x, float second, bool counts, float weight, float tap, float *total,
                    float *winner) {
    if (FORM == MAXIMUM && BACKWARD) {
        if (second == (counts ? tap : -1.0f)) *total += x;
    } else if (FORM == MAXIMUM) {
        x = counts ? x : MINUS_INFINITY;
        const bool wins = counts & ((x >= *total) | (x != x));
        if (WRITES_WINNERS) *winner = wins ? tap : *winner;
        *total = real_max(*total, x);
    } else if (FORM == NEAREST && !BACKWARD) {
        *total = x;
    } else if (counts) {
        *total += x * (FORM == SQUARES ? x : weight);
    }
}

// A 16-bit float hides the error of a reciprocal. Elsewhere 9 / 6 must be exactly 1.5.
BRZ_FN float mean_of(float sum, float count) {
    return DST_TYPE == BRZ_F16 || DST_TYPE == BRZ_BF16 ? sum * real_reciprocal(count)
                                                       : real_divide(sum, count);
}

BRZ_FN void finish_tile(const brz_args *args, place corner, float *totals, const float *winners) {
    FOR (h, TILE_H, 1)
        FOR (w, TILE_W, 1) {
            const brz_index inside = taps_inside(DEPTH, corner.d).count *
                                     taps_inside(HEIGHT, corner.h + h).count *
                                     taps_inside(WIDTH, corner.w + w).count;
            FOR (c, TILE_C, 1) {
                float *x = totals + CELL(c, h, w);
                if (MAY_BE_EMPTY && inside == 0) *x = args->lowest;
                if (FORM == MEAN && !BACKWARD) *x = mean_of(*x, (float)greater(inside, 1));
                if (FORM == PADDED_MEAN) *x = mean_of(*x, args->volume);
#ifdef QUARTERS
                float unused;
                *x = response(args, *x, &unused);
#endif
            }
        }
    store_tile(args, corner, totals, winners);
}
