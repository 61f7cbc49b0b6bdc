#include "base/candidates.h"

#include <stdbool.h>

static bool is_better(const wn_candidate *a, const wn_candidate *b) {
    return a->score != b->score ? a->score > b->score : a->index < b->index;
}

static void sink(wn_candidates *heap, size_t at, wn_candidate item) {
    wn_candidate *items = heap->items;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && is_better(&items[child + 1], &items[child]);
        if (!is_better(&items[child], &item))
            break;
        items[at] = items[child];
    }
    items[at] = item;
}

void wn_candidates_arrange(wn_candidates *heap) {
    for (size_t at = heap->count / 2; at--;)
        sink(heap, at, heap->items[at]);
}

wn_candidate wn_candidates_take(wn_candidates *heap) {
    wn_candidate best = heap->items[0];
    heap->count--;
    sink(heap, 0, heap->items[heap->count]);
    return best;
}
