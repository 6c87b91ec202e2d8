// The reference's own conversions and index arithmetic.
#pragma once

#include <brazen/brazen.h>
#include <stdbool.h>

typedef enum ref_rounding { REF_NEAREST_EVEN, REF_DOWN, REF_UP } ref_rounding;

int ref_bits(brz_dtype dtype);
int ref_bytes(brz_dtype dtype);     // rounded up
double ref_lowest(brz_dtype dtype); // finite
double ref_highest(brz_dtype dtype);
bool ref_is_integer(brz_dtype dtype);

// The spacing of a floating-point type's values around `x`.
double ref_ulp(brz_dtype dtype, double x);
// A value of the type. Floats overflow to infinity, or else to NaN; integers and f4 have neither,
// so they saturate and take NaN as 0. e8m0 truncates the magnitude.
double ref_round(brz_dtype dtype, double x, ref_rounding rounding);

// Offsets count elements.
uint64_t ref_load_bits(brz_dtype dtype, const void *data, int64_t offset);
void ref_store_bits(brz_dtype dtype, void *data, int64_t offset, uint64_t bits);
double ref_load(brz_dtype dtype, const void *data, int64_t offset);
void ref_store(brz_dtype dtype, void *data, int64_t offset, double x);

// The rest take tensors with fixed dims and strides.

// A dim's size with its padding.
int64_t ref_padded_dim(const brz_tensor *tensor, int dim);
// What position `at` along one dim adds to an element's offset.
int64_t ref_dim_offset(const brz_tensor *tensor, int dim, int64_t at);
// `index` has the tensor's rank. Dims of size 1 broadcast.
int64_t ref_offset(const brz_tensor *tensor, const int64_t *index);
