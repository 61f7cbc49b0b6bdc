/* Camera frames: one call gives a frame's classes, boxes or mask.
 *
 *     wavenn_frame frame = {sizeof frame, WAVENN_NV12, 1920, 1080, bytes};
 *     const wavenn_vision_result *seen;
 *     if (!(error = wavenn_vision_run(vision, &frame, &seen)))
 *         for (size_t i = 0; i < seen->box_count; i++)
 *             use(&seen->boxes[i]);
 *
 * The package says how a frame becomes the model's input, and how its outputs are read. While the
 * frames keep their size and all goes well, that allocates nothing. A handle serves one thread at a
 * time. */
#ifndef WAVENN_VISION_H
#define WAVENN_VISION_H

#include <wavenn/session.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum wavenn_pixel_format {
    WAVENN_RGB = 0, /* three bytes for each pixel, red first */
    WAVENN_BGR = 1, /* blue first, as in OpenCV */
    WAVENN_NV12 = 2 /* a plane of Y, and a plane with a U and a V for each 2 x 2 pixels */
} wavenn_pixel_format;

typedef enum wavenn_colour_matrix {
    WAVENN_BT601 = 0, /* most cameras, JPEG, and OpenCV's COLOR_YUV2RGB_NV12 */
    WAVENN_BT709 = 1  /* most HD video */
} wavenn_colour_matrix;

/* A view of the caller's bytes, which are only read, and only during the call. */
typedef struct wavenn_frame {
    size_t size;
    wavenn_pixel_format format;
    int width, height;
    const uint8_t *pixels; /* the top row; for NV12, of Y */
    ptrdiff_t stride;      /* bytes from a row to the one below, or 0 if the rows have no gaps */

    /* For NV12. */
    const uint8_t *chroma;   /* NULL if it follows the last row of Y */
    ptrdiff_t chroma_stride; /* 0 is `stride` */
    wavenn_colour_matrix matrix;
    bool full_range; /* Y is from 0 to 255, and not from 16 to 235 */
} wavenn_frame;

/* A label is NULL for a class with no name, and else valid until the handle is closed. */
typedef struct wavenn_class {
    int index;
    const char *label;
    double score; /* a probability */
} wavenn_class;

typedef struct wavenn_box {
    int index; /* of its class */
    const char *label;
    double score;
    double left, top, right, bottom; /* in the frame's pixels, from 0 to its width or height */
} wavenn_box;

/* In a mask: a pixel that --resize or --crop cut off, so that the model did not see it. */
#define WAVENN_UNSEEN 0xffff

/* What is not of the model's task is empty. It may grow at its end. */
typedef struct wavenn_vision_result {
    const wavenn_class *classes; /* all of them, the likeliest first */
    size_t class_count;
    const wavenn_box *boxes; /* the best first */
    size_t box_count;
    const uint16_t *mask; /* the class of each of the frame's pixels, in rows with no gaps */
    int width, height;    /* the frame's */
} wavenn_vision_result;

typedef struct wavenn_vision_options {
    size_t size;
    const char *task;   /* "classify", "detect" or "segment"; NULL is the package's */
    double min_score;   /* of a box, or of a pixel in a mask of one channel; 0 is the usual one */
    double max_overlap; /* past which the better box of a class suppresses; 0 is the head's own */
    int max_boxes;      /* 0 is 300 */
    const wavenn_session_options *session; /* may be NULL */
} wavenn_vision_options;

typedef struct wavenn_vision wavenn_vision;

/* Opens a package that was made with --task classify, detect or segment. libwavenn also opens a
 * model file, given its task. `options` may be NULL. */
WAVENN_API wavenn_error *wavenn_vision_open(const char *path, const wavenn_vision_options *options,
                                            wavenn_vision **out_vision);

/* "classify", "detect" or "segment". */
WAVENN_API const char *wavenn_vision_task(const wavenn_vision *vision);

/* The names of the classes by their numbers, with NULL for one that has none. A model with no names
 * has a count of 0. Valid until the handle is closed. */
WAVENN_API const char *const *wavenn_vision_labels(const wavenn_vision *vision, size_t *out_count);

/* The result is valid until the next run or the close. */
WAVENN_API wavenn_error *wavenn_vision_run(wavenn_vision *vision, const wavenn_frame *frame,
                                           const wavenn_vision_result **out_result);

/* What has run where, as one JSON object. Valid until the next call on the handle. */
WAVENN_API wavenn_error *wavenn_vision_evidence(wavenn_vision *vision, const char **out_json);

/* Always frees the handle, which may be NULL. An error means that the device's cleanup failed. */
WAVENN_API wavenn_error *wavenn_vision_close(wavenn_vision *vision);

#ifdef __cplusplus
}
#endif

#endif
