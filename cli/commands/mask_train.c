/* wavenn mask train: folders of speech and noise into a mask package. */
#include "cli.h"
#include "tools/mask/contents.h"

static void print_candidates(cli_call *call, const char *split, const wn_mask_errors *errors) {
    cli_print(call, "\n%-16s %8s %10s %9s %9s\n", split, "exact", "max error", "MAE", "MSE");
    for (int k = 0; k < WN_MASK_CANDIDATES; k++)
        cli_print(call, "%-16s %8.6f %10d %9.6f %9.6f\n", wn_mask_candidate_name(k),
                  errors[k].exact_fraction, errors[k].max_error, errors[k].mae, errors[k].mse);
}

static wn_status report(cli_call *call, const char *folder, const wn_mask_training *training) {
    const wn_mask_source *source = &training->source;
    cli_print(call, "Validation loss %.4f -> %.4f (step %lld)\n", source->initial_loss,
              source->final_loss, (long long)source->best_step);
    print_candidates(call, "Validation", training->validation);
    print_candidates(call, "Test", training->test);
    cli_print(call, "\nChose %s and wrote %s\n",
              wn_mask_candidate_name(wn_mask_choose(training->validation)), folder);
    WN_NEED(json_object_update_new(call->result, wn_mask_evaluation_json(training)) == 0);
    WN_TRY(wn_json_set(call->result, "initial_validation_loss", json_real(source->initial_loss)));
    WN_TRY(wn_json_set(call->result, "final_validation_loss", json_real(source->final_loss)));
    return wn_json_set(call->result, "package", wn_json_text(folder));
}

static wn_status run(cli_call *call) {
    const char *speech = NULL, *noise = NULL, *folder = NULL;
    int64_t seed = WN_MASK_SEED;
    const wn_flag flags[] = {
        {"speech", WN_FLAG_TEXT, &speech, "FOLDER", "recordings of clean speech",
         .use = WN_READS_RECORDINGS},
        {"noise", WN_FLAG_TEXT, &noise, "FOLDER", "recordings of noise",
         .use = WN_READS_RECORDINGS},
        {"output", WN_FLAG_TEXT, &folder, "FOLDER", "the mask package to write", 'o',
         .use = WN_WRITES_MASK_PACKAGE},
        {"seed", WN_FLAG_INTEGER, &seed, "N", "chooses the excerpts and their levels"},
        {0}};
    WN_TRY(cli_parse(call, flags));
    if (!speech || !noise || !folder)
        return wn_fail(WAVENN_USAGE, "mask train needs --speech, --noise and -o");
    WN_TRY(cli_check_outputs(call));
    wn_mask_training training;
    WN_TRY(wn_mask_train(speech, noise, seed, &call->reporter, &training));
    WN_TRY(wn_mask_package_write(folder, &training, call->force));
    return report(call, folder, &training);
}

const cli_command cli_mask_train = {"mask train", "", "Train the denoising mask", 0, 0, run};
