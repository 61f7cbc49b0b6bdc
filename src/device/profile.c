#include "device/profile.h"

#include <regex.h>
#include <string.h>

#include "base/file.h"
#include "base/names.h"

#define TEXTS(...)                                                                                 \
    { (const char *[]){__VA_ARGS__}, WN_COUNT(((const char *[]){__VA_ARGS__})) }

static const wn_profile generic = {
    .name = "generic",
    .discipline = "ordinary",
    .root = "",
    .staging = "/tmp",
    .device_node = "/dev/galcore",
    .module = "/sys/module/galcore",
    .sdk = "/usr",
    .library_folder = "/usr/lib:/lib:/vendor/lib:/usr/lib64:/usr/lib/aarch64-linux-gnu",
    .kernel_log = "dmesg",
    .clock_parameter = "",
    .full_clock = "",
    .reset_counter = "hardwareResetNum",
    .parameters = TEXTS("recovery", "powerManagement"),
    .libraries = TEXTS("libOpenVX.so", "libGAL.so", "libVSC.so", "libArchModelSw.so",
                       "libNNArchPerf.so", "libCLC.so", "libnnsdk.so"),
    /* Most of galcore's lines do not name it. A RAID says "recovery done" too. */
    .fault_lines =
        TEXTS("hang, automatic recovery", "galcore.*[ _]hang",
              "(galcore.*|^ *|[0-9]] *|kernel: )recovery done", "Stop driver to keep scene",
              "AXI BUS ERROR", "MMU exception is detected", "MMU (ERROR|STATUS) DUMP",
              "DMA appears to be stuck", "npu hardware reset end"),
    .fault_words =
        TEXTS("bug", "error", "fail", "failed", "failure", "fault", "hang", "hung", "oom", "oops",
              "panic", "recovery", "segfault", "stall", "timeout", "warn", "warning"),
    .npu_words = TEXTS("galcore", "gpu", "npu", "vip")};

/* What each sets takes the place of the generic profile's. A board gets the first that fits it, or
 * the last. */
static const wn_profile built_in[] = {
    {.name = "wave",
     .discipline = "strict",
     .recognised_by = TEXTS("adb:PSP_", "-ab575"),
     .library_folder = "/usr/lib",
     .parameters = TEXTS("nanoqFreq", "enableNN", "recovery"),
     .clock_parameter = "nanoqFreq",
     .full_clock = "838860800",
     .files = TEXTS("/usr/lib/libovxlib.so", "/model/asr_de/de_online/ctc_online.nb"),
     .services = TEXTS("waved", "waved-watchdog", "audioserver", "pspapp"),
     .ignorable_words = TEXTS("atbm", "wlan0", "gadget", "android_work", "dwc2", "dwc3"),
     .ignorable_holders = TEXTS("audioserver")},
    {.name = "vim3",
     .recognised_by = TEXTS("khadas,vim3", "Khadas VIM3", "amlogic,g12b", "amlogic, g12b",
                            "amlogic,sm1", "amlogic, sm1"),
     .library_folder = "/lib:/usr/lib",
     .parameters = TEXTS("nanoqFreq", "recovery", "powerManagement"),
     .clock_parameter = "nanoqFreq",
     .full_clock = "800000000"},
    {.name = "imx8mp", .recognised_by = TEXTS("fsl,imx8mp"), .library_folder = "/usr/lib:/lib"},
    {.name = "stm32mp25",
     .recognised_by = TEXTS("st,stm32mp25"),
     .library_folder = "/vendor/lib:/usr/lib:/lib"},
    {.name = "generic"}};

bool wn_profile_is_strict(const wn_profile *profile) {
    return strcmp(profile->discipline, "strict") == 0;
}

const char *wn_profile_name_at(size_t index) {
    return index < WN_COUNT(built_in) ? built_in[index].name : NULL;
}

typedef struct {
    const char *key;
    size_t offset;
    bool is_list;
} field;

#define FIELD(name)                                                                                \
    { #name, offsetof(wn_profile, name), sizeof generic.name == sizeof(wn_texts) }

static const field fields[] = {FIELD(name),
                               FIELD(discipline),
                               FIELD(root),
                               FIELD(staging),
                               FIELD(device_node),
                               FIELD(module),
                               FIELD(sdk),
                               FIELD(library_folder),
                               FIELD(kernel_log),
                               FIELD(clock_parameter),
                               FIELD(full_clock),
                               FIELD(reset_counter),
                               FIELD(recognised_by),
                               FIELD(parameters),
                               FIELD(libraries),
                               FIELD(files),
                               FIELD(services),
                               FIELD(fault_lines),
                               FIELD(fault_words),
                               FIELD(npu_words),
                               FIELD(ignorable_words),
                               FIELD(ignorable_holders)};

static const char **text_in(const wn_profile *profile, const field *which) {
    return (const char **)((char *)profile + which->offset);
}

static wn_texts *list_in(const wn_profile *profile, const field *which) {
    return (wn_texts *)((char *)profile + which->offset);
}

const char *wn_profile_path(wn_arena *arena, const wn_profile *profile, const char *path) {
    return wn_arena_printf(arena, "%s%s", profile->root, path);
}

const char *wn_profile_folders(wn_arena *arena, const wn_profile *profile) {
    const char *list = "";
    for (const char *rest = profile->library_folder; list && *rest; rest += strspn(rest, ":")) {
        int length = (int)strcspn(rest, ":");
        if (length)
            list = wn_arena_printf(arena, "%s%s%s%.*s", list, *list ? ":" : "", profile->root,
                                   length, rest);
        rest += length;
    }
    return list;
}

const char *wn_profile_fault_pattern(wn_arena *arena, const wn_profile *profile) {
    const char *pattern = "";
    for (size_t i = 0; pattern && i < profile->fault_lines.count; i++)
        pattern = wn_arena_printf(arena, "%s%s(%s)", pattern, i ? "|" : "",
                                  profile->fault_lines.items[i]);
    return pattern;
}

json_t *wn_profile_json(const wn_profile *profile) {
    json_auto_t *json = json_object();
    for (const field *next = fields; next < fields + WN_COUNT(fields); next++)
        if (json_object_set_new(json, next->key,
                                next->is_list ? wn_json_texts(*list_in(profile, next))
                                              : json_string(*text_in(profile, next))) != 0)
            return NULL;
    return json_incref(json);
}

static bool is_line(const json_t *value) {
    return json_is_string(value) && !strpbrk(json_string_value(value), "\r\n");
}

static wn_status read_field(wn_arena *arena, const field *which, const json_t *value,
                            wn_profile *profile) {
    bool fits = which->is_list ? json_is_array(value) : is_line(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        fits &= is_line(json_array_get(value, i)) && json_string_length(json_array_get(value, i));
    if (!fits)
        return wn_fail(WAVENN_INVALID, "'%s' must be %s", which->key,
                       which->is_list ? "a list of one-line strings" : "a one-line string");
    if (which->is_list)
        return wn_json_to_texts(arena, value, list_in(profile, which));
    *text_in(profile, which) = json_string_value(value);
    return WN_OK;
}

static wn_status check_expression(const char *expression) {
    regex_t compiled;
    int error = regcomp(&compiled, expression, REG_EXTENDED | REG_NOSUB);
    WN_NEED(error != REG_ESPACE);
    if (error)
        return wn_fail(WAVENN_INVALID, "'%s' in 'fault_lines' is no extended regular expression",
                       expression);
    regfree(&compiled);
    return WN_OK;
}

static wn_status amend(wn_arena *arena, json_t *changes, wn_profile *profile) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (changes, key, value) {
        const field *which = fields;
        while (which < fields + WN_COUNT(fields) && strcmp(which->key, key) != 0)
            which++;
        if (which == fields + WN_COUNT(fields))
            return wn_fail(WAVENN_INVALID, "a profile has no key '%s'", key);
        WN_TRY(read_field(arena, which, value, profile));
    }
    if (!wn_profile_is_strict(profile) && strcmp(profile->discipline, generic.discipline) != 0)
        return wn_fail(WAVENN_INVALID, "'discipline' is \"ordinary\" or \"strict\", not '%s'",
                       profile->discipline);
    for (size_t i = 0; i < profile->fault_lines.count; i++)
        WN_TRY(check_expression(profile->fault_lines.items[i]));
    return WN_OK;
}

wn_status wn_profile_from_json(wn_arena *arena, json_t *json, wn_profile *out_profile) {
    if (!json_is_object(json))
        return wn_fail(WAVENN_INVALID, "a profile must be an object");
    *out_profile = generic;
    /* Before there were disciplines, only the Wave's profile and its amendments had such marks. */
    if (json_array_size(json_object_get(json, "recognised_by")))
        out_profile->discipline = "strict";
    return amend(arena, json, out_profile);
}

static wn_profile completed(const wn_profile *changes) {
    wn_profile profile = generic;
    for (const field *next = fields; next < fields + WN_COUNT(fields); next++)
        if (next->is_list && list_in(changes, next)->count)
            *list_in(&profile, next) = *list_in(changes, next);
        else if (!next->is_list && *text_in(changes, next))
            *text_in(&profile, next) = *text_in(changes, next);
    return profile;
}

static const wn_profile *find_built_in(const char *name) {
    for (size_t i = 0; name && i < WN_COUNT(built_in); i++)
        if (strcmp(built_in[i].name, name) == 0)
            return &built_in[i];
    return NULL;
}

static wn_status recognise(wn_arena *arena, const wn_transport *transport, const char **out_name) {
    const char *system = NULL;
    WN_TRY(wn_transport_shell(transport, arena,
                              "uname -r; for name in compatible model; do\n"
                              "cat \"$1/$name\" 2>/dev/null | tr '\\000' '\\n'; done",
                              WN_WORDS("/sys/firmware/devicetree/base"), &system));
    for (size_t i = 0; i < WN_COUNT(built_in); i++) {
        *out_name = built_in[i].name;
        for (size_t j = 0; j < built_in[i].recognised_by.count; j++) {
            const char *mark = built_in[i].recognised_by.items[j];
            if (strstr(system, mark) || strstr(transport->name, mark))
                return WN_OK;
        }
    }
    return WN_OK;
}

wn_status wn_profile_from_choice(wn_arena *arena, json_t *choice, wn_profile *out_profile) {
    const wn_profile *base = find_built_in(json_string_value(json_object_get(choice, "base")));
    if (!base)
        return wn_fail(WAVENN_INVALID, "'base' must be %s", wn_names(wn_profile_name_at).text);
    *out_profile = completed(base);
    out_profile->choice = choice;
    json_t *changes = wn_json_own(arena, json_copy(choice));
    WN_NEED(changes);
    json_object_del(changes, "base");
    return amend(arena, changes, out_profile);
}

wn_status wn_profile_choose(wn_arena *arena, const wn_transport *transport, const char *choice,
                            wn_profile *out_profile) {
    json_t *json = NULL;
    if (!choice)
        WN_TRY(recognise(arena, transport, &choice));
    if (find_built_in(choice))
        WN_NEED(json = wn_json_own(arena, json_pack("{ss}", "base", choice)));
    else if (wn_path_exists(choice))
        WN_TRY(wn_json_read(arena, choice, &json));
    else
        return wn_fail(WAVENN_USAGE, "a profile is a JSON file, %s, and '%s' is none",
                       wn_names(wn_profile_name_at).text, choice);
    return wn_context(wn_profile_from_choice(arena, json, out_profile), "%s", choice);
}
