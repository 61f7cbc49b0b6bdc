#include "progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

enum { BAR_WIDTH = 24, STAGE_SIZE = 48 };

/* The least seconds between two redraws, and between a log's lines for two stages or for one. */
static const double redraw_gap = 0.1, stage_gap = 5, repeat_gap = 30;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    bool has_begun, on_terminal, logs, is_drawn;
    char stage[STAGE_SIZE], told_stage[STAGE_SIZE]; /* the first is empty between stages */
    double fraction, began_at, told_at;
} state;

static void wipe(void) {
    if (state.is_drawn)
        fputs("\r\033[K", stderr);
    state.is_drawn = false;
}

static void draw(int seconds) {
    wipe();
    if (state.fraction > 0)
        fprintf(stderr, "%s [%-*.*s] %3d%%", state.stage, BAR_WIDTH,
                (int)(state.fraction * BAR_WIDTH), "########################",
                (int)(100 * state.fraction));
    else
        fprintf(stderr, "%s ...", state.stage);
    if (seconds)
        fprintf(stderr, " %d:%02d", seconds / 60, seconds % 60);
    state.is_drawn = true;
}

static void write_line(int seconds) {
    char share[16] = "";
    if (state.fraction > 0)
        snprintf(share, sizeof share, ", %d%%", (int)(100 * state.fraction));
    fprintf(stderr, "wavenn: %d:%02d %s%s\n", seconds / 60, seconds % 60, state.stage, share);
}

static void tell_if_due(void) {
    double now = wn_clock_wall();
    bool is_new = strcmp(state.stage, state.told_stage) != 0;
    double gap = state.on_terminal ? (is_new || !state.is_drawn ? 0 : redraw_gap)
                                   : (is_new ? stage_gap : repeat_gap);
    if (!*state.stage || now - state.told_at < gap)
        return;
    (state.on_terminal ? draw : write_line)((int)(now - state.began_at));
    memcpy(state.told_stage, state.stage, sizeof state.stage);
    state.told_at = now;
}

static void *keep_time(void *unused) {
    for (;;) {
        usleep(500000);
        pthread_mutex_lock(&lock);
        tell_if_due();
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

/* Signals are for other threads. Without this one, progress is told only as it is reported. */
static void start_clock(void) {
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, keep_time, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void begin(void) {
    const char *kind = getenv("TERM");
    state.has_begun = true;
    state.on_terminal = isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
    state.began_at = state.told_at = wn_clock_wall();
    if (state.on_terminal || state.logs)
        start_clock();
}

void cli_progress_log(void) {
    state.logs = true;
}

void cli_progress_show(void *context, const char *stage, double fraction) {
    (void)context;
    pthread_mutex_lock(&lock);
    if (!state.has_begun)
        begin();
    state.fraction = fraction;
    if (state.on_terminal || state.logs)
        snprintf(state.stage, sizeof state.stage, "%s", fraction < 1 ? stage : "");
    if (!*state.stage)
        wipe();
    tell_if_due();
    pthread_mutex_unlock(&lock);
}

void cli_progress_end(void) {
    cli_progress_pause();
    *state.stage = '\0';
    cli_progress_resume();
}

void cli_progress_pause(void) {
    pthread_mutex_lock(&lock);
    wipe();
}

void cli_progress_resume(void) {
    pthread_mutex_unlock(&lock);
}
