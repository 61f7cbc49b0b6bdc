/* Depthwise convolution of bytes. The inputs of neighbouring kernel rows are interleaved into lines
 * of words, so that one instruction takes two or four of them. In one dimension the taps are. */
#include <string.h>

#include "cpu/steps/conv.h"

/* The lines of a piece of a row, and of a block of channels, stay in the first-level cache. */
enum { PIECE_WORDS = 5120, WHOLE_CHANNELS = 256, BLOCK_CHANNELS = 128 };

typedef struct {
    wn_conv conv;
    const wn_kernels *kernels;
    wn_word_kind kind;
    wn_conv_axis down, across;
    wn_word_depthwise work; /* for all channels, without its input and its output */
    size_t per_word, line_count, line_words;
    size_t block, piece, pieces, scratch;
    uint8_t zero_point;
    bool slides; /* the kernel needs no lines */
} byte_depthwise;

/* A row of the input whose pixel `shift` goes to the start of a line; NULL for padding. */
typedef struct {
    const uint8_t *row;
    ptrdiff_t shift;
} source;

static source source_of(const byte_depthwise *self, const uint8_t *image, ptrdiff_t y, ptrdiff_t x,
                        ptrdiff_t index) {
    const wn_conv_axis *down = &self->down, *across = &self->across;
    x = x * across->stride - across->pad;
    if (self->conv.rank == 1)
        return (source){index < across->taps ? image : NULL, x + index * across->dilation};
    y = y * down->stride - down->pad + index * down->dilation;
    bool exists = index < down->taps && y >= 0 && y < down->in;
    return (source){exists ? image + (size_t)(y * across->in) * self->conv.in_stride : NULL, x};
}

/* Where the halves of pairs lie apart, each pixel must start a vector. */
static size_t pitch_for(const byte_depthwise *self, size_t channels) {
    bool apart = self->kind == WN_INT16_PAIRS && self->kernels->pairs_apart;
    return wn_round_up(channels, apart ? self->kernels->lanes : 1);
}

/* In runs of pixels, within which no source enters or leaves the padding. */
static void fill_line(const byte_depthwise *self, int32_t *line, const source *sources,
                      ptrdiff_t pixels, size_t channels) {
    wn_byte_rows rows = {
        .channels = channels, .in_stride = self->conv.in_stride, .zero_point = self->zero_point};
    size_t pitch = pitch_for(self, channels);
    for (ptrdiff_t done = 0, end = 0; done < pixels; done = end) {
        end = pixels;
        for (size_t i = 0; i < self->per_word; i++) {
            ptrdiff_t x = sources[i].shift + done;
            bool before_end = sources[i].row && x < self->across.in;
            rows.sources[i] =
                before_end && x >= 0 ? sources[i].row + (size_t)x * rows.in_stride : NULL;
            if (before_end)
                end = WN_MIN(end, (x < 0 ? 0 : self->across.in) - sources[i].shift);
        }
        rows.pixels = (size_t)(end - done);
        self->kernels->words[self->kind].interleave(line + (size_t)done * pitch, pitch, &rows);
    }
}

static size_t pixels_for(const wn_word_depthwise *work, size_t outputs) {
    return (outputs - 1) * work->stride + (work->taps - 1) * work->dilation + 1;
}

/* Outputs that lie a dilation apart read a row of their own, of every so many pixels. */
static void slide(const byte_depthwise *self, wn_word_depthwise work, const uint8_t *image,
                  ptrdiff_t y, ptrdiff_t x) {
    ptrdiff_t gap = self->across.dilation, width = (ptrdiff_t)work.out_width;
    size_t in_stride = self->conv.in_stride, out_stride = work.sink.out_stride;
    wn_byte_rows rows = {.in_stride = in_stride * (size_t)gap, .zero_point = self->zero_point};
    work.channels = self->conv.groups;
    work.sink.out_stride *= (size_t)gap;
    for (ptrdiff_t phase = 0; phase < WN_MIN(gap, width); phase++, work.sink.out += out_stride) {
        ptrdiff_t start = source_of(self, image, y, x + phase, 0).shift;
        ptrdiff_t first = (start % gap + gap) % gap;
        for (ptrdiff_t i = 0; i < self->down.taps; i++) {
            const uint8_t *row = source_of(self, image, y, x, i).row;
            rows.sources[i] =
                row && first < self->across.in ? row + (size_t)first * in_stride : NULL;
        }
        rows.pixels = (size_t)((self->across.in - first + gap - 1) / gap);
        work.out_width = (size_t)((width - phase + gap - 1) / gap);
        self->kernels->words[self->kind].slide(&work, &rows, (start - first) / gap);
    }
}

static void run_lines(const byte_depthwise *self, wn_word_depthwise work, const uint8_t *image,
                      ptrdiff_t y, ptrdiff_t x, int32_t *lines) {
    const wn_conv *conv = &self->conv;
    uint8_t *out = work.sink.out;
    work.in = lines;
    for (size_t channel = 0; channel < conv->groups; channel += self->block) {
        work.channels = WN_MIN(conv->groups - channel, self->block);
        work.pitch = pitch_for(self, work.channels);
        for (size_t line = 0; line < self->line_count; line++) {
            source sources[4];
            for (size_t i = 0; i < self->per_word; i++)
                sources[i] =
                    source_of(self, image + channel, y, x, (ptrdiff_t)(line * self->per_word + i));
            fill_line(self, lines + line * self->line_words, sources,
                      (ptrdiff_t)pixels_for(&work, work.out_width), work.channels);
        }
        work.weights = self->work.weights + channel * work.line_count * work.taps;
        work.starts = self->work.starts + channel;
        work.sink = wn_byte_sink_from(self->work.sink, channel, out + channel);
        self->kernels->words[self->kind].depthwise(&work);
    }
}

static void run_piece(const wn_cpu_step *step, size_t row, size_t x, size_t x_end, size_t thread) {
    const byte_depthwise *self = step->state;
    const wn_conv *conv = &self->conv;
    size_t height = (size_t)self->down.out, stride = conv->sink.out_stride;
    const uint8_t *image =
        (const uint8_t *)step->inputs[0] + row / height * conv->in_pixels * conv->in_stride;
    wn_word_depthwise work = self->work;
    work.sink.out = (uint8_t *)step->outputs[0] + (row * (size_t)self->across.out + x) * stride;
    work.out_width = WN_MIN(x_end - x, self->piece);
    if (self->slides)
        slide(self, work, image, (ptrdiff_t)(row % height), (ptrdiff_t)x);
    else
        run_lines(self, work, image, (ptrdiff_t)(row % height), (ptrdiff_t)x,
                  wn_thread_scratch(step, self->scratch, thread));
    wn_run_table(self->kernels, &conv->table, work.sink.out, work.out_width, conv->groups, stride);
}

static void run_items(const void *context, size_t first, size_t end, size_t thread) {
    const wn_cpu_step *step = context;
    const byte_depthwise *self = step->state;
    for (size_t item = first; item < end; item++)
        run_piece(step, item / self->pieces, item % self->pieces * self->piece,
                  (size_t)self->across.out, thread);
}

static void run_rows(const wn_cpu_step *step, size_t first, size_t end) {
    const byte_depthwise *self = step->state;
    if (self->conv.rank == 2) {
        run_items(step, first * self->pieces, end * self->pieces, 0);
        return;
    }
    size_t each = self->conv.out_pixels / self->conv.rows;
    for (size_t x = first * each; x < end * each; x += self->piece)
        run_piece(step, 0, x, end * each, 0);
}

static wn_status run(const wn_cpu_step *step) {
    const byte_depthwise *self = step->state;
    const wn_conv *conv = &self->conv;
    wn_cpu_share(
        step->machine, run_items, step, conv->batch * (size_t)self->down.out * self->pieces,
        conv->batch * conv->out_pixels * conv->groups * (conv->weights.tap_count + 8) / 48);
    return WN_OK;
}

/* A weight that is no signed byte once it is less its zero point can be two, unless it is 255. */
static size_t choose_words(byte_depthwise *self, const float *steps, size_t count) {
    float low = self->kernels->smallest(steps, count), high = self->kernels->largest(steps, count);
    bool quads = self->kernels->words[WN_INT8_QUADS].depthwise && high <= 2 * INT8_MAX;
    self->kind = quads ? WN_INT8_QUADS : WN_INT16_PAIRS;
    self->per_word = wn_per_word(self->kind);
    return quads && (low < INT8_MIN || high > INT8_MAX) ? 2 : 1;
}

/* Where more than half of its lanes would be idle, lines are faster. */
static bool can_slide(const byte_depthwise *self) {
    const wn_conv_axis *across = &self->across;
    return self->kind == WN_INT8_QUADS && self->down.taps == 3 && across->taps == 3 &&
           across->stride <= 2 && !self->work.sink.late_bias &&
           self->conv.groups >= 2 * self->kernels->lanes;
}

static size_t place_of(const byte_depthwise *self, size_t channel) {
    return self->slides ? wn_place_in_blocks(channel, self->kernels->lanes) : channel;
}

/* Moves each channel's entry of a list, which may be NULL, to its place. */
static void arrange(const byte_depthwise *self, const void *list, int32_t *spare, size_t padded) {
    if (!list)
        return;
    memcpy(spare, list, padded * sizeof *spare);
    for (size_t c = 0; c < padded; c++)
        memcpy((int32_t *)list + place_of(self, c), &spare[c], sizeof *spare);
}

static wn_status plan_lines(wn_arena *arena, byte_depthwise *self, wn_cpu_step *step,
                            size_t parts) {
    const wn_conv_axis *across = &self->across;
    wn_word_depthwise *work = &self->work;
    size_t channels = self->conv.groups, width = (size_t)across->out, *lines;
    size_t by_line = self->conv.rank == 1 ? self->per_word : 1;
    work->taps = wn_divide_up((size_t)across->taps, by_line);
    work->stride = (size_t)across->stride;
    work->dilation = (size_t)across->dilation * by_line;
    self->line_count = wn_divide_up((size_t)self->down.taps, self->per_word);
    self->block = channels <= WHOLE_CHANNELS ? channels : BLOCK_CHANNELS;
    self->slides = can_slide(self);
    size_t words = self->slides ? 1 : self->line_count * width * work->stride * self->block;
    size_t pieces = wn_divide_up(words, PIECE_WORDS);
    if (self->conv.rank == 1)
        pieces = wn_round_up(pieces, step->machine->threads);
    size_t least = WN_MIN(pixels_for(work, 1) / work->stride, width); /* or most are read twice */
    self->piece = wn_round_up(WN_MAX(wn_divide_up(width, pieces), least), WN_WORD_RUN);
    self->pieces = wn_divide_up(width, self->piece);
    if ((double)pixels_for(work, self->piece) * (double)(self->block * self->line_count) >
        (double)WN_MAX_TENSOR_ELEMENTS)
        return wn_fail(WAVENN_UNSUPPORTED, "its input is too large once it is padded");
    size_t line_words = pixels_for(work, self->piece) * pitch_for(self, self->block);
    self->line_words = wn_round_up(line_words, WN_MOST_LANES) + WN_MOST_LANES;
    if (!self->slides)
        self->scratch =
            wn_reserve_scratch(step, self->line_count * self->line_words * sizeof(int32_t));
    work->line_count = parts * self->line_count;
    WN_NEW(arena, lines, work->line_count);
    for (size_t i = 0; i < work->line_count; i++)
        lines[i] = i % self->line_count * self->line_words;
    work->lines = lines;
    return WN_OK;
}

/* Returns the sum of the channel's weights. `words` is its first. */
static int32_t pack_channel(const byte_depthwise *self, int32_t *words, const float *steps) {
    size_t width = (size_t)self->across.taps, lanes = self->kernels->lanes;
    size_t part = self->line_count * self->work.taps * lanes;
    int32_t sum = 0;
    for (size_t tap = 0; tap < self->conv.weights.tap_count; tap++) {
        size_t index = self->conv.rank == 1 ? tap : tap / width, place = index % self->per_word;
        size_t word = index / self->per_word;
        int32_t *to = words + (self->conv.rank == 1 ? word : word * width + tap % width) * lanes;
        int16_t weight = (int16_t)steps[tap];
        int8_t byte = (int8_t)WN_MIN(WN_MAX(weight, INT8_MIN), INT8_MAX);
        sum += weight;
        if (self->kind == WN_INT16_PAIRS) {
            memcpy((char *)to + place * sizeof weight, &weight, sizeof weight);
            continue;
        }
        ((int8_t *)to)[place] = byte;
        if (weight != byte)
            ((int8_t *)(to + part))[place] = (int8_t)(weight - byte);
    }
    return sum;
}

static wn_status pack(wn_arena *arena, byte_depthwise *self, wn_cpu_step *step) {
    WN_SCRATCH(scratch);
    const wn_conv *conv = &self->conv;
    size_t taps = conv->weights.tap_count, lanes = self->kernels->lanes;
    size_t padded = wn_round_up(conv->groups, 4 * lanes);
    float *steps;
    int32_t *words, *starts, *spare;
    WN_NEW(&scratch, steps, conv->groups * taps);
    for (size_t channel = 0; channel < conv->groups; channel++)
        wn_weights_read(&conv->weights, channel, 1, steps + channel * taps);
    WN_TRY(wn_conv_byte_sink(arena, conv, step, 1, padded, &self->work.sink, &starts));
    WN_TRY(plan_lines(arena, self, step, choose_words(self, steps, conv->groups * taps)));
    size_t depth = self->work.line_count * self->work.taps;
    int64_t zero = self->kind == WN_INT8_QUADS ? self->zero_point + self->kernels->least_byte : 0;
    WN_NEW(arena, words, padded * depth);
    WN_NEW(&scratch, spare, padded);
    for (size_t c = 0; c < conv->groups; c++) {
        size_t at = place_of(self, c);
        int32_t sum =
            pack_channel(self, words + (at - at % lanes) * depth + at % lanes, steps + c * taps);
        starts[c] = (int32_t)(starts[c] - zero * sum);
    }
    const wn_byte_sink *sink = &self->work.sink;
    const void *lists[] = {starts, sink->multipliers, sink->lows, sink->highs};
    for (size_t i = 0; i < WN_COUNT(lists); i++)
        arrange(self, lists[i], spare, padded);
    wn_words_arrange(self->kernels, self->kind, words, padded * depth);
    self->work.weights = words;
    self->work.starts = starts;
    return WN_OK;
}

wn_status wn_conv_prepare_byte_depthwise(wn_arena *arena, const wn_conv *conv, wn_cpu_step *step) {
    byte_depthwise *self;
    WN_NEW(arena, self, 1);
    self->conv = *conv;
    self->kernels = &step->machine->kernels;
    self->down = conv->rank == 2 ? conv->axes[0] : (wn_conv_axis){1, 1, 1, 1, 1};
    self->across = conv->axes[conv->rank - 1];
    self->zero_point = (uint8_t)wn_cpu_byte_scale(step->node, 0).zero_point;
    step->state = self;
    step->run = run;
    wn_conv_offer_rows(conv, step, run_rows, conv->rank == 1 ? WN_WORD_RUN : 1, 0);
    return pack(arena, self, step);
}
