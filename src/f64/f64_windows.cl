// Pooling and convolution. A thread gathers all that the element `at` depends on.

// The axes of an image, and of a filter.
enum { F64_IMAGE, F64_CHANNEL, F64_PIXEL };
enum { F64_GROUP, F64_OUT, F64_IN, F64_TAP };

// A walk over the elements that one is linked to: forward, the inputs that an output reads, and
// backward, the outputs that read an input. It counts taps forward, and outputs backward.
typedef struct {
    brz_index first[F64_SPATIAL], extents[F64_SPATIAL], count;
} f64_walk;

typedef struct {
    brz_coord there, filter; // of `filter`, only the taps are set
    brz_index tap;           // their number, row-major
    bool exists;
} f64_link;

BRZ_FN f64_walk f64_walk_from(const f64_window_settings *s, brz_coord at) {
    f64_walk walk;
    walk.count = 1;
    BRZ_UNROLL
    for (int i = 0; i < F64_SPATIAL; i++) {
        const f64_axis a = s->axes[i];
        const brz_index padded = at.i[F64_PIXEL + i] + a.pad;
        const brz_index lowest = (padded - (a.taps - 1) * a.dilation) / a.stride;
        const brz_index end = padded / a.stride < a.output ? padded / a.stride + 1 : a.output;
        walk.first[i] = s->backward && lowest > 0 ? lowest : 0;
        walk.extents[i] = s->backward ? end - walk.first[i] : a.taps;
        walk.count *= walk.extents[i] > 0 ? walk.extents[i] : 0;
    }
    return walk;
}

BRZ_FN f64_link f64_link_of(const f64_window_settings *s, const f64_walk *walk, brz_coord at,
                            brz_index number) {
    f64_link link = {at, at, 0, true};
    brz_index taps_inside = 1;
    BRZ_UNROLL
    for (int i = F64_SPATIAL - 1; i >= 0; i--) {
        const f64_axis a = s->axes[i];
        const brz_index here = at.i[F64_PIXEL + i];
        const brz_index step = walk->first[i] + number % walk->extents[i];
        number /= walk->extents[i];
        const brz_index output = s->backward ? step : here;
        const brz_index tap = s->backward ? (here + a.pad - step * a.stride) / a.dilation : step;
        const brz_index input = output * a.stride + tap * a.dilation - a.pad;
        link.exists &=
            s->backward ? input == here && tap >= 0 && tap < a.taps : input >= 0 && input < a.input;
        link.there.i[F64_PIXEL + i] = s->backward ? output : input;
        link.filter.i[F64_TAP + i] = tap;
        link.tap += tap * taps_inside;
        taps_inside *= a.taps;
    }
    return link;
}

// Runs the statement that follows for each `link` of `at`.
#define F64_EACH_LINK(link)                                                                        \
    const f64_walk walk = f64_walk_from(s, at);                                                    \
    f64_link link;                                                                                 \
    for (brz_index n = 0; n < walk.count; n++)                                                     \
        if (((link) = f64_link_of(s, &walk, at, n)).exists)

// The first NaN wins, or else the first of the largest values.
BRZ_FN void f64_max_pool(const f64_args *args, const f64_settings *settings, brz_coord at) {
    const f64_window_settings *s = &settings->window;
    double best = s->lowest;
    brz_index winner = -1;
    F64_EACH_LINK(link) {
        const double x = f64_load(args, F64_SRC, link.there);
        if (winner < 0 || (best == best && !(x <= best))) best = x, winner = link.tap;
    }
    f64_store(args, F64_WINNERS, at, winner < 0 ? 0.0 : (double)winner);
    f64_finish(args, at, best);
}

BRZ_FN void f64_max_unpool(const f64_args *args, const f64_settings *settings, brz_coord at) {
    const f64_window_settings *s = &settings->window;
    double sum = 0.0;
    F64_EACH_LINK(link) {
        if (f64_load(args, F64_WINNERS, link.there) == (double)link.tap)
            sum += f64_load(args, F64_SRC, link.there);
    }
    f64_finish(args, at, sum);
}

// How many values an output is the mean of; at least 1.
BRZ_FN double f64_divisor(const f64_window_settings *s, brz_coord output) {
    double product = 1.0;
    BRZ_UNROLL
    for (int i = 0; i < F64_SPATIAL; i++) {
        const f64_axis a = s->axes[i];
        brz_index count = 0, input = output.i[F64_PIXEL + i] * a.stride - a.pad;
        for (brz_index tap = 0; tap < a.taps; tap++, input += a.dilation)
            count += s->counts_padding || (input >= 0 && input < a.input);
        product *= (double)count;
    }
    return fmax(product, 1.0);
}

BRZ_FN void f64_mean_pool(const f64_args *args, const f64_settings *settings, brz_coord at) {
    const f64_window_settings *s = &settings->window;
    double sum = 0.0;
    F64_EACH_LINK(link) {
        const double x = f64_load(args, F64_SRC, link.there);
        sum += s->backward ? x / f64_divisor(s, link.there) : x;
    }
    f64_finish(args, at, s->backward ? sum : sum / f64_divisor(s, at));
}

// Backward, F64_SRC is the outputs' gradient.
BRZ_FN void f64_convolve(const f64_args *args, const f64_settings *settings, brz_coord at) {
    const f64_window_settings *s = &settings->window;
    const brz_index read = s->backward ? s->out_channels : s->in_channels;
    const brz_index written = s->backward ? s->in_channels : s->out_channels;
    const brz_index group = at.i[F64_CHANNEL] / written, own = at.i[F64_CHANNEL] % written;
    double sum = 0.0;
    F64_EACH_LINK(link) {
        link.filter.i[F64_GROUP] = group;
        for (brz_index channel = 0; channel < read; channel++) {
            link.there.i[F64_CHANNEL] = group * read + channel;
            link.filter.i[F64_OUT] = s->backward ? channel : own;
            link.filter.i[F64_IN] = s->backward ? own : channel;
            sum += f64_load(args, F64_SRC, link.there) * f64_load(args, F64_WEIGHTS, link.filter);
        }
    }
    f64_finish(args, at, sum);
}

BRZ_FN void f64_filter_gradient(const f64_args *args, const f64_settings *settings, brz_coord at) {
    const f64_window_settings *s = &settings->window;
    brz_coord input = at, output = at;
    input.i[F64_CHANNEL] = at.i[F64_GROUP] * s->in_channels + at.i[F64_IN];
    output.i[F64_CHANNEL] = at.i[F64_GROUP] * s->out_channels + at.i[F64_OUT];
    const brz_index positions = s->axes[0].output * s->axes[1].output * s->axes[2].output;
    double sum = 0.0;
    for (brz_index position = 0; position < positions; position++) {
        bool is_inside = true;
        brz_index rest = position;
        BRZ_UNROLL
        for (int i = F64_SPATIAL - 1; i >= 0; i--) {
            const f64_axis a = s->axes[i];
            const brz_index pixel = rest % a.output * a.stride + at.i[F64_TAP + i] * a.dilation;
            output.i[F64_PIXEL + i] = rest % a.output;
            input.i[F64_PIXEL + i] = pixel - a.pad;
            is_inside &= pixel >= a.pad && pixel - a.pad < a.input;
            rest /= a.output;
        }
        for (brz_index image = 0; is_inside && image < s->images; image++) {
            input.i[F64_IMAGE] = output.i[F64_IMAGE] = image;
            sum += f64_load(args, F64_SRC, input) * f64_load(args, F64_DIFF_DST, output);
        }
    }
    f64_finish(args, at, sum);
}
