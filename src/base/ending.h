/* What a program must know to end on a signal and leave nothing behind. The library handles no
 * signal and keeps no such state, so its own definitions of these are weak and do nothing. The
 * wavenn program links others in their place. */
#ifndef WN_BASE_ENDING_H
#define WN_BASE_ENDING_H

#include <stdbool.h>
#include <sys/types.h>

typedef enum {
    WN_HOLD_STEP,  /* a few system calls that must not be parted */
    WN_HOLD_BOARD, /* a board's flight, which may be long */
    WN_HOLD_KINDS
} wn_hold;

/* The program does not end between these two, and may end inside the second. They nest. */
void wn_ending_hold(wn_hold kind);
void wn_ending_allow(wn_hold kind);

/* Whether the program would end but for a hold. */
bool wn_ending_is_due(void);

/* Inside the step that made it: a folder to remove at the end. Gives false without memory. The
 * text must last until it is forgotten. */
bool wn_ending_add_folder(const char *path);
void wn_ending_forget_folder(const char *path);

/* Inside the step that started it: a child to kill at the end, if it still runs. */
void wn_ending_add_child(pid_t child);

#endif
