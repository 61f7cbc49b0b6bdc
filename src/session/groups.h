/* The errors of one tensor over some runs, relative to its signal, for each group of its channels
 * that has a range of its own. So a loud part hides nothing of a faint one.
 *
 * Signal is what varies: a mask is none, and an offset little. The error of a score counts by how
 * near it comes to one half, so scores that stay near zero have no noise. */
#ifndef WN_SESSION_GROUPS_H
#define WN_SESSION_GROUPS_H

#include "session/channels.h"

typedef struct {
    const wn_channel *loudest; /* its kind is the group's. NULL for masks and other far constants */
    size_t channels, elements;
    double signal, noise; /* sums of squares; the signal is above 0 */
    double worst_error;
    double peak; /* the largest magnitude; 1 for probabilities, and for a group that is silent */
    const wn_channel *ruined; /* one that is noise while the others are not, or NULL */
    double ruined_snr;
} wn_group;

/* The tensor's groups. Two lists that were made from the same expected values have the same ones.
 */
typedef struct {
    const wn_group *items;
    size_t count;
} wn_groups;

typedef struct wn_errors wn_errors;

/* `channels` is copied, but not its arrays. */
wn_status wn_errors_create(wn_arena *arena, const wn_channels *channels, wn_errors **out_errors);

/* Both have the elements of the value that the channels were found for, in any type. */
void wn_errors_add(wn_errors *errors, const wn_tensor *actual, const wn_tensor *expected);

void wn_errors_clear(wn_errors *errors);

/* Valid until `errors` changes. */
wn_groups wn_errors_groups(wn_errors *errors);

/* In decibels; infinite for an exact result. */
double wn_group_snr(const wn_group *group);

/* For messages, such as "the 8 scores of layer 'head'" and "channel 3 of layer 'head'". */
typedef struct {
    char text[200];
} wn_group_name;
wn_group_name wn_group_text(const wn_group *group);
wn_group_name wn_channel_text(const wn_channel *channel);

#endif
