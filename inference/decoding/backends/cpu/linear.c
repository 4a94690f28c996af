/* Linear layers as int8 products. Each row of activations has its own scale, so no sentence affects another. */
#include "common.h"

#ifdef __AVX512VNNI__
enum { LANES = 16, VECTORS = 4, LEVELS = 255 };
#else
/* AVX2 sums four products in 16 bits. They fit with 7-bit activations and the weights of `_quantise`. */
enum { LANES = 8, VECTORS = 2, LEVELS = 127 };
#endif
enum { PANEL = LANES * VECTORS, TILE_ROWS = 5 };
enum { IDENTITY, RELU, SWISH, GELU, SIGMOID };
const int64_t panel_columns = PANEL;

typedef int32_t ints __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

/* Adds to each lane the products of four unsigned bytes with four signed weights, twice. */
INLINE ints add_products(ints sums, ints first, ints second, const ints *weights) {
#ifdef __AVX512VNNI__
    __m512i once = _mm512_dpbusd_epi32((__m512i)sums, (__m512i)first, (__m512i)weights[0]);
    return (ints)_mm512_dpbusd_epi32(once, (__m512i)second, (__m512i)weights[VECTORS]);
#else
    __m256i fours = _mm256_add_epi16(_mm256_maddubs_epi16((__m256i)first, (__m256i)weights[0]),
                                     _mm256_maddubs_epi16((__m256i)second, (__m256i)weights[VECTORS]));
    sums += (ints)_mm256_madd_epi16(fours, _mm256_set1_epi16(1));
    __asm__("" : "+x"(sums)); /* or the compiler postpones the sums and runs out of registers */
    return sums;
#endif
}

static void normalise(const float *x, const float *weight, const float *bias, float *out, int64_t width) {
    float mean = 0, variance = 0;
#pragma omp simd reduction(+ : mean)
    for (int64_t i = 0; i < width; i++) mean += x[i];
    mean /= width;
#pragma omp simd reduction(+ : variance)
    for (int64_t i = 0; i < width; i++) variance += (x[i] - mean) * (x[i] - mean);
    float scale = 1 / sqrtf(variance / width + 1e-5f);
#pragma omp simd
    for (int64_t i = 0; i < width; i++) out[i] = (x[i] - mean) * scale * weight[i] + bias[i];
}

typedef struct { const float *x, *weight, *bias; float *out; int64_t width; } NormArguments;

KERNEL(norm, NormArguments) {
    EACH(row) normalise(a->x + row * a->width, a->weight, a->bias, a->out + row * a->width, a->width);
}

typedef struct {
    const float *x, *beside, *norm_weight, *norm_bias;
    uint8_t *levels;    /* [rows, depth] */
    float (*ranges)[2]; /* a value is ranges[row][0] + level * ranges[row][1] */
    int64_t width, depth;
} QuantiseArguments;

KERNEL(quantise, QuantiseArguments) {
    const int64_t width = a->width, count = a->beside ? 2 * width : width;
    float prepared[count];
    EACH(row) {
        const float *x = a->x + row * width;
        if (a->norm_weight) normalise(x, a->norm_weight, a->norm_bias, prepared, width);
        if (a->beside) {
            memcpy(prepared, x, width * sizeof *x);
            memcpy(prepared + width, a->beside + row * width, width * sizeof *x);
        }
        if (a->norm_weight || a->beside) x = prepared;
        float lowest, highest;
        find_range(x, count, &lowest, &highest);
        const float step = MAX(highest - lowest, 1e-30f) / LEVELS, inverse = 1 / step;
        uint8_t *levels = a->levels + row * a->depth; /* any byte past `count` meets a zero weight */
#pragma omp simd
        for (int64_t i = 0; i < count; i++) levels[i] = (int32_t)((x[i] - lowest) * inverse + 0.5f);
        a->ranges[row][0] = lowest, a->ranges[row][1] = step;
    }
}

typedef struct {
    const uint8_t *levels;
    const float (*ranges)[2];
    const int8_t *weights;            /* [panels, depth / 4, PANEL, 4] */
    const float (*columns)[3][PANEL]; /* each output's scale, sum of weights, and bias */
    const float *residual;
    float *out;
    int64_t rows, depth, outputs, activation;
} MultiplyArguments;

INLINE void activate(float *y, int64_t activation) {
    if (activation == RELU)
        for (int i = 0; i < PANEL; i++) y[i] = y[i] < 0 ? 0 : y[i];
    else if (activation == SWISH)
        for (int i = 0; i < PANEL; i++) y[i] *= sigmoid(y[i]);
    else if (activation == SIGMOID)
        for (int i = 0; i < PANEL; i++) y[i] = sigmoid(y[i]);
    else if (activation == GELU)
        for (int i = 0; i < PANEL; i++) y[i] *= 0.5f * (1 + erff(y[i] * 0.70710678f));
}

/* `rows` is a constant at each call, so the sums stay in registers. */
INLINE void sum_tile(const uint8_t *levels, const ints *weights, int64_t depth, const int rows, ints *result) {
    ints sums[TILE_ROWS][VECTORS] = {0};
    for (int64_t k = 0; k < depth; k += 8, weights += 2 * VECTORS)
#pragma GCC unroll 8
        for (int row = 0; row < rows; row++) {
            int32_t first, second;
            memcpy(&first, levels + row * depth + k, 4);
            memcpy(&second, levels + row * depth + k + 4, 4);
#ifndef __AVX512VNNI__
            __asm__("" : "+r"(weights)); /* reloads the weights for each row, as 16 registers cannot keep them */
#endif
#pragma GCC unroll 4
            for (int v = 0; v < VECTORS; v++)
                sums[row][v] = add_products(sums[row][v], first + (ints){0}, second + (ints){0}, weights + v);
        }
#pragma GCC unroll 8
    for (int row = 0; row < rows; row++)
#pragma GCC unroll 4
        for (int v = 0; v < VECTORS; v++) result[row * VECTORS + v] = sums[row][v];
}

INLINE void finish_row(const MultiplyArguments *a, const int32_t *sums, int64_t row, int64_t panel) {
    const float(*columns)[PANEL] = a->columns[panel];
    const float lowest = a->ranges[row][0], step = a->ranges[row][1];
    const int64_t count = a->outputs - panel * PANEL, offset = row * a->outputs + panel * PANEL;
    float y[PANEL];
#pragma omp simd
    for (int i = 0; i < PANEL; i++) y[i] = sums[i] * step * columns[0][i] + lowest * columns[1][i] + columns[2][i];
    activate(y, a->activation);
    float *out = a->out + offset;
    if (count < PANEL) {
        for (int i = 0; i < count; i++) out[i] = y[i] + (a->residual ? a->residual[offset + i] : 0);
        return;
    }
    if (a->residual)
#pragma omp simd
        for (int i = 0; i < PANEL; i++) y[i] += a->residual[offset + i];
#pragma omp simd
    for (int i = 0; i < PANEL; i++) out[i] = y[i];
}

KERNEL(multiply, MultiplyArguments) {
    _Alignas(64) int32_t sums[TILE_ROWS][PANEL];
    EACH(panel) for (int64_t first = 0; first < a->rows; first += TILE_ROWS) {
        const int rows = MIN(a->rows - first, TILE_ROWS);
        const uint8_t *levels = a->levels + first * a->depth;
        const ints *weights = (const ints *)(a->weights + panel * PANEL * a->depth);
#define TILE(count) case count: sum_tile(levels, weights, a->depth, count, (ints *)sums); break;
        switch (rows) { TILE(1) TILE(2) TILE(3) TILE(4) TILE(5) }
        for (int row = 0; row < rows; row++) finish_row(a, sums[row], first + row, panel);
    }
}
