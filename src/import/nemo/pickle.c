/* The opcodes of pickle protocol 2 that a state dict needs, and no others. */
#include "import/nemo/pickle.h"

#include <stdbool.h>
#include <string.h>

/* A tensor takes about 200 bytes, and the largest published models have a few thousand. */
#define LARGEST_PICKLE ((size_t)4 << 20)

enum {
    MARK = '(',
    EMPTY_TUPLE = ')',
    STOP = '.',
    BININT = 'J',
    BININT1 = 'K',
    BININT2 = 'M',
    NONE = 'N',
    BINPERSID = 'Q',
    REDUCE = 'R',
    BINUNICODE = 'X',
    BUILD = 'b',
    GLOBAL = 'c',
    BINGET = 'h',
    LONG_BINGET = 'j',
    BINPUT = 'q',
    LONG_BINPUT = 'r',
    SETITEM = 's',
    TUPLE = 't',
    SETITEMS = 'u',
    EMPTY_DICT = '}',
    PROTO = 0x80,
    TUPLE1 = 0x85,
    TUPLE2 = 0x86,
    TUPLE3 = 0x87,
    NEWTRUE = 0x88,
    NEWFALSE = 0x89
};

static const char ordered_dict[] = "collections.OrderedDict";

typedef struct {
    wn_arena *arena;
    const char *const *allowed;
    wn_bytes rest;
    wn_pickled **stack, **memo; /* a mark is NULL; neither can outgrow the pickle's size */
    size_t depth, memo_size;
} machine;

#define DAMAGED(reason) wn_fail(WAVENN_INVALID, "the pickle is damaged: " reason)

/* NULL if the pickle ends first. */
static const uint8_t *take(machine *m, size_t size) {
    if (size > m->rest.size)
        return NULL;
    m->rest = (wn_bytes){m->rest.data + size, m->rest.size - size};
    return m->rest.data - size;
}

static wn_status take_number(machine *m, size_t size, uint32_t *out_number) {
    const uint8_t *bytes = take(m, size);
    for (*out_number = 0; bytes && size--;)
        *out_number = *out_number << 8 | bytes[size];
    return bytes ? WN_OK : DAMAGED("it ends early");
}

static wn_status take_text(machine *m, size_t size, const char **out_text) {
    const char *bytes = (const char *)take(m, size);
    if (!bytes)
        return DAMAGED("it ends early");
    WN_NEED(*out_text = wn_arena_printf(m->arena, "%.*s", (int)size, bytes));
    return WN_OK;
}

static wn_status take_line(machine *m, const char **out_line) {
    const uint8_t *end = memchr(m->rest.data, '\n', m->rest.size);
    uint32_t newline;
    WN_TRY(take_text(m, end ? (size_t)(end - m->rest.data) : m->rest.size, out_line));
    return take_number(m, 1, &newline);
}

static wn_status push(machine *m, wn_pickled value) {
    WN_NEED(m->stack[m->depth++] = wn_arena_copy(m->arena, &value, sizeof value));
    return WN_OK;
}

/* Takes the top `count` values off the stack. They stay readable until the next push. */
static wn_status pop(machine *m, size_t count, wn_pickled ***out_values) {
    for (size_t i = 1; i <= count; i++)
        if (i > m->depth || !m->stack[m->depth - i])
            return DAMAGED("an operation lacks its operands");
    m->depth -= count;
    *out_values = m->stack + m->depth;
    return WN_OK;
}

static wn_status pop_to_mark(machine *m, wn_pickled ***out_values, size_t *out_count) {
    size_t first = m->depth;
    while (first && m->stack[first - 1])
        first--;
    if (!first)
        return DAMAGED("an operation lacks its mark");
    *out_values = m->stack + first;
    *out_count = m->depth - first;
    m->depth = first - 1;
    return WN_OK;
}

static wn_status peek(machine *m, wn_pickled **out_top) {
    *out_top = m->depth ? m->stack[m->depth - 1] : NULL;
    return *out_top ? WN_OK : DAMAGED("an operation lacks its operands");
}

static wn_status push_integer(machine *m, size_t size) {
    uint32_t number;
    WN_TRY(take_number(m, size, &number));
    return push(m, (wn_pickled){WN_PICKLED_INTEGER, (int32_t)number});
}

static wn_status push_text(machine *m) {
    uint32_t size;
    wn_pickled value = {WN_PICKLED_TEXT};
    WN_TRY(take_number(m, sizeof size, &size));
    WN_TRY(take_text(m, size, &value.text));
    return push(m, value);
}

static wn_status push_global(machine *m) {
    const char *module = "", *name = "";
    wn_pickled value = {WN_PICKLED_GLOBAL};
    WN_TRY(take_line(m, &module));
    WN_TRY(take_line(m, &name));
    WN_NEED(value.text = wn_arena_printf(m->arena, "%s.%s", module, name));
    bool known = !strcmp(value.text, ordered_dict);
    for (const char *const *allowed = m->allowed; *allowed; allowed++)
        known |= !strcmp(value.text, *allowed);
    if (!known)
        return wn_fail(WAVENN_INVALID,
                       "the pickle asks for Python's '%.80s', and only plain tensors are read; "
                       "nothing in it was run",
                       value.text);
    return push(m, value);
}

static wn_status push_tuple(machine *m, uint8_t opcode) {
    wn_pickled **items, tuple = {WN_PICKLED_TUPLE};
    if (opcode == TUPLE) {
        WN_TRY(pop_to_mark(m, &items, &tuple.count));
    } else {
        tuple.count = opcode == EMPTY_TUPLE ? 0 : opcode - TUPLE1 + 1;
        WN_TRY(pop(m, tuple.count, &items));
    }
    if (tuple.count)
        WN_NEED(tuple.items = wn_arena_copy(m->arena, items, tuple.count * sizeof(wn_pickled *)));
    return push(m, tuple);
}

static wn_status set_items(machine *m, uint8_t opcode) {
    wn_pickled **items, *dict;
    size_t count = 2;
    WN_TRY(opcode == SETITEM ? pop(m, count, &items) : pop_to_mark(m, &items, &count));
    WN_TRY(peek(m, &dict));
    if (dict->kind != WN_PICKLED_DICT || count % 2)
        return DAMAGED("it sets items of what is no dictionary");
    for (size_t i = 0; i < count; i++)
        WN_APPEND(m->arena, dict->items, dict->count, items[i]);
    return WN_OK;
}

static wn_status push_call(machine *m) {
    wn_pickled **operands;
    WN_TRY(pop(m, 2, &operands));
    const wn_pickled *callee = operands[0], *arguments = operands[1];
    if (callee->kind != WN_PICKLED_GLOBAL || arguments->kind != WN_PICKLED_TUPLE)
        return DAMAGED("it calls what is no function");
    if (!strcmp(callee->text, ordered_dict) && !arguments->count)
        return push(m, (wn_pickled){WN_PICKLED_DICT});
    return push(m,
                (wn_pickled){WN_PICKLED_CALL, 0, callee->text, arguments->items, arguments->count});
}

static wn_status push_persistent(machine *m) {
    wn_pickled **id;
    WN_TRY(pop(m, 1, &id));
    if ((*id)->kind != WN_PICKLED_TUPLE)
        return DAMAGED("a persistent id is no tuple");
    return push(m, (wn_pickled){WN_PICKLED_PERSISTENT, .items = (*id)->items, (*id)->count});
}

static wn_status use_memo(machine *m, size_t index_size, bool store) {
    uint32_t index;
    WN_TRY(take_number(m, index_size, &index));
    if (index >= m->memo_size || !(store || m->memo[index]))
        return DAMAGED("it refers to a value that it never stored");
    if (store)
        return peek(m, &m->memo[index]);
    m->stack[m->depth++] = m->memo[index];
    return WN_OK;
}

static wn_status step(machine *m, uint8_t opcode) {
    wn_pickled **state;
    uint32_t version;
    switch (opcode) {
    case PROTO: return take_number(m, 1, &version);
    case MARK: m->stack[m->depth++] = NULL; return WN_OK;
    case NONE: return push(m, (wn_pickled){WN_PICKLED_NONE});
    case NEWTRUE:
    case NEWFALSE: return push(m, (wn_pickled){WN_PICKLED_INTEGER, opcode == NEWTRUE});
    case BININT1: return push_integer(m, 1);
    case BININT2: return push_integer(m, 2);
    case BININT: return push_integer(m, 4);
    case BINUNICODE: return push_text(m);
    case GLOBAL: return push_global(m);
    case EMPTY_DICT: return push(m, (wn_pickled){WN_PICKLED_DICT});
    case EMPTY_TUPLE:
    case TUPLE1:
    case TUPLE2:
    case TUPLE3:
    case TUPLE: return push_tuple(m, opcode);
    case SETITEM:
    case SETITEMS: return set_items(m, opcode);
    case REDUCE: return push_call(m);
    case BUILD: return pop(m, 1, &state); /* the state dict's _metadata: its modules' versions */
    case BINPERSID: return push_persistent(m);
    case BINPUT:
    case BINGET: return use_memo(m, 1, opcode == BINPUT);
    case LONG_BINPUT:
    case LONG_BINGET: return use_memo(m, 4, opcode == LONG_BINPUT);
    default:
        return wn_fail(WAVENN_INVALID,
                       "the pickle has the opcode 0x%02x, which torch.save does not write for a "
                       "state dict; nothing in it was run",
                       opcode);
    }
}

wn_status wn_pickle_read(wn_arena *arena, wn_bytes pickle, const char *const *allowed,
                         const wn_pickled **out_value) {
    if (pickle.size > LARGEST_PICKLE)
        return wn_fail(WAVENN_INVALID, "the pickle is past the limit of %zu bytes", LARGEST_PICKLE);
    WN_SCRATCH(scratch);
    machine m = {arena, allowed, pickle, .memo_size = pickle.size};
    WN_NEW(&scratch, m.stack, pickle.size);
    WN_NEW(&scratch, m.memo, pickle.size);
    uint32_t opcode;
    WN_TRY(take_number(&m, 1, &opcode));
    while (opcode != STOP) {
        WN_TRY(step(&m, (uint8_t)opcode));
        WN_TRY(take_number(&m, 1, &opcode));
    }
    wn_pickled *top;
    WN_TRY(peek(&m, &top));
    *out_value = top;
    return WN_OK;
}
