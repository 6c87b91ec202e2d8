// What math/formulas.h is written in, for the GPU dialects: there a `real` is one float.
// The CPU engine defines the same names over vectors.
typedef float real;
#define REAL_FN BRZ_FN

REAL_FN real real_of(float x) { return x; }
REAL_FN real real_select(bool condition, real yes, real no) { return condition ? yes : no; }
REAL_FN real real_fma(real a, real b, real c) { return a * b + c; }
REAL_FN real real_abs(real x) { return fabs(x); }
REAL_FN real real_round(real x) { return rint(x); }
REAL_FN real real_exp(real x) { return exp(x); }
REAL_FN real real_expm1(real x) { return expm1(x); }
REAL_FN real real_log(real x) { return log(x); }
REAL_FN real real_log1p(real x) { return log1p(x); }
REAL_FN real real_tanh(real x) { return tanh(x); }
REAL_FN real real_erf(real x) { return erf(x); }
REAL_FN real real_pow(real x, real y) { return pow(x, y); }
// `limit` if x is NaN: one instruction, where the NaN reaches the result by another way.
REAL_FN real real_at_most(real x, real limit) { return fmin(x, limit); }
