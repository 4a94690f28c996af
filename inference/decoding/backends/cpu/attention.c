/* Embedding, attention and the key/value caches, which hold half precision. */
#include "common.h"

typedef struct {
    const float *table, *sinusoids;
    double scale;
    const int64_t *tokens, *positions, *slots;
    float *out;
    int64_t count, width;
} EmbedArguments;

KERNEL(embed, EmbedArguments) {
    EACH(row) {
        int64_t slot = a->slots ? a->slots[row / a->count] : row / a->count, place = row % a->count;
        const float *word = a->table + a->tokens[slot * a->count + place] * a->width;
        const float *position = a->sinusoids + (a->positions ? a->positions[slot] : place) * a->width;
        for (int64_t i = 0; i < a->width; i++) a->out[row * a->width + i] = word[i] * (float)a->scale + position[i];
    }
}

INLINE __m256 load_eight(const void *row, int64_t i, const int halves) {
    return halves ? _mm256_cvtph_ps(_mm_loadu_si128((const void *)((const half *)row + i)))
                  : _mm256_loadu_ps((const float *)row + i);
}

INLINE float load_one(const void *row, int64_t i, const int halves) {
    return halves ? _cvtsh_ss(((const half *)row)[i]) : ((const float *)row)[i];
}

static void store_halves(const float *x, half *out, int64_t count) {
    int64_t i = 0;
    for (; i + 8 <= count; i += 8) _mm_storeu_si128((void *)(out + i), _mm256_cvtps_ph(_mm256_loadu_ps(x + i), 0));
    for (; i < count; i++) out[i] = _cvtss_sh(x[i], 0);
}

/* One query reads `count` rows, each of `width` keys and then `width` values. */
INLINE void attend_rows(const float *query, const void **rows, int64_t count, int64_t width, int64_t heads,
                        const int halves, float *out) {
    const int64_t size = width / heads;
    const float scale = 1 / sqrtf(size);
    float weights[count];
    for (int64_t first = 0, last = size; first < width; first += size, last += size) {
        for (int64_t t = 0; t < count; t++) {
            __m256 sums = {0};
            float rest = 0;
            int64_t i = first;
#pragma GCC unroll 4
            for (; i + 8 <= last; i += 8) sums += _mm256_loadu_ps(query + i) * load_eight(rows[t], i, halves);
            for (; i < last; i++) rest += query[i] * load_one(rows[t], i, halves);
            weights[t] = (sum_lanes(sums) + rest) * scale;
        }
        softmax(weights, count);
        int64_t i = first;
        for (; i + 32 <= last; i += 32) {
            __m256 sums[4] = {0};
            for (int64_t t = 0; t < count; t++)
                for (int v = 0; v < 4; v++) sums[v] += weights[t] * load_eight(rows[t], width + i + 8 * v, halves);
            for (int v = 0; v < 4; v++) _mm256_storeu_ps(out + i + 8 * v, sums[v]);
        }
        for (; i < last; i++) {
            float sum = 0;
            for (int64_t t = 0; t < count; t++) sum += weights[t] * load_one(rows[t], width + i, halves);
            out[i] = sum;
        }
    }
}

typedef struct {
    const float *queries;
    const char *keys_values;
    const int64_t *lengths, *slots;
    float *out;
    int64_t count, query_stride, sentence_bytes, row_bytes, halves, width, heads;
} AttendArguments;

KERNEL(attend, AttendArguments) {
    EACH(row) {
        const int64_t slot = a->slots ? a->slots[row / a->count] : row / a->count, length = a->lengths[slot];
        const void *rows[length];
        for (int64_t t = 0; t < length; t++) rows[t] = a->keys_values + slot * a->sentence_bytes + t * a->row_bytes;
        const float *query = a->queries + row * a->query_stride;
        if (a->halves) attend_rows(query, rows, length, a->width, a->heads, 1, a->out + row * a->width);
        else attend_rows(query, rows, length, a->width, a->heads, 0, a->out + row * a->width);
    }
}

typedef struct {
    Beams beams;
    const int64_t *slots;
    const float *qkv;
    half *cache;
    float *out;
    int64_t width, heads;
} HistoryArguments;

KERNEL(attend_history, HistoryArguments) {
    const Beams *b = &a->beams;
    EACH(row) {
        const int64_t slot = a->slots[row / b->width], beam = row % b->width, position = b->positions[slot];
        const int64_t *ancestors = b->ancestors + (slot * b->width + beam) * b->length;
        const float *query = a->qkv + row * 3 * a->width;
        half *cache = a->cache + slot * b->length * b->width * 2 * a->width;
        store_halves(query + a->width, cache + (position * b->width + beam) * 2 * a->width, 2 * a->width);
        const void *rows[position + 1];
        for (int64_t t = 0; t <= position; t++) rows[t] = cache + (t * b->width + ancestors[t]) * 2 * a->width;
        attend_rows(query, rows, position + 1, a->width, a->heads, 1, a->out + row * a->width);
    }
}

typedef struct { const float *keys_values; half *cache; const int64_t *slots; int64_t count, stride; } StoreArguments;

KERNEL(store, StoreArguments) {
    EACH(sentence) store_halves(a->keys_values + sentence * a->count, a->cache + a->slots[sentence] * a->stride, a->count);
}
