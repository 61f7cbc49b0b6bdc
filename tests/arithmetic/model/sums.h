/* The NN engine's sums of products. */
#ifndef WN_TESTS_MODEL_SUMS_H
#define WN_TESTS_MODEL_SUMS_H

#include <stddef.h>

typedef struct sums sums;

/* `count` sums of the same `terms` inputs. `weights` is [terms, count], and `biases` may be NULL.
 */
sums *sums_create(size_t terms, size_t count, const float *weights, const float *biases);

/* Result i goes to `results[i * stride]`. */
void sums_run(const sums *self, const float *inputs, float *results, size_t stride);

#endif
