/* The gates of recurrent cells. */
#ifndef WN_CPU_KERNELS_CELLS_H
#define WN_CPU_KERNELS_CELLS_H

#include "cpu/kernels/functions.h"

INLINE vec activate(const wn_cpu_stage *activation, vec x) {
    if (activation->kind == WN_STAGE_SIGMOID)
        return apply_stage(WN_STAGE_SIGMOID, activation, x);
    if (activation->kind == WN_STAGE_TANH)
        return apply_stage(WN_STAGE_TANH, activation, x);
    return apply_any_stage(activation, x);
}

INLINE vec gate_of(const wn_cpu_cell *cell, size_t activation, vec sum) {
    if (cell->clip < INFINITY)
        sum = clamp(sum, splat(-cell->clip), splat(cell->clip));
    return activate(&cell->activations[activation], sum);
}

INLINE vec sum_at(const wn_gates *gates, size_t at) {
    return load(gates->from_input + at) + load(gates->from_state + at);
}

INLINE vec lstm_gate(const wn_cpu_cell *cell, const wn_gates *gates, size_t row, size_t at,
                     vec memory) {
    vec sum = sum_at(gates, 4 * row * cell->size + at);
    return gate_of(cell, 0,
                   cell->peepholes ? mul_add(load(cell->peepholes + at), memory, sum) : sum);
}

static void lstm(const wn_cpu_cell *cell, const wn_gates *gates, float *hidden, float *memory) {
    size_t size = cell->size;
    for (size_t row = 0; row < gates->rows; row++, hidden += size, memory += size) {
        for (size_t i = 0; i < size; i += LANES) {
            vec old = load(memory + i), input = lstm_gate(cell, gates, row, i, old);
            vec forget = cell->coupled ? 1 - input : lstm_gate(cell, gates, row, 2 * size + i, old);
            vec fresh = gate_of(cell, 1, sum_at(gates, (4 * row + 3) * size + i));
            store(memory + i, mul_add(forget, old, input * fresh));
        }
        for (size_t i = 0; i < size; i += LANES) {
            vec kept = load(memory + i);
            store(hidden + i, lstm_gate(cell, gates, row, size + i, kept) *
                                  activate(&cell->activations[2], kept));
        }
    }
}

static void gru_reset(const wn_cpu_cell *cell, const wn_gates *gates, const float *hidden,
                      float *out) {
    size_t size = cell->size;
    for (size_t row = 0; row < gates->rows; row++)
        for (size_t i = 0; i < size; i += LANES)
            store(out + row * size + i, gate_of(cell, 0, sum_at(gates, (3 * row + 1) * size + i)) *
                                            load(hidden + row * size + i));
}

static void gru(const wn_cpu_cell *cell, const wn_gates *gates, float *hidden, bool reset) {
    size_t size = cell->size;
    for (size_t row = 0; row < gates->rows; row++, hidden += size)
        for (size_t i = 0, at = 3 * row * size; i < size; i += LANES, at += LANES) {
            vec open = reset ? gate_of(cell, 0, sum_at(gates, at + size)) : splat(1);
            vec keep = gate_of(cell, 0, sum_at(gates, at));
            vec fresh = gate_of(cell, 1,
                                mul_add(open, load(gates->from_state + at + 2 * size),
                                        load(gates->from_input + at + 2 * size)));
            store(hidden + i, mul_add(1 - keep, fresh, keep * load(hidden + i)));
        }
}

static void rnn(const wn_cpu_cell *cell, const wn_gates *gates, float *hidden) {
    for (size_t i = 0; i < gates->rows * cell->size; i += LANES)
        store(hidden + i, gate_of(cell, 0, sum_at(gates, i)));
}

#endif
