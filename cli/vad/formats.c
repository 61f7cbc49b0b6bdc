/* The lines that tell of a segment, in each format. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "vad/vad.h"

static const struct {
    const char *name, *ending;
} formats[] = {[VAD_TEXT] = {"text", ".txt"},  [VAD_JSON_LINES] = {"jsonl", ".jsonl"},
               [VAD_RTTM] = {"rttm", ".rttm"}, [VAD_AUDACITY] = {"audacity", ".txt"},
               [VAD_CSV] = {"csv", ".csv"},    [VAD_SRT] = {"srt", ".srt"}};

wn_status vad_format_parse(const char *name, vad_format *out_format) {
    for (*out_format = 0; *out_format < WN_COUNT(formats); ++*out_format)
        if (!strcmp(name, formats[*out_format].name))
            return WN_OK;
    return wn_fail(WAVENN_USAGE, "--format is text, jsonl, csv, srt, rttm or audacity, not '%s'",
                   name);
}

vad_format vad_format_of_path(const char *path) {
    for (vad_format format = VAD_JSON_LINES; format < WN_COUNT(formats); format++)
        if (wn_path_ends_in(path, formats[format].ending))
            return format;
    return VAD_CSV;
}

const char *vad_format_ending(vad_format format) {
    return formats[format].ending;
}

/* A field of RTTM ends at white space. */
const char *vad_rttm_name(wn_arena *arena, const char *id) {
    char *name = wn_arena_text(arena, id);
    for (char *at = name; at && *at; at++)
        *at = (unsigned char)*at <= ' ' ? '_' : *at;
    return name;
}

/* A spreadsheet would take some names for a formula, a number or a date. After "./" they are text,
 * and still the same file. */
static const char *csv_path(wn_arena *arena, const char *path) {
    const char *ending = wn_path_ending(path);
    bool is_word = isalpha((unsigned char)*path) || *path == '/' ||
                   (*ending && isalpha((unsigned char)ending[1]));
    bool is_text = is_word && (unsigned char)*path > ' ' && !strchr("=+-@", *path);
    const char *quote = strpbrk(path, ",;\"\t\r\n") ? "\"" : "";
    char *field = wn_arena_alloc(arena, strlen(path) + 3, 2), *end = field;
    if (!field)
        return NULL;
    for (end = stpcpy(stpcpy(end, quote), is_text ? "" : "./"); *path; path++)
        end = *path == '"' ? stpcpy(end, "\"\"") : mempcpy(end, path, 1);
    stpcpy(end, quote);
    return field;
}

static const char *csv_row(wn_arena *arena, const batch_item *item, vad_segment segment) {
    const char *file = strcmp(item->path, "-") ? csv_path(arena, item->path) : WN_LABELS_STDIN;
    const char *own = segment.path ? csv_path(arena, segment.path) : "";
    return file && own ? wn_arena_printf(arena, "%s,%.6f,%.6f%s%s\n", file, segment.start,
                                         segment.end, segment.path ? "," : "", own)
                       : NULL;
}

typedef struct {
    char text[32];
} srt_time;

static srt_time spell_time(double seconds) {
    srt_time time;
    long long whole = llround(1000 * seconds);
    snprintf(time.text, sizeof time.text, "%02lld:%02lld:%02lld,%03lld", whole / 3600000,
             whole / 60000 % 60, whole / 1000 % 60, whole % 1000);
    return time;
}

const char *vad_json_line(wn_arena *arena, json_t *event) {
    char *text = json_dumps(event, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
    const char *line = text ? wn_arena_printf(arena, "%s\n", text) : NULL;
    json_decref(event);
    free(text);
    return line;
}

const char *vad_header(const vad_job *job, vad_format format) {
    return format != VAD_CSV                        ? ""
           : job->batch.outputs[VAD_SEGMENTS].given ? "file,start,end,path\n"
                                                    : "file,start,end\n";
}

const char *vad_start_line(wn_arena *arena, vad_format format, const batch_item *item,
                           double start) {
    if (format != VAD_JSON_LINES)
        return "";
    return vad_json_line(arena, json_pack("{ss so sf}", "event", "start", "file",
                                          wn_json_text(item->path), "start", start));
}

const char *vad_end_line(wn_arena *arena, vad_format format, const batch_item *item,
                         vad_segment segment) {
    double start = segment.start, end = segment.end;
    const char *name;
    switch (format) {
    case VAD_JSON_LINES:
        return vad_json_line(arena,
                             json_pack("{ss so sf sf so*}", "event", "end", "file",
                                       wn_json_text(item->path), "start", start, "end", end, "path",
                                       segment.path ? wn_json_text(segment.path) : NULL));
    case VAD_RTTM:
        name = vad_rttm_name(arena, item->id);
        return name ? wn_arena_printf(arena, "SPEAKER %s 1 %.3f %.3f <NA> <NA> speech <NA> <NA>\n",
                                      name, start, end - start)
                    : NULL;
    case VAD_AUDACITY: return wn_arena_printf(arena, "%.6f\t%.6f\tspeech\n", start, end);
    case VAD_CSV: return csv_row(arena, item, segment);
    case VAD_SRT:
        return wn_arena_printf(arena, "%zu\n%s --> %s\nspeech\n\n", segment.number,
                               spell_time(start).text, spell_time(end).text);
    case VAD_TEXT: break;
    }
    return wn_arena_printf(arena, "  speech %9.3f to %9.3f s%s%s\n", start, end,
                           segment.path ? "  " : "", segment.path ? segment.path : "");
}
