/* Removing noise from speech, as a stream (wavenn/stream.h) at any sample rate.
 *
 * Its results are samples too, and line up with the input: result i is sample i without the noise.
 * After a flush there are exactly as many as were pushed.
 *
 * They come a step of the model at a time, and wavenn_stream_delay is exactly the most that is ever
 * held back. So a callback that must give a sample for each that it takes starts with that many
 * zeros, and never runs dry. A stream whose results have all been pulled takes a second at once. */
#ifndef WAVENN_DENOISE_H
#define WAVENN_DENOISE_H

#include <wavenn/stream.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum wavenn_denoise_engine {
    WAVENN_DENOISE_DFN = 0,     /* DeepFilterNet3, which measures best, or `path` */
    WAVENN_DENOISE_MASK = 1,    /* the learned mask: tiny and built in, but it harms clean speech */
    WAVENN_DENOISE_SELECTOR = 2 /* DeepFilterNet3 where it changes little, else the mask */
} wavenn_denoise_engine;

typedef struct wavenn_denoise_options {
    size_t size;
    wavenn_denoise_engine engine;
    double attenuation_limit_db; /* the most that any sound is turned down; 0 is no limit */
    const wavenn_session_options *session; /* may be NULL */
    bool no_level_control; /* DeepFilterNet3 hears the level as it is, and erases faint speech */
    int64_t sample_rate;   /* of the samples and the results: 1000 to 768000; 0 is the model's */
} wavenn_denoise_options;

/* For DeepFilterNet3 and the selector, `path` is the makers' archive, a folder with its files or a
 * package, and NULL is the archive as `wavenn fetch` left it. The first engine also takes another
 * denoiser: its file, a folder of them, a description (docs/denoise.md) or a package. For the mask
 * `path` is an AFC1 file or a package, and NULL is the built-in weights. `options` may be NULL. */
WAVENN_API wavenn_error *wavenn_denoise_open(const char *path,
                                             const wavenn_denoise_options *options,
                                             wavenn_stream **out_stream);

#ifdef __cplusplus
}
#endif

#endif
