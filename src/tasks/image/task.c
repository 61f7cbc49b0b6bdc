/* Any model that takes a photo, whatever it gives. */
#include "tasks/photo.h"

const wn_task_kind wn_task_image = {.name = "image",
                                    .options_size = sizeof(wn_photo_options),
                                    .options = {WN_PHOTO_OPTIONS},
                                    .fit = wn_photo_fit,
                                    .streaming = wn_photo_streaming,
                                    .inputs = wn_photo_inputs};
