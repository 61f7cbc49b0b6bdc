#include "import/dfn/config.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/json.h"
#include "tasks/denoise/dfn_settings.h"

#define HOP_SECONDS 0.01

/* Variants with other values have the same ports, and would run and sound wrong. All settings that
 * are named nowhere here are about training, or are built into the graphs. */
static const struct {
    const char *key, *value;
} fixed[] = {{"model", "deepfilternet3"}, {"sr", "48000"},       {"fft_size", "960"},
             {"hop_size", "480"},         {"nb_erb", "32"},      {"nb_df", "96"},
             {"df_order", "5"},           {"df_lookahead", "2"}, {"conv_lookahead", "2"},
             {"df_n_iter", "1"},          {"mask_pf", "false"},  {"mask_only", "false"},
             {"df_only", "false"}};

/* NaN for other text. Python reads some words as truth values. */
static double number_of(const char *text) {
    if (!strcasecmp(text, "false") || !strcasecmp(text, "no") || !strcasecmp(text, "off"))
        return 0;
    json_t *parsed = json_loads(text, JSON_DECODE_ANY, NULL);
    double number = json_is_number(parsed) ? json_number_value(parsed) : NAN;
    json_decref(parsed);
    return number;
}

/* The makers round it to three places, or to as many as keep it under 1. */
static float memory_for(double seconds) {
    double exact = exp(-HOP_SECONDS / seconds), scale = 1000;
    while (round(exact * scale) >= scale && scale < 1e7)
        scale *= 10;
    return (float)(round(exact * scale) / scale);
}

static wn_status heed(const char *key, const char *value, wn_dfn_settings *settings,
                      bool *has_alpha) {
    for (size_t i = 0; i < WN_COUNT(fixed); i++)
        if (!strcasecmp(key, fixed[i].key) && strcasecmp(value, fixed[i].value) != 0 &&
            number_of(value) != number_of(fixed[i].value))
            return wn_fail(WAVENN_INVALID, "it has '%s = %s', and wavenn runs only '%s = %s'", key,
                           value, fixed[i].key, fixed[i].value);
    if (!strcasecmp(key, "norm_alpha")) {
        settings->memory = (float)number_of(value);
        *has_alpha = true;
    }
    if (!strcasecmp(key, "norm_tau") && !*has_alpha)
        settings->memory = memory_for(number_of(value));
    if (!strcasecmp(key, "min_nb_erb_freqs"))
        settings->narrowest_band = (float)number_of(value);
    return wn_dfn_settings_are_sound(*settings)
               ? WN_OK
               : wn_fail(WAVENN_INVALID, "'%s = %s' is out of range", key, value);
}

wn_status wn_dfn_config_attach(const char *config, wn_graph *graph) {
    wn_dfn_settings settings = WN_DFN_USUAL_SETTINGS;
    char section[32] = "df", line[128], key[32], value[32];
    bool has_alpha = false;
    config += wn_byte_order_mark(config);
    for (size_t length; *config; config += length + (config[length] != '\0')) {
        length = strcspn(config, "\r\n");
        snprintf(line, sizeof line, "%.*s", (int)WN_MIN(length, sizeof line - 1), config);
        sscanf(line, " [%31[^]]", section);
        bool matters = !strcasecmp(section, "df") || !strcasecmp(section, "deepfilternet") ||
                       !strcasecmp(section, "train");
        if (matters && sscanf(line, " %31[A-Za-z0-9_] %*1[=:] %31[^ \t#;]", key, value) == 2)
            WN_TRY(heed(key, value, &settings, &has_alpha));
    }
    return wn_dfn_settings_attach(settings, graph);
}
