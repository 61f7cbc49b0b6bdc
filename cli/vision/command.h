/* What `classify`, `detect` and `segment` share: all but their own flags and findings. */
#ifndef WN_CLI_VISION_COMMAND_H
#define WN_CLI_VISION_COMMAND_H

#include "media/picture.h"
#include "vision/batch.h"
#include "vision/paths.h"

typedef struct vision_job vision_job;

typedef struct {
    const wn_task_kind *task;

    /* Adds the findings to an image's entry. */
    wn_status (*describe)(vision_job *job, const vision_shot *shot,
                          const wavenn_vision_result *seen, json_t *entry);

    /* The same for people, below the image's name. */
    void (*print)(cli_call *call, const json_t *entry);

    /* The rest may be NULL. */
    void (*draw)(wn_picture *picture, const wavenn_vision_result *seen, const json_t *entry);
    wn_status (*begin)(vision_job *job); /* once the model is open */
    wn_status (*end)(vision_job *job); /* once its device is closed, if the inputs were all tried */
} vision_kind;

enum { VISION_DRAW, VISION_MASKS, VISION_OUTPUTS };

/* A command's own state starts with this. */
struct vision_job {
    cli_call *call;
    const vision_kind *kind;

    /* For the command to set, through its flags or before vision_run. */
    vision_output outputs[VISION_OUTPUTS];
    wavenn_vision_options limits;
    bool photos_only;

    const char *model_path, *format;
    wn_task_flags task;
    wn_execution_flags execution;
    wn_paths inputs;
    vision_model model;
    wn_video_writer *videos[VISION_OUTPUTS]; /* of the video that is being read */
};

/* A command's first step, and its last. */
wn_status vision_parse(vision_job *job, const wn_flag *own_flags);
wn_status vision_run(vision_job *job);

/* An item of a list in an entry, with its figure under some key. A label that it lacks is "". */
typedef struct {
    size_t class;
    const char *label;
    double figure;
} vision_finding;

vision_finding vision_finding_at(const json_t *list, size_t index, const char *figure_key);

/* A line for each item, with its figure as a percentage. */
void vision_print_classes(cli_call *call, const json_t *list, const char *figure_key);

#endif
