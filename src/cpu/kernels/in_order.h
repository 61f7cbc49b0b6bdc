/* A product's inner loop for Arm's small cores, which run instructions in the order that they come
 * and wait for each load. So each operand is loaded a few instructions ahead, and the compiler may
 * move nothing. An instruction takes any one word of a register, so a load serves four.
 *
 * The file that includes this defines multiply_part, which adds part of a dot product with word
 * `lane` of `a`, and says in WORD_PARTS how many parts there are. */
#ifndef WN_CPU_KERNELS_IN_ORDER_H
#define WN_CPU_KERNELS_IN_ORDER_H

#ifndef OF_HALVES
#define OF_HALVES false
#endif

/* Each row takes a register too, and `b` takes two. */
#define FITS(rows, vectors) ((rows) * ((vectors) + 1) <= TILE_SUMS + 6)

typedef struct {
    const char *a[MOST_ROWS];
    const float *b;
    size_t k, panel;
    vec words[MOST_ROWS], column;
} operands;

/* No instruction takes a pair of halves from one lane, so those come singly and fill them all. */
INLINE void load_words(operands *next, size_t r, size_t count) {
    const char *from = next->a[r] + next->k;
    if (OF_HALVES)
        __asm__ volatile("ld1r {%0.4s}, [%1]\n\tadd %1, %1, #4"
                         : "=w"(next->words[r]), "+r"(next->a[r])
                         :
                         : "memory");
    else if (count == LANES)
        next->words[r] = load_in_order(from);
    else
        next->words[r] = splat_word(from);
}

INLINE vec multiply_word(tile_shape tile, vec sum, vec a, int lane, int part, vec b) {
    if (tile.integers)
        return (vec)multiply_part((ivec)sum, (ivec)a, lane, part, (ivec)b);
#define MULTIPLY_FLOATS(i)                                                                         \
    __asm__ volatile("fmla %0.4s, %1.4s, %2.s[" #i "]" : "+w"(sum) : "w"(b), "w"(a))
    FOR_LANE(lane, MULTIPLY_FLOATS);
    return sum;
}

INLINE void add_words(tile_shape tile, vec sums[TILE_SUMS], operands *next, size_t count,
                      bool is_last) {
    int parts = tile.integers ? WORD_PARTS : 1;
    next->k += count * sizeof(float);
    UNROLLED(size_t i = 0; i < count * tile.vectors; i++) {
        size_t v = i % tile.vectors, after = i + 1;
        bool ends = after == count * tile.vectors;
        vec column = next->column;
        if (!ends || !is_last)
            next->column = load_in_order(next->b + after % tile.vectors * next->panel +
                                         after / tile.vectors * LANES);
        UNROLLED(int part = 0; part < parts; part++)
        UNROLLED(size_t r = 0; r < tile.rows; r++) {
            vec *sum = &sums[r * tile.vectors + v];
            *sum = multiply_word(tile, *sum, next->words[r], (int)(i / tile.vectors), part, column);
            if (ends && !is_last && part + 1 == parts)
                load_words(next, r, count);
        }
    }
    next->b += count * LANES;
    if (count == 1)
        FORGET_ADDRESS(next->b);
}

/* So many trips of `count` words. */
INLINE void add_trips(tile_shape tile, vec sums[TILE_SUMS], operands *next, size_t trips,
                      size_t count, size_t ahead) {
    if (!trips)
        return;
    next->column = load_in_order(next->b);
    UNROLLED(size_t r = 0; r < tile.rows; r++)
    load_words(next, r, count);
    while (--trips) {
        if (tile.rows >= 4 && tile.vectors > 1 && count > 1)
            __builtin_prefetch(next->b + ahead, 0, 2);
        add_words(tile, sums, next, count, false);
    }
    add_words(tile, sums, next, count, true);
}

INLINE void add_piece(tile_shape tile, vec sums[TILE_SUMS], const char *const a[MOST_ROWS],
                      size_t from, size_t to, const float *b, size_t panel, size_t ahead) {
    operands next;
    size_t words = (to - from) / sizeof(float);
    size_t fours = OF_HALVES ? 0 : words / LANES;
    next.b = b;
    next.k = 0;
    next.panel = panel;
    UNROLLED(size_t r = 0; r < tile.rows; r++)
    next.a[r] = a[r] + from;
    add_trips(tile, sums, &next, fours, LANES, ahead);
    add_trips(tile, sums, &next, words - fours * LANES, 1, ahead);
}

#endif
