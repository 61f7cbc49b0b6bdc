/* The mask package: nine files that follow from one training result. */
#ifndef WN_TOOLS_MASK_PACKAGE_H
#define WN_TOOLS_MASK_PACKAGE_H

#include "tools/mask/train.h"

enum { WN_MASK_VECTORS = 6, WN_MASK_CALL_FRAMES = 96 };

/* What the commands use of one. */
typedef struct {
    wn_mask mask;
    uint8_t features[WN_MASK_VECTORS]
                    [WN_BINS]; /* of the frozen vectors, in the mask's input type */
} wn_mask_package;

/* The vectors as an input of affine-model.onnx, repeated to fill its frames. */
wn_status wn_mask_vector_input(wn_arena *arena, const wn_mask_package *package, int64_t frames,
                               wn_tensor *out_input);

/* By the names of its files, so that a damaged one still counts. */
bool wn_is_mask_package(const char *path);

/* Refuses an output that exists, and even with `force` one that is not a mask package. */
wn_status wn_mask_package_check_output(const char *folder, bool force);

wn_status wn_mask_package_write(const char *folder, const wn_mask_training *training, bool force);

/* Checks each file against the manifest, and the weights against their contract. */
wn_status wn_mask_package_read(const char *folder, wn_mask_package *out_package);

/* Reads it, works out every file's numbers again from the stored training result, and compares. */
wn_status wn_mask_package_verify(const char *folder, wn_mask_training *out_training);

#endif
