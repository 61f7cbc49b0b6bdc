/* The two ends of wavenn_vision_run, each alone, for scripts/bench_frames.py to call. */
#include <stdlib.h>

#include "tasks/vision.h"

WAVENN_API const void *bench_prepare(wavenn_vision *vision, const wavenn_frame *frame);
WAVENN_API const wavenn_vision_result *bench_decode(wavenn_vision *vision, wn_tensor *output,
                                                    int width, int height);

const void *bench_prepare(wavenn_vision *vision, const wavenn_frame *frame) {
    wn_vision_input input;
    if (wn_vision_prepare_frame(vision, NULL, frame, &input))
        abort();
    return input.tensor.data;
}

const wavenn_vision_result *bench_decode(wavenn_vision *vision, wn_tensor *output, int width,
                                         int height) {
    const wavenn_vision_result *result;
    if (wn_vision_decode(vision, (wn_tensors){output, 1}, (wn_image_size){width, height}, &result))
        abort();
    return result;
}
