/* A kernel takes its arguments as a struct of 8-byte fields, in the order that `__init__.py` packs them,
   and works on items [begin, end), so that threads can share it. */
#pragma once

#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define KERNEL(name, arguments) void name(const arguments *a, int64_t begin, int64_t end)
#define EACH(item) for (int64_t item = begin; item < end; item++)
#define INLINE static inline __attribute__((always_inline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

typedef uint16_t half;

/* The fields of `search.Beams`, then its sizes. */
typedef struct {
    const uint8_t *rules;
    int64_t *source_lengths, *positions, *done;
    float *scores;
    int64_t *ended, *tokens, *owed, *room, *history, *ancestors;
    int64_t width, length, vocabulary;
} Beams;

/* e^x to about 2e-7, in a form that the compiler can vectorise. NaN stays NaN. */
INLINE float exponential(float x) {
    x = x < -87.0f ? -87.0f : x;
    x = x > 87.0f ? 87.0f : x;
    const float rounder = 12582912.0f; /* 1.5 * 2^23: adding it leaves a whole number in the low bits */
    union { float value; uint32_t bits; } power = {x * 1.44269504f + rounder};
    float n = power.value - rounder;
    float r = x - n * 0.693359375f + n * 2.12194440e-4f;
    float series = 1 + r * (1 + r * (1 / 2.f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f + r * (1 / 720.f))))));
    power.bits = (power.bits + 127) << 23;
    return series * power.value;
}

INLINE float sigmoid(float x) { return 1 / (1 + exponential(-x)); }

INLINE float sum_lanes(__m256 v) {
    __m128 four = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

INLINE void find_range(const float *x, int64_t count, float *lowest, float *highest) {
    __m256 low = _mm256_set1_ps(x[0]), high = low;
    int64_t i = 0;
    for (; i + 16 <= count; i += 16) {
        __m256 first = _mm256_loadu_ps(x + i), second = _mm256_loadu_ps(x + i + 8);
        low = _mm256_min_ps(low, _mm256_min_ps(first, second));
        high = _mm256_max_ps(high, _mm256_max_ps(first, second));
    }
    float least = x[0], most = x[0];
    for (int lane = 0; lane < 8; lane++) least = MIN(least, low[lane]), most = MAX(most, high[lane]);
    for (; i < count; i++) least = MIN(least, x[i]), most = MAX(most, x[i]);
    *lowest = least, *highest = most;
}

INLINE void softmax(float *x, int64_t count) {
    float lowest, peak, total = 0;
    find_range(x, count, &lowest, &peak);
#pragma omp simd reduction(+ : total)
    for (int64_t i = 0; i < count; i++) total += x[i] = exponential(x[i] - peak);
    for (int64_t i = 0; i < count; i++) x[i] *= 1 / total;
}
