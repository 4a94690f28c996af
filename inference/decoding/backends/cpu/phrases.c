/* The phrase block's own operations; `model/phrases.py` has the equations. */
#include "common.h"

INLINE int64_t phrase_size(int64_t length) { return MAX(MIN(8, length / 6), 3); }
INLINE int64_t phrase_count(int64_t length) { return (length + phrase_size(length) - 1) / phrase_size(length); }

typedef struct { const int64_t *lengths; int64_t *out; } CountArguments;

KERNEL(phrase_counts, CountArguments) { EACH(sentence) a->out[sentence] = phrase_count(a->lengths[sentence]); }

typedef struct { const float *d; const int64_t *lengths; float *out; int64_t span, width; } MeanArguments;

KERNEL(phrase_means, MeanArguments) {
    const int64_t width = a->width;
    EACH(row) {
        const int64_t length = a->lengths[row / a->span], token = row % a->span, size = phrase_size(length);
        const int64_t first = token - token % size, count = token < length ? MIN(size, length - first) : 0;
        const float *d = a->d + (row - token + first) * width;
        float *out = memset(a->out + row * width, 0, width * sizeof *out);
        for (int64_t j = 0; j < count; j++)
            for (int64_t i = 0; i < width; i++) out[i] += d[j * width + i] * (1.0f / count);
    }
}

typedef struct { const float *scores, *d; const int64_t *lengths; float *out; int64_t span, phrases, width; } PoolArguments;

KERNEL(pool_phrases, PoolArguments) {
    const int64_t width = a->width;
    float peaks[width], totals[width];
    EACH(row) {
        const int64_t sentence = row / a->phrases, length = a->lengths[sentence], size = phrase_size(length);
        const int64_t first = row % a->phrases * size, count = MIN(size, length - first);
        float *out = memset(a->out + row * width, 0, width * sizeof *out);
        if (count <= 0) continue;
        const float *scores = a->scores + (sentence * a->span + first) * width;
        const float *d = a->d + (sentence * a->span + first) * width;
        for (int64_t i = 0; i < width; i++) peaks[i] = scores[i], totals[i] = 0;
        for (int64_t j = 1; j < count; j++)
            for (int64_t i = 0; i < width; i++) peaks[i] = MAX(peaks[i], scores[j * width + i]);
        for (int64_t j = 0; j < count; j++)
#pragma omp simd
            for (int64_t i = 0; i < width; i++) {
                float weight = exponential(scores[j * width + i] - peaks[i]);
                totals[i] += weight;
                out[i] += weight * d[j * width + i];
            }
        for (int64_t i = 0; i < width; i++) out[i] /= totals[i];
    }
}

typedef struct { const float *queries, *keys_values; const int64_t *lengths; float *out; int64_t span, phrases, width; } SlotArguments;

KERNEL(slot_updates, SlotArguments) {
    const int64_t width = a->width;
    float attention[a->phrases], totals[a->phrases];
    EACH(sentence) {
        const int64_t length = a->lengths[sentence], count = phrase_count(length);
        const float *queries = a->queries + sentence * a->phrases * width;
        float *out = memset(a->out + sentence * a->phrases * width, 0, a->phrases * width * sizeof *out);
        memset(totals, 0, sizeof totals);
        for (int64_t token = 0; token < length; token++) {
            const float *key = a->keys_values + (sentence * a->span + token) * 2 * width, *value = key + width;
            for (int64_t k = 0; k < count; k++) {
                float score = 0;
#pragma omp simd reduction(+ : score) simdlen(32)
                for (int64_t i = 0; i < width; i++) score += key[i] * queries[k * width + i];
                attention[k] = score / sqrtf(width);
            }
            softmax(attention, count);
            for (int64_t k = 0; k < count; k++) {
                const float weight = attention[k] + 1e-8f;
                totals[k] += weight;
#pragma omp simd
                for (int64_t i = 0; i < width; i++) out[k * width + i] += weight * value[i];
            }
        }
        for (int64_t k = 0; k < count; k++)
            for (int64_t i = 0; i < width; i++) out[k * width + i] /= totals[k];
    }
}

typedef struct { const float *from_input, *from_state, *state; float *out; int64_t width; } GruArguments;

KERNEL(gru_update, GruArguments) {
    const int64_t width = a->width;
    EACH(row) {
        const float *x = a->from_input + row * 3 * width, *h = a->from_state + row * 3 * width;
        const float *state = a->state + row * width;
        float *out = a->out + row * width;
#pragma omp simd
        for (int64_t i = 0; i < width; i++) {
            float reset = sigmoid(x[i] + h[i]), keep = sigmoid(x[width + i] + h[width + i]);
            float new = 2 * sigmoid(2 * (x[2 * width + i] + reset * h[2 * width + i])) - 1; /* tanh */
            out[i] = new + keep * (state[i] - new);
        }
    }
}

typedef struct { const float *alpha, *h, *x; float *out; } GateArguments;

KERNEL(gate, GateArguments) { EACH(i) a->out[i] = a->alpha[i] * a->h[i] + (1 - a->alpha[i]) * a->x[i]; }
