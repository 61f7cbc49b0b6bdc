#include "vision/paths.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "folders.h"
#include "media/inputs.h"
#include "media/picture.h"
#include "media/video.h"

static bool is_photo_or_video(const char *path) {
    return wn_is_photo(path) || (wn_is_video(path) && !wn_video_is_live(path));
}

static wn_status add_folder(cli_call *call, const char *folder, bool takes_videos, wn_words spared,
                            wn_paths *inputs) {
    wn_paths found = {0};
    size_t before = inputs->count;
    WN_TRY(wn_folder_walk(&call->arena, folder, takes_videos ? is_photo_or_video : wn_is_photo,
                          &found));
    for (size_t i = 0; i < found.count; i++)
        if (!cli_is_spared(found.items[i], folder, spared)) {
            WN_APPEND(&call->arena, inputs->items, inputs->count, found.items[i]);
            WN_TRY(cli_use(call, WN_READS_FILE, found.items[i]));
        }
    if (inputs->count > before)
        return WN_OK;
    return wn_fail(WAVENN_INVALID, "%s holds no JPEG or PNG photo%s", folder,
                   takes_videos ? ", and no video" : "");
}

wn_status vision_list_inputs(cli_call *call, wn_words operands, bool takes_videos, wn_words spared,
                             wn_paths *out_inputs) {
    *out_inputs = (wn_paths){0};
    for (size_t i = 0; i < operands.count; i++) {
        const char *path = operands.items[i];
        if (wn_path_is_folder(path)) {
            WN_TRY(add_folder(call, path, takes_videos, spared, out_inputs));
            continue;
        }
        if (operands.count > 1 && takes_videos && wn_video_is_live(path))
            return wn_fail(WAVENN_USAGE, "%s is a camera or a pipe, so it must be the only input",
                           path);
        WN_APPEND(&call->arena, out_inputs->items, out_inputs->count, path);
        WN_TRY(cli_use(call, WN_READS_FILE, path));
    }
    return WN_OK;
}

static const char *endings_for(const vision_output *output, const char *input) {
    if (wn_is_video(input))
        return output->of_masks ? WN_MASK_VIDEO_OUTPUTS : WN_VIDEO_OUTPUTS;
    return output->of_masks ? ".png" : WN_PICTURE_OUTPUTS;
}

/* The input's own ending where that can be written, and else the first that can. */
static char *name_for(wn_arena *arena, const vision_output *output, const char *input,
                      const char *stem) {
    const char *endings = endings_for(output, input);
    const char *ending = wn_path_ends_in(input, endings) ? wn_path_ending(input) : endings;
    return stem ? wn_arena_printf(arena, "%s%.*s", stem, (int)strcspn(ending, " "), ending) : NULL;
}

typedef struct {
    const char *input, *name;
    size_t place;
} naming;

/* Memory cards do not tell capitals apart. */
static int by_name(const void *left, const void *right) {
    const naming *a = left, *b = right;
    int order = strcasecmp(a->name, b->name);
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

static size_t shared_folder_length(const naming *twins, size_t count) {
    size_t length = 0;
    for (size_t at = 0; twins->input[at]; at++) {
        for (size_t i = 1; i < count; i++)
            if (twins[i].input[at] != twins->input[at])
                return length;
        length = twins->input[at] == '/' ? at + 1 : length;
    }
    return length;
}

/* day/a.jpg and night/a.jpg give day_a.jpg and night_a.jpg; a.jpg and a.png, a_jpg and a_png. */
static wn_status rename_twins(wn_arena *arena, const vision_output *output, naming *twins,
                              size_t count) {
    size_t shared = shared_folder_length(twins, count);
    for (naming *twin = twins; twin < twins + count; twin++) {
        char *stem;
        const char *own = twin->input + shared;
        WN_NEED(stem = wn_arena_text(arena, own + strspn(own, "./")));
        if (!strcmp(wn_path_ending(twin->input), wn_path_ending(twin->name)))
            stem[wn_path_ending(stem) - stem] = '\0';
        for (char *at = stem; (at = strpbrk(at, "./"));)
            *at = '_';
        WN_NEED(twin->name = name_for(arena, output, twin->input, stem));
    }
    return WN_OK;
}

static wn_status name_all(wn_arena *arena, wn_paths inputs, vision_output *output) {
    naming *all;
    WN_NEW(arena, all, inputs.count);
    for (size_t i = 0; i < inputs.count; i++) {
        const char *input = inputs.items[i];
        all[i] = (naming){input, name_for(arena, output, input, wn_path_stem(arena, input)), i};
        WN_NEED(all[i].name);
    }
    qsort(all, inputs.count, sizeof *all, by_name);
    for (size_t first = 0, end = 1; first < inputs.count; first = end++) {
        while (end < inputs.count && !strcasecmp(all[first].name, all[end].name))
            end++;
        if (end - first > 1)
            WN_TRY(rename_twins(arena, output, all + first, end - first));
    }
    const char *slash = output->given[strlen(output->given) - 1] == '/' ? "" : "/";
    for (size_t i = 0; i < inputs.count; i++)
        WN_NEED(output->paths[all[i].place] =
                    wn_arena_printf(arena, "%s%s%s", output->given, slash, all[i].name));
    return WN_OK;
}

static wn_status place_files(cli_call *call, wn_paths inputs, vision_output *output) {
    const char *given = output->given, *endings = endings_for(output, inputs.items[0]);
    if (!*given)
        return wn_fail(WAVENN_USAGE, "--%s needs a path", output->flag);
    bool names_file =
        wn_is_photo(given) || wn_is_video(given) || (inputs.count == 1 && *wn_path_ending(given));
    if (!names_file || wn_path_is_folder(given)) {
        WN_TRY(cli_make_folder(&call->arena, given));
        return name_all(&call->arena, inputs, output);
    }
    if (inputs.count > 1)
        return wn_fail(WAVENN_USAGE, "with several inputs, --%s names a folder", output->flag);
    if (!wn_path_ends_in(given, endings))
        return wn_fail(WAVENN_USAGE, "for a %s, --%s names a folder, or a file that ends in %s%s",
                       wn_is_video(inputs.items[0]) ? "video" : "photo", output->flag,
                       strchr(endings, ' ') ? "one of " : "", endings);
    output->paths[0] = given;
    return WN_OK;
}

wn_status vision_plan_output(cli_call *call, wn_paths inputs, vision_output *output) {
    if (!output->given)
        return WN_OK;
    WN_NEW(&call->arena, output->paths, inputs.count);
    WN_TRY(place_files(call, inputs, output));
    for (size_t i = 0; i < inputs.count; i++)
        WN_TRY(cli_use(call, WN_WRITES_FILE, output->paths[i]));
    return WN_OK;
}
