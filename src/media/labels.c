/* Reading label files, as programs and spreadsheets save them. */
#include "media/labels.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "media/recording.h"
#include "media/table.h"

enum { RTTM_RECORDING = 1, RTTM_START = 3, RTTM_DURATION = 4, RTTM_FIELDS = 9 };

/* Where a table keeps what; a header may change it. -1 is nowhere. */
typedef struct {
    int start, end, duration, label;
    double unit; /* of its times, in seconds */
} columns;

typedef struct {
    wn_arena *arena;
    columns columns;
    wn_label_names names;
    const char *only_name;      /* the one name that RTTM lines have, or "" for several */
    wn_spans all, alike, named; /* of any recording, of its bare name, and of its own */
    size_t rows, titles;
    bool has_header;
    const char *alike_name;     /* that of the last line with its bare name */
    bool is_named, tells_apart; /* by any RTTM line */
} parser;

/* A line with spaces between its times may have commas in its label, but not before it. */
static char separator_of(const char *line) {
    for (const char *candidate = "\t;|"; *candidate; candidate++)
        if (strchr(line, *candidate))
            return *candidate;
    line += strspn(line, " ");
    line += strcspn(line, " ,");
    return line[strspn(line, " ")] == ',' ||
                   (!isdigit((unsigned char)line[strspn(line, " ")]) && strchr(line, ','))
               ? ','
               : ' ';
}

/* Seconds with a decimal point or comma, perhaps after minutes and hours. NaN if it is not that. */
static double parse_time(const char *text) {
    char copy[48], *end;
    if (strlen(text) >= sizeof copy || !(isdigit((unsigned char)*text) || strchr("+-.,", *text)))
        return NAN;
    char *comma = strchr(memcpy(copy, text, strlen(text) + 1), ',');
    if (comma)
        *comma = '.';
    double seconds = 0;
    for (char *at = copy; at; at = *end == ':' ? end + 1 : NULL) {
        seconds = seconds * 60 + strtod(at, &end);
        if (end == at)
            return NAN;
    }
    end += strspn(end, " ");
    return end[*end == 's'] || !isfinite(seconds) ? NAN : seconds;
}

static bool has_word(const char *text, const char *const *words) {
    for (; *words; words++)
        if (strcasestr(text, *words))
            return true;
    return false;
}

/* Any other text, such as a speaker's name or what was said, marks speech. */
static bool means_speech(const char *label) {
    return parse_time(label) != 0 &&
           !wn_is_among(label, WN_WORDS("false", "no", "n", "silence", "sil", "noise", "music",
                                        "non-speech", "nonspeech", "non_speech", "no speech",
                                        "no_speech", "non speech", "background"));
}

/* A line before the data is a header if it names the times. */
static bool read_header(parser *p, const wn_row *fields) {
    columns found = {-1, -1, -1, -1, 1};
    for (int i = fields->count - 1; i >= 0; i--) {
        const char *name = fields->items[i];
        if (has_word(name, WN_WORDS("start", "begin", "onset", "from")))
            found.start = i;
        else if (has_word(name, WN_WORDS("dur", "length")))
            found.duration = i;
        else if (!strncasecmp(name, "end", 3) ||
                 has_word(name, WN_WORDS("_end", "stop", "offset")) || !strcasecmp(name, "to"))
            found.end = i;
        else if (has_word(name, WN_WORDS("speech", "label", "class", "vad", "voice")))
            found.label = i;
    }
    if (found.start < 0 || (found.end < 0 && found.duration < 0))
        return false;
    if (found.label < 0 && fields->count == 3 &&
        WN_MAX(found.end, found.duration) + found.start == 1)
        found.label = 2;
    if (has_word(fields->items[found.start], WN_WORDS("_ms", "(ms)", " ms", "[ms]")))
        found.unit = 0.001;
    p->columns = found;
    return p->has_header = true;
}

static wn_status read_span(const wn_row *fields, columns at, wn_vad_span *out_span) {
    const char *start = wn_row_field(fields, at.start);
    const char *end = wn_row_field(fields, at.end >= 0 ? at.end : at.duration);
    wn_vad_span span = {parse_time(start) * at.unit, parse_time(end) * at.unit};
    if (isnan(span.start) || isnan(span.end))
        return wn_fail(WAVENN_INVALID, "'%.40s' is not a time; write seconds, as in 1.25",
                       isnan(span.start) ? start : end);
    span.end += at.end >= 0 ? 0 : span.start;
    if (span.start < 0 || span.end < span.start)
        return wn_fail(WAVENN_INVALID, "it runs from %g s to %g s; times must rise from 0",
                       span.start, span.end);
    *out_span = span;
    return WN_OK;
}

/* Programs write a recording's name with its folder and ending too. */
static bool names_recording(const char *name, const char *recording) {
    size_t length = strlen(recording);
    for (const char *at = name; at; at = strchr(at, '/'), at += at != NULL)
        if (!strncmp(at, recording, length) &&
            (!at[length] || (at + length == wn_path_ending(at) && wn_recording_has_ending(at))))
            return true;
    return false;
}

/* The length of the longest among all own names that fits, or 0. */
static size_t closest_fit(const char *name, const json_t *all) {
    size_t ending = wn_recording_has_ending(name) ? strlen(wn_path_ending(name)) : 0;
    for (const char *at = name; at; at = strchr(at, '/'), at += at != NULL) {
        if (json_object_get(all, at))
            return strlen(at);
        if (json_object_getn(all, at, strlen(at) - ending))
            return strlen(at) - ending;
    }
    return 0;
}

static bool is_rttm(const char *type) {
    return !strpbrk(type, "abcdefghijklmnopqrstuvwxyz") &&
           wn_is_among(type, WN_WORDS("SPEAKER", "SPKR-INFO", "NON-SPEECH", "NON-LEX", "LEXEME",
                                      "SEGMENT", "NOSCORE", "NO_RT_METADATA", "FILLER", "EDIT",
                                      "IP", "SU", "CB", "A/P"));
}

static wn_status read_rttm(parser *p, const char *type, const wn_row *fields) {
    wn_vad_span span;
    const char *name = wn_row_field(fields, RTTM_RECORDING);
    if (!is_rttm(type))
        return wn_fail(WAVENN_INVALID, "'%.40s' is no type of RTTM line, as SPEAKER is", type);
    bool is_alike = names_recording(name, p->names.bare);
    size_t fit = is_alike ? closest_fit(name, p->names.all) : 0;
    bool is_ours = fit == strlen(p->names.own) && names_recording(name, p->names.own);
    p->only_name = !p->only_name || !strcmp(p->only_name, name) ? name : "";
    p->is_named |= is_ours;
    p->tells_apart |= fit || (is_alike && p->alike_name && strcmp(p->alike_name, name) != 0);
    p->alike_name = is_alike ? name : p->alike_name;
    p->rows++;
    if (strcmp(type, "SPEAKER") != 0)
        return WN_OK;
    WN_TRY(read_span(fields, (columns){RTTM_START, -1, RTTM_DURATION, -1, 1}, &span));
    WN_APPEND(p->arena, p->all.items, p->all.count, span);
    if (is_alike)
        WN_APPEND(p->arena, p->alike.items, p->alike.count, span);
    if (is_ours)
        WN_APPEND(p->arena, p->named.items, p->named.count, span);
    return WN_OK;
}

/* A spreadsheet's errors, as #REF! and #N/A, are no comments. */
static bool starts_comment(const char *text) {
    return *text == '#' && (strchr(text, ' ') || !strpbrk(text, "!?/")) && strspn(text, "#") < 5;
}

static bool was_a_time(const char *text) {
    return isdigit((unsigned char)*text) || (*text == '#' && !starts_comment(text)) ||
           wn_is_among(text, WN_WORDS("nan", "na", "n/a", "null", "none", "?"));
}

/* Whether a line before the first row is something else: a header, a title above it, or a rule or
 * the units below it. What is none of these is a row, however damaged. */
static bool read_preamble(parser *p, const char *first, const wn_row *fields) {
    const char *start = wn_row_field(fields, p->columns.start);
    const char *end =
        wn_row_field(fields, p->columns.end >= 0 ? p->columns.end : p->columns.duration);
    if (!isnan(parse_time(start)) || !isnan(parse_time(end)))
        return false;
    bool has_flag =
        wn_is_among(wn_row_field(fields, p->columns.label), WN_WORDS("0", "1", "true", "false"));
    if ((was_a_time(start) && was_a_time(end)) ||
        (has_flag && fields->count <= p->columns.label + 1))
        return starts_comment(first);
    if (read_header(p, fields) || starts_comment(first) || !p->has_header)
        return true;
    if (wn_is_among(start, WN_WORDS("ms", "(ms)", "[ms]"))) {
        p->columns.unit = 0.001;
        return true;
    }
    return wn_is_among(start, WN_WORDS("s", "(s)", "[s]", "sec", "seconds")) ||
           (strlen(first) > 2 && !first[strspn(first, "-=:+")]);
}

static wn_status read_line(void *context, char *line) {
    parser *p = context;
    if (!strncmp(line, ";;", 2) && (p->only_name || !p->rows) && !strpbrk(line + 2, ";"))
        return WN_OK; /* a comment of RTTM */
    wn_row fields = wn_row_split(line, separator_of(line));
    int margin = 0; /* A spreadsheet's table need not start in its first column. */
    while (margin < fields.count && !*fields.items[margin])
        margin++;
    const char *first = wn_row_field(&fields, margin);
    /* Audacity starts a label's frequency range with a backslash. */
    if (!*first || *first == '\\' || (p->rows && starts_comment(first)))
        return WN_OK;
    bool has_rttm_form =
        fields.count >= RTTM_FIELDS && !strcmp(wn_row_field(&fields, RTTM_FIELDS - 1), "<NA>");
    if (p->only_name || (has_rttm_form && !starts_comment(first)) ||
        (is_rttm(first) && !p->has_header && !read_header(p, &fields)))
        return read_rttm(p, first, &fields);
    if (!p->rows && !p->has_header)
        p->columns = (columns){margin, margin + 1, -1, margin + 2, 1};
    if (!p->rows && read_preamble(p, first, &fields)) {
        p->titles += !starts_comment(first);
        return WN_OK;
    }
    wn_vad_span span;
    WN_TRY(read_span(&fields, p->columns, &span));
    p->rows++;
    const char *label = wn_row_field(&fields, p->columns.label);
    if (p->has_header && p->columns.label >= 0 && !*label)
        return wn_fail(WAVENN_INVALID, "its label is missing; write 1 for speech, or 0");
    if (means_speech(label))
        WN_APPEND(p->arena, p->all.items, p->all.count, span);
    return WN_OK;
}

wn_status wn_labels_read(wn_arena *arena, const char *path, wn_label_names names,
                         wn_labels *out_labels) {
    parser p = {arena, .names = names};
    WN_TRY(wn_table_read(arena, path, read_line, &p));
    if (!p.rows && p.titles)
        return wn_fail(WAVENN_INVALID,
                       "%s has no labels; a line needs a start and an end in seconds, and may add "
                       "0 or 1 for speech",
                       path);
    bool is_any = p.only_name && *p.only_name &&
                  (!strcmp(names.own, WN_LABELS_STDIN) ||
                   wn_is_among(p.only_name, WN_WORDS(WN_LABELS_STDIN, "<NA>")));
    if (!p.only_name || is_any)
        *out_labels = (wn_labels){p.all, !p.rows};
    else if (p.tells_apart)
        *out_labels = (wn_labels){p.named, !p.is_named};
    else
        *out_labels = (wn_labels){p.alike, !p.alike_name};
    return WN_OK;
}
