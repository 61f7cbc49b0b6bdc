/* Seeded mixtures of speech and noise, each recorded or synthetic, for training and scoring. */
#ifndef WN_TOOLS_MASK_CORPUS_H
#define WN_TOOLS_MASK_CORPUS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "tasks/denoise/frame.h"

enum { WN_ITEM_HOPS = 400, WN_ITEM_SAMPLES = WN_ITEM_HOPS * WN_HOP };

typedef enum {
    WN_ITEM_NATURAL,   /* recorded speech in noise */
    WN_ITEM_SYNTHETIC, /* synthetic speech in noise */
    WN_ITEM_NOISE,     /* noise alone */
    WN_ITEM_CLEAN,     /* recorded speech alone */
    WN_ITEM_KINDS
} wn_item_kind;

/* Any run of this many items has each kind in its usual share. */
enum { WN_ITEM_CYCLE = 10 };

typedef struct {
    wn_item_kind kind;
    bool recorded_noise;
    float speech[WN_ITEM_SAMPLES], noise[WN_ITEM_SAMPLES], mixture[WN_ITEM_SAMPLES];
} wn_item;

/* Which recordings an item may draw on. The first three are training's, and divide them 4 : 1 : 2.
 * The last is for scoring. */
typedef enum { WN_SPLIT_TRAIN, WN_SPLIT_VALIDATION, WN_SPLIT_TEST, WN_SPLIT_ALL } wn_split;

typedef struct wn_corpus wn_corpus;

/* Recordings are read when an item first needs them. */
wn_status wn_corpus_open(wn_arena *owner, const char *speech_folder, const char *noise_folder,
                         int64_t seed, wn_corpus **out_corpus);

/* Whether there are enough recordings for the three splits to share none. */
bool wn_corpus_divides(const wn_corpus *corpus);

/* An item depends on the folders, the seed, the split and the index, and on nothing else. */
wn_status wn_corpus_item(wn_corpus *corpus, wn_split split, size_t index, wn_item *out_item);

#endif
