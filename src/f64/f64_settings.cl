// What the planners tell the kernels. Every field takes 8 bytes, so that a launch can pass them all
// as sizes.

enum { F64_MAX_RANK = 12, F64_SPATIAL = 3, F64_WORDS = 24 };

// The tensors of each kind of kernel. The chain's views are numbered from F64_DST on.
enum { F64_SRC, F64_WEIGHTS, F64_WINNERS = F64_WEIGHTS, F64_DIFF_DST };
enum {
    F64_X,
    F64_DY,
    F64_RESIDUAL,
    F64_SUM,
    F64_MEAN,
    F64_VARIANCE,
    F64_SCALE,
    F64_SHIFT,
    F64_DIFF_SCALE,
    F64_DIFF_SHIFT,
    F64_DST
};

typedef struct {
    brz_index origin_axis, origin;
} f64_map_settings;

// The box that is summed has `count` points, and an extent of 1 along the other axes.
typedef struct {
    brz_index count, extents[F64_MAX_RANK];
} f64_sum_settings;

typedef struct {
    f64_sum_settings rows; // for the sums over them
    brz_index length, is_log, inf_as_zero, is_rms, given_statistics;
    double epsilon;
} f64_row_settings;

typedef struct {
    brz_index input, output, taps, stride, dilation, pad;
} f64_axis;

typedef struct {
    f64_axis axes[F64_SPATIAL];
    brz_index backward, counts_padding;
    brz_index images, in_channels, out_channels; // of one group
    double lowest;
} f64_window_settings;

typedef union {
    brz_index words[F64_WORDS];
    f64_map_settings map;
    f64_sum_settings sum;
    f64_row_settings row;
    f64_window_settings window;
} f64_settings;
