/* What `denoise` and `mask evaluate` share: the flags that choose an engine, and its evidence. */
#ifndef WN_CLI_DENOISER_H
#define WN_CLI_DENOISER_H

#include "cli.h"
#include "tasks/denoise/model.h"

typedef struct {
    const char *engine, *model_path, *mask_path;
    wn_digest audio; /* of the input, if that is a file and evidence was asked for */
    double attenuation_limit_db;
    bool no_level_control;
    wn_execution_flags execution;
    wn_denoise_model model;
    wn_flag flags[6];
} cli_denoiser;

/* Returns the entry to put in the command's own table. Set the default `engine` first. */
wn_flag cli_denoiser_flags(cli_denoiser *denoiser, const char *engine_help);

/* Before cli_execution_check, as the fetched model is an input too. */
wn_status cli_denoiser_use_fetched(cli_call *call, cli_denoiser *denoiser);

/* After that: opens `denoiser->model`. */
wn_status cli_denoiser_open(cli_call *call, cli_denoiser *denoiser);

/* Ends the model's session, and gives its evidence. */
wn_status cli_denoiser_close(cli_call *call, cli_denoiser *denoiser, json_t **out_evidence);

#endif
