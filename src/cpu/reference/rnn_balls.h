// Ball arithmetic: ranges as a middle and a radius, which are cheap enough to carry through every
// step of a network. Each operation adds the most that f32 may lose in it, so the bounds hold for
// any data. They stay tight where a step shrinks errors, as it does with `check`'s weights.
#pragma once

#include <math.h>

#include "cpu/reference/range.h"

typedef struct ball {
    double exact, middle, radius;
} ball;

#define BALL_ULP 0x1p-23
#define BALL_FUNCTION_ULPS 8 // as in algorithms.c
#define BALL_FLOOR 1e-36

static inline ball ball_of(double x) { return (ball){x, x, 0}; }
static inline double ball_reach(ball x) { return fabs(x.middle) + x.radius; }

static inline ball ball_between(double exact, double a, double b) {
    return (ball){exact, (a + b) / 2, fabs(b - a) / 2};
}

// A whole unit of both terms allows a sum of three in either order.
static inline ball ball_add(ball a, ball b) {
    return (ball){a.exact + b.exact, a.middle + b.middle,
                  a.radius + b.radius + BALL_ULP * (ball_reach(a) + ball_reach(b))};
}

static inline ball ball_sub(ball a, ball b) {
    return ball_add(a, (ball){-b.exact, -b.middle, b.radius});
}

static inline ball ball_mul(ball a, ball b) {
    const double middle = a.middle * b.middle;
    return (ball){a.exact * b.exact, middle,
                  ball_reach(a) * ball_reach(b) * (1 + BALL_ULP) - fabs(middle) + BALL_FLOOR};
}

// What a sum of `count` terms may lose, in any order, as a share of their magnitudes.
static inline double ball_sum_error(int64_t count) {
    return (2 * sqrt((double)count) + 2) * BALL_ULP;
}

static inline void ball_add_term(ball *sum, ball term, int64_t count) {
    sum->exact += term.exact;
    sum->middle += term.middle;
    sum->radius += term.radius + ball_sum_error(count) * ball_reach(term);
}

static inline ball ball_one_minus(ball x) { return ball_sub(ball_of(1), x); }

// `f` is monotonic.
static inline ball ball_through(double (*f)(double), ball x) {
    ball y = ball_between(f(x.exact), f(x.middle - x.radius), f(x.middle + x.radius));
    y.radius += BALL_FUNCTION_ULPS * BALL_ULP * ball_reach(y) + BALL_FLOOR;
    return y;
}

static inline double logistic_of(double x) { return 1 / (1 + exp(-x)); }
static inline ball ball_logistic(ball x) { return ball_through(logistic_of, x); }
static inline ball ball_tanh(ball x) { return ball_through(tanh, x); }

// The derivatives, from the functions' values.
static inline ball ball_logistic_slope(ball y) { return ball_mul(y, ball_one_minus(y)); }
static inline ball ball_tanh_slope(ball y) {
    ball slope = ball_one_minus(ball_mul(y, y));
    slope.radius += 4 * BALL_ULP;
    return slope;
}

static inline ref_range ball_anything(double exact) {
    return (ref_range){.exact = exact, .low = -INFINITY, .high = INFINITY, .may_be_nan = true};
}

static inline ref_range ball_range(ball x) {
    if (isnan(x.exact)) return ref_exactly(NAN);
    if (!isfinite(x.radius)) return ball_anything(x.exact);
    return (ref_range){.exact = x.exact, .low = x.middle - x.radius, .high = x.middle + x.radius};
}
