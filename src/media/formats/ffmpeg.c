/* FFmpeg's command lines, and what its exit means. */
#include "media/formats/ffmpeg.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RECORDINGS                                                                                 \
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flac,flv,g722,gsm,ircam,loas,matroska,mov,mp3,"  \
    "mpc,mpc8,mpeg,mpegts,mxf,nistsphere,ogg,rm,shn,tak,truehd,tta,voc,w64,wav,wv"
#define VIDEOS                                                                                     \
    "asf,avi,flv,gif,h264,hevc,jpeg_pipe,matroska,mjpeg,mov,mpeg,mpegts,mxf,ogg,yuv4mpegpipe"

static void release(void *ffmpeg) {
    wn_process_release(&((wn_ffmpeg *)ffmpeg)->process);
}

static void add_word(wn_ffmpeg *ffmpeg, const char *word) {
    const char **words = wn_arena_grow(ffmpeg->arena, ffmpeg->words, ffmpeg->count, sizeof *words);
    ffmpeg->lacks_memory |= !words;
    if (words)
        (ffmpeg->words = words)[ffmpeg->count++] = word;
}

static void add_copy(wn_ffmpeg *ffmpeg, const char *text, size_t length) {
    const char *word = wn_arena_printf(ffmpeg->arena, "%.*s", (int)length, text);
    ffmpeg->lacks_memory |= !word;
    add_word(ffmpeg, word);
}

wn_status wn_ffmpeg_create(wn_arena *owner, const char *program, wn_ffmpeg **out_ffmpeg) {
    WN_NEW(owner, *out_ffmpeg, 1);
    (*out_ffmpeg)->arena = owner;
    (*out_ffmpeg)->instead = "WAV or FLAC";
    add_word(*out_ffmpeg, program);
    return wn_arena_defer(owner, release, *out_ffmpeg);
}

void wn_ffmpeg_add(wn_ffmpeg *ffmpeg, const char *words, const char *format, ...) {
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        add_copy(ffmpeg, words, length);
    char *last;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&last, format, arguments);
    va_end(arguments);
    ffmpeg->lacks_memory |= length < 0;
    if (length >= 0) {
        add_copy(ffmpeg, last, (size_t)length);
        free(last);
    }
}

void wn_ffmpeg_add_input(wn_ffmpeg *ffmpeg, const char *path) {
    wn_ffmpeg_add(ffmpeg, "-protocol_whitelist file,pipe -format_whitelist", RECORDINGS);
    if (path)
        wn_ffmpeg_add(ffmpeg, "-i", "file:%s", path);
    else /* By default it would wait for 5 s of a live source. */
        wn_ffmpeg_add(ffmpeg, "-analyzeduration 300000 -i", "pipe:3");
}

void wn_ffmpeg_add_video(wn_ffmpeg *ffmpeg, const char *path, bool is_device) {
    ffmpeg->instead = "JPEG or PNG photos";
    if (is_device) {
        wn_ffmpeg_add(ffmpeg, "-f v4l2 -i", "%s%s", *path == '/' ? "" : "./", path);
        return;
    }
    wn_ffmpeg_add(ffmpeg, "-protocol_whitelist file,pipe -format_whitelist", VIDEOS);
    wn_ffmpeg_add(ffmpeg, "-i", "file:%s", path);
}

wn_status wn_ffmpeg_start(wn_ffmpeg *ffmpeg) {
    add_word(ffmpeg, NULL);
    WN_NEED(!ffmpeg->lacks_memory);
    wn_status status =
        wn_process_start(&ffmpeg->process, &(wn_command){ffmpeg->words, .is_filter = true});
    if (!status || wn_is_mishap(status))
        return status;
    wn_status missing = wn_fail(
        WAVENN_UNSUPPORTED, "this format needs FFmpeg (%s); install the package ffmpeg, or use %s",
        wavenn_error_message(status), ffmpeg->instead);
    wavenn_error_free(status);
    return missing;
}

const char *wn_ffmpeg_message(const char *text) {
    while (*text == '[' && strstr(text, "] "))
        text = strstr(text, "] ") + 2;
    return text;
}

static const char *first_message(wn_arena *arena, const char *text) {
    text = wn_ffmpeg_message(text);
    return wn_arena_printf(arena, "%.*s", (int)WN_MIN(strcspn(text, "\n"), 200), text);
}

wn_status wn_ffmpeg_finish(wn_ffmpeg *ffmpeg, const char **out_complaint) {
    wn_process *process = &ffmpeg->process;
    *out_complaint = NULL;
    wn_process_end(process, INFINITY);
    WN_NEED(!process->lost_text);
    if (process->text_size)
        WN_NEED(*out_complaint = first_message(ffmpeg->arena, process->text));
    if (process->signal)
        return wn_mishap(
            wn_fail(WAVENN_IO, "%s was ended by signal %d", ffmpeg->words[0], process->signal));
    if (process->exit_status > 0)
        return wn_fail(WAVENN_INVALID, "FFmpeg says: %s",
                       *out_complaint ? *out_complaint : "nothing, and fails");
    return WN_OK;
}
