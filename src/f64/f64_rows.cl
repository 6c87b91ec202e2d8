// Softmax and the norms. A thread walks the row that starts at `at`, and writes each element only
// after its last read, so that it can run in place.

#define F64_ALONG_ROW(at)                                                                          \
    for ((at).i[f64_rank(args) - 1] = 0; (at).i[f64_rank(args) - 1] < s->length;                   \
         (at).i[f64_rank(args) - 1]++)

// A sum that carries what its additions round away: those of equal terms all err the same way.
typedef struct {
    double sum, lost;
} f64_total;

BRZ_FN void f64_add_to(f64_total *total, double x) {
    const double sum = total->sum + x, taken = sum - total->sum;
    const double lost = (total->sum - (sum - taken)) + (x - taken);
    if (lost == lost) total->lost += lost; // not after an infinity
    total->sum = sum;
}

BRZ_FN void f64_softmax(const f64_args *args, const f64_settings *settings, brz_coord at) {
    const f64_row_settings *s = &settings->row;
    double most = -0x1.fffffffffffffp1023; // finite, so that masked rows sum to 0
    F64_ALONG_ROW(at) most = fmax(most, f64_load(args, F64_X, at));
    f64_total powers = {0.0, 0.0};
    F64_ALONG_ROW(at) f64_add_to(&powers, exp(f64_load(args, F64_X, at) - most));
    const double sum = powers.sum == 0.0 && s->inf_as_zero ? 1.0 : powers.sum + powers.lost;
    const double log_sum = log(sum);
    F64_ALONG_ROW(at) {
        const double below = f64_load(args, F64_X, at) - most;
        f64_finish(args, at, s->is_log ? below - log_sum : exp(below) / sum);
    }
}

BRZ_FN void f64_softmax_gradient(const f64_args *args, const f64_settings *settings, brz_coord at) {
    const f64_row_settings *s = &settings->row;
    double sum = 0.0;
    F64_ALONG_ROW(at) {
        sum += f64_load(args, F64_DY, at) * (s->is_log ? 1.0 : f64_load(args, F64_X, at));
    }
    F64_ALONG_ROW(at) {
        const double y = f64_load(args, F64_X, at), dy = f64_load(args, F64_DY, at);
        f64_finish(args, at, s->is_log ? dy - exp(y) * sum : y * (dy - sum));
    }
}

BRZ_FN double f64_norm_input(const f64_args *args, brz_coord at) {
    return f64_load(args, F64_X, at) + f64_load(args, F64_RESIDUAL, at);
}

BRZ_FN double f64_scale(const f64_args *args, brz_coord at) {
    return f64_has(args, F64_SCALE) ? f64_load(args, F64_SCALE, at) : 1.0;
}

// The second pass sums what the first left over, so that a large mean costs no precision.
BRZ_FN double f64_row_mean(const f64_args *args, const f64_row_settings *s, brz_coord at) {
    double mean = 0.0;
    for (int pass = 0; pass < 2; pass++) {
        double sum = 0.0;
        F64_ALONG_ROW(at) sum += f64_norm_input(args, at) - mean;
        mean += sum / (double)s->length;
    }
    return mean;
}

BRZ_FN void f64_norm(const f64_args *args, const f64_settings *settings, brz_coord at) {
    const f64_row_settings *s = &settings->row;
    const brz_coord row = at;
    double mean = 0.0, variance = 0.0;
    if (s->given_statistics) {
        mean = f64_load(args, F64_MEAN, row);
        variance = f64_load(args, F64_VARIANCE, row);
    } else {
        if (!s->is_rms) mean = f64_row_mean(args, s, row);
        f64_total squares = {0.0, 0.0};
        F64_ALONG_ROW(at) {
            const double apart = f64_norm_input(args, at) - mean;
            f64_add_to(&squares, apart * apart);
        }
        variance = (squares.sum + squares.lost) / (double)s->length;
        f64_store(args, F64_MEAN, row, mean);
        f64_store(args, F64_VARIANCE, row, variance);
    }
    const double deviation = sqrt(variance + s->epsilon);
    F64_ALONG_ROW(at) {
        const double x = f64_norm_input(args, at), xhat = (x - mean) / deviation;
        f64_store(args, F64_SUM, at, x);
        f64_finish(args, at, f64_scale(args, at) * xhat + f64_load(args, F64_SHIFT, at));
    }
}

BRZ_FN double f64_deviation(const f64_args *args, const f64_row_settings *s, brz_coord at) {
    return sqrt(f64_load(args, F64_VARIANCE, at) + s->epsilon);
}

BRZ_FN double f64_xhat(const f64_args *args, const f64_row_settings *s, brz_coord at) {
    return (f64_load(args, F64_X, at) - f64_load(args, F64_MEAN, at)) / f64_deviation(args, s, at);
}

BRZ_FN void f64_norm_gradient(const f64_args *args, const f64_settings *settings, brz_coord at) {
    const f64_row_settings *s = &settings->row;
    double sum = 0.0, projection = 0.0;
    if (!s->given_statistics) {
        F64_ALONG_ROW(at) {
            const double g = f64_scale(args, at) * f64_load(args, F64_DY, at);
            sum += s->is_rms ? 0.0 : g;
            projection += g * f64_xhat(args, s, at);
        }
    }
    F64_ALONG_ROW(at) {
        double g = f64_scale(args, at) * f64_load(args, F64_DY, at);
        if (!s->given_statistics)
            g -= (sum + f64_xhat(args, s, at) * projection) / (double)s->length;
        f64_finish(args, at, g / f64_deviation(args, s, at));
    }
}

// Here a thread walks the column that starts at `top`.
BRZ_FN void f64_norm_columns(const f64_args *args, const f64_settings *settings, brz_coord top) {
    const f64_row_settings *s = &settings->row;
    double diff_scale = 0.0, diff_shift = 0.0;
    for (brz_index row = 0; row < s->rows.count; row++) {
        const brz_coord at = f64_within(args, &s->rows, top, row);
        const double dy = f64_load(args, F64_DY, at);
        diff_scale += dy * f64_xhat(args, s, at);
        diff_shift += dy;
    }
    f64_store(args, F64_DIFF_SCALE, top, diff_scale);
    f64_store(args, F64_DIFF_SHIFT, top, diff_shift);
}
